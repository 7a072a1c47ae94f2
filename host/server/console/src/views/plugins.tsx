import { api, body, bytesOf, type Plugin } from "../api";
import { settingNames } from "../form/settings";
import { size } from "../format";
import { Button, type Entries, Field, Form } from "../parts/controls";
import { Card, Facts, Heading, Loaded } from "../parts/layout";
import { usePlugins } from "../resources";

/** What importing a host function lets a plugin do, by a part of its name. All can read the page. */
const POLICY_POWERS = { "ask the model": /chat\.ask|computer\.send/, "keep a memory": /memory\./ };
const GOAL_POWERS = {
  "act on the page": /\baction\./,
  "have a secret typed": /fill-secret/,
  "upload files": /action\.upload/,
  "read downloads": /downloads\./,
  "emit records": /\.emit/,
  ...POLICY_POWERS,
};

export function titleOf({ bundled, manifest, digest }: Plugin) {
  return bundled ? manifest.name : `${manifest.name} (${digest.slice(7, 15)})`;
}

function Entry({ plugin }: { plugin: Plugin }) {
  const { manifest, abilities, digest } = plugin;
  const possible = plugin.kind === "goal" ? GOAL_POWERS : POLICY_POWERS;
  const powers = Object.entries(possible).filter(([, pattern]) => pattern.test(abilities.join(" ")));
  const needs = [
    manifest.needs_computer_use ? "a computer-use model" : manifest.needs_model && "a model",
    ...(manifest.secrets ?? []).map((name) => `the secret ${name}`),
  ];
  const facts = {
    Kind: [plugin.kind, manifest.version && `version ${manifest.version}`, size(plugin.size)]
      .filter(Boolean)
      .join(", "),
    May: ["read the page", ...powers.map(([power]) => power)].join(", "),
    Judges: [...(manifest.actions ?? []), ...(manifest.outflows ?? [])].join(", "),
    Needs: needs.filter(Boolean).join(", "),
    Settings: settingNames(plugin).join(", "),
  };
  const details = {
    Digest: digest,
    "Host functions": abilities.join(", "),
    Output: Boolean(manifest.output) && JSON.stringify(manifest.output),
  };
  const remove = () => api.DELETE("/v1/plugins/{digest}", { params: { path: { digest } } });
  return (
    <article class="entry">
      <div class="heading">
        <h3>{titleOf(plugin)}</h3>
        {!plugin.bundled && (
          <Button label="Delete" of={titleOf(plugin)} ask={`Delete ${manifest.name}?`} act={remove} />
        )}
      </div>
      <p>{manifest.description}</p>
      <Facts facts={facts} />
      <details>
        <summary>Details</summary>
        <Facts facts={details} />
      </details>
    </article>
  );
}

function entries(plugins: Plugin[], isBundled: boolean) {
  const shown = plugins.filter(({ bundled }) => bundled === isBundled);
  if (shown.length === 0) return <p class="empty">You have uploaded no plugins.</p>;
  return shown.map((plugin) => <Entry key={plugin.digest} plugin={plugin} />);
}

async function upload({ file }: Entries) {
  const plugin = await body(api.POST("/v1/plugins", bytesOf(file("file"))));
  return `Uploaded the ${plugin.kind} ${plugin.manifest.name}.`;
}

export function Plugins() {
  const all = usePlugins();
  return (
    <>
      <Heading title="Plugins" />
      <Card title="Yours">
        <Loaded from={[all]}>{({ plugins }) => entries(plugins, false)}</Loaded>
        <Form label="Upload" act={upload}>
          <Field
            label="Plugin file"
            name="file"
            required
            input={{ type: "file", accept: ".wasm" }}
            help="A goal or a policy, as .wasm. A large one takes a minute to compile."
          />
        </Form>
      </Card>
      {all.data && <Card title="Bundled">{entries(all.data.plugins, true)}</Card>}
    </>
  );
}

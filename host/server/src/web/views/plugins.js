import { send } from "../api.js";
import { size } from "../format.js";
import { useResource } from "../hooks.js";
import { Button, Card, Facts, Field, Form, Heading, Loaded } from "../parts.js";
import { html } from "../vendor/preact.js";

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

/** @param {any} plugin */
export function titleOf(plugin) {
  return plugin.bundled ? plugin.manifest.name : `${plugin.manifest.name} (${plugin.digest.slice(7, 15)})`;
}

/** @param {{plugin: any, onDelete: () => void}} props */
function Plugin({ plugin, onDelete }) {
  const { manifest, abilities, digest } = plugin;
  const possible = plugin.kind === "goal" ? GOAL_POWERS : POLICY_POWERS;
  const powers = Object.entries(possible).filter(([, pattern]) => pattern.test(abilities.join(" ")));
  const needs = [
    manifest.needs_computer_use ? "a computer-use model" : manifest.needs_model && "a model",
    ...(manifest.secrets ?? []).map((/** @type {string} */ name) => `the secret ${name}`),
  ];
  const facts = {
    Kind: `${plugin.kind}, ${manifest.version && `version ${manifest.version}, `}${size(plugin.size)}`,
    May: ["read the page", ...powers.map(([power]) => power)].join(", "),
    Judges: [...(manifest.actions ?? []), ...(manifest.outflows ?? [])].join(", "),
    Needs: needs.filter(Boolean).join(", "),
    Settings: Object.keys(manifest.settings?.properties ?? {}).join(", "),
  };
  const details = {
    Digest: digest,
    "Host functions": abilities.join(", "),
    Output: manifest.output && JSON.stringify(manifest.output),
  };
  const remove = () => send("DELETE", `plugins/${digest}`).then(onDelete);
  return html`<article class="entry">
    <div class="heading">
      <h3>${titleOf(plugin)}</h3>
      ${!plugin.bundled && html`<${Button} label="Delete" of=${titleOf(plugin)} ask="Delete ${manifest.name}?" act=${remove} />`}
    </div>
    <p>${manifest.description}</p>
    <${Facts} facts=${facts} />
    <details><summary>Details</summary><${Facts} facts=${details} /></details>
  </article>`;
}

/** @param {{onUpload: () => void}} props */
function Upload({ onUpload }) {
  const upload = async (/** @type {any} */ { file }) => {
    const plugin = await (await send("POST", "plugins", file)).json();
    onUpload();
    return `Uploaded the ${plugin.kind} ${plugin.manifest.name}.`;
  };
  return html`<${Form} label="Upload" act=${upload}>
    <${Field} label="Plugin file" name="file" type="file" accept=".wasm" required
      help="A goal or a policy, as .wasm. A large one takes a minute to compile." />
  <//>`;
}

export function Plugins() {
  const listed = useResource("plugins");
  const entries =
    (/** @type {boolean} */ bundled) =>
    (/** @type {{plugins: any[]}} */ { plugins }) => {
      const shown = plugins.filter((plugin) => plugin.bundled === bundled);
      if (shown.length === 0) return html`<p class="empty">You have uploaded no plugins.</p>`;
      return shown.map((plugin) => html`<${Plugin} key=${plugin.digest} plugin=${plugin} onDelete=${listed.reload} />`);
    };
  return html`<${Heading} title="Plugins" />
    <${Card} title="Yours">
      <${Loaded} from=${[listed]} show=${entries(false)} />
      <${Upload} onUpload=${listed.reload} />
    <//>
    ${listed.data && html`<${Card} title="Bundled">${entries(true)(listed.data)}<//>`}`;
}

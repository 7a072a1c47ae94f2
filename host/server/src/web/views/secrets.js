import { send } from "../api.js";
import { useResource } from "../hooks.js";
import { Button, Card, Check, Field, Form, Heading, Loaded, Problem, Table } from "../parts.js";
import { html } from "../vendor/preact.js";
import { Items } from "./items.js";

/** @type {Record<string, string>} */
const KINDS = {
  text: "Password or other text",
  totp: "Key for one-time codes (TOTP)",
  http_auth: "HTTP credentials, as user:password",
};
export const NO_KEY = "The operator has given this server no key, so it keeps no secrets, logins or webhooks.";

export function Secrets() {
  const listed = useResource("secrets");
  const account = useResource("tenant");
  /** @type {Record<string, (secret: any) => unknown>} */
  const columns = {
    Name: (secret) => secret.name,
    Origin: (secret) => secret.origin,
    Kind: (secret) => KINDS[secret.kind] + (secret.any_field ? ", for any field" : ""),
    Actions: ({ name }) =>
      html`<${Button} label="Delete" of=${name} ask="Delete the secret ${name}?"
        act=${() => send("DELETE", `secrets/${name}`).then(listed.reload)} />`,
  };
  const store = async (/** @type {any} */ { name, origin, kind, value, any_field }) => {
    const isTaken = listed.data?.secrets.some((/** @type {any} */ secret) => secret.name === name);
    if (isTaken && !confirm(`Replace the secret ${name}?`)) return undefined;
    await send("PUT", `secrets/${name}`, { origin, kind, value, any_field: Boolean(any_field) });
    listed.reload();
    return `Stored ${name}.`;
  };
  const show = (/** @type {any} */ { secrets }) =>
    html`<${Table} rows=${secrets} columns=${columns} empty="You have no secrets." />`;
  return html`<${Heading} title="Secrets" />
    <${Problem} error=${account.data?.has_secrets_key === false && NO_KEY} />
    <${Card} title="Passwords and keys">
      <${Loaded} from=${[listed]} show=${show} />
      <${Form} label="Store the secret" act=${store}>
        <div class="grid">
          <${Field} label="Name" name="name" required pattern="\\w{1,64}" help="Letters, digits and underscores." />
          <${Field} label="Origin" name="origin" required placeholder="https://example.com" help="No other site gets it." />
          <${Field} label="Kind" name="kind" choices=${Object.entries(KINDS)} />
          <${Field} label="Value" name="value" type="password" required autocomplete="new-password"
            help="It is never shown again, and no goal or model sees it." />
        </div>
        <${Check} label="Let it into fields other than password fields" name="any_field" />
      <//>
    <//>
    <${Items} title="Saved logins" noun="login"
      help="A login that Bucle or Playwright saved, or exported cookies. It is encrypted, and never given back." />`;
}

import { send } from "../api.js";
import { count, moment } from "../format.js";
import { always, useResource } from "../hooks.js";
import { Button, Card, Field, Form, Heading, Loaded, Problem, Table } from "../parts.js";
import { html, useState } from "../vendor/preact.js";
import { NO_KEY } from "./secrets.js";

const OCCASIONS = [
  ["run.ended run.waiting", "A run ends, or waits for approval"],
  ["run.ended", "A run ends"],
  ["run.waiting", "A run waits for approval"],
];

/** @type {Record<string, (delivery: any) => unknown>} */
const COLUMNS = {
  Time: (delivery) => moment(delivery.created_at),
  Event: (delivery) => delivery.event,
  State: (delivery) => html`<span class="state ${delivery.state}">${delivery.state}</span>`,
  Attempts: ({ attempts, last_result }) => count(attempts, "attempt") + (last_result ? `; ${last_result}` : ""),
  Next: (delivery) => delivery.next_attempt_at && moment(delivery.next_attempt_at),
};

/** @param {{webhook: any, onChange: () => void}} props */
function Webhook({ webhook: { id, url, events, disabled }, onChange }) {
  const listed = useResource(`webhooks/${id}/deliveries`, always);
  const show = (/** @type {any} */ { deliveries }) =>
    html`<${Table} rows=${deliveries} columns=${COLUMNS} empty="Nothing has been sent to it." />`;
  return html`<${Card} title=${url}>
    <p>${disabled ? "It is off, because it answered 410 or fell far behind. A test turns it on again." : `It gets ${events.join(" and ")}.`}</p>
    <div class="row">
      <${Button} label="Test" of=${url} act=${() => send("POST", `webhooks/${id}/test`).then(onChange)} />
      <${Button} label="Delete" of=${url} ask="Delete this webhook?"
        act=${() => send("DELETE", `webhooks/${id}`).then(onChange)} />
    </div>
    <${Loaded} from=${[listed]} show=${show} />
  <//>`;
}

export function Webhooks() {
  const listed = useResource("webhooks", always);
  const account = useResource("tenant");
  const [secret, setSecret] = useState("");
  const add = async (/** @type {any} */ { url, events }) => {
    const added = await (await send("POST", "webhooks", { url, events: events.split(" ") })).json();
    setSecret(added.secret);
    listed.reload();
    return "Added. Copy its secret now: it is not shown again.";
  };
  const show = (/** @type {{webhooks: any[]}} */ { webhooks }) =>
    webhooks.length === 0
      ? html`<${Card}><p class="empty">You have no webhooks.</p><//>`
      : webhooks.map((webhook) => html`<${Webhook} key=${webhook.id} webhook=${webhook} onChange=${listed.reload} />`);
  return html`<${Heading} title="Webhooks" />
    <${Problem} error=${account.data?.has_secrets_key === false && NO_KEY} />
    <${Card} title="Add a webhook">
      <${Form} label="Add" act=${add}>
        <div class="grid">
          <${Field} label="Address" name="url" type="url" required placeholder="https://example.com/hook" />
          <${Field} label="When" name="events" choices=${OCCASIONS} />
        </div>
      <//>
      ${secret && html`<${Field} label="Signing secret" readonly value=${secret} help="Any Standard Webhooks library checks messages with it." />`}
    <//>
    <${Loaded} from=${[listed]} show=${show} />`;
}

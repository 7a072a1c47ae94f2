import { useState } from "preact/hooks";
import { api, body, byId, type Schema } from "../api";
import { count, moment } from "../format";
import { useResource } from "../hooks";
import { Button, Check, type Entries, Field, Form } from "../parts/controls";
import { Card, type Columns, Heading, Loaded, Table } from "../parts/layout";
import { linkTo } from "../routes";
import { NoKey } from "./secrets";

type Occasion = Schema<"WebhookEvent">;
type Delivery = Schema<"WebhookDelivery">;

const OCCASIONS: [Occasion, string][] = [
  ["run.ended", "A run ends"],
  ["run.waiting", "A run waits for approval"],
  ["batch.ended", "A batch ends"],
  ["schedule.changed", "A schedule finds a change"],
  ["schedule.failed", "A schedule cannot start"],
];

function subjectOf({ event, about }: Delivery) {
  const [kind] = event.split(".");
  return about && <a href={kind === "schedule" ? "#jobs" : linkTo(kind, about)}>{`${kind} ${about.slice(0, 8)}`}</a>;
}

type WebhookProps = { webhook: Schema<"Webhook">; secret?: string; onSecret: (added: Schema<"AddedWebhook">) => void };

function Webhook({ webhook: { id, url, events, disabled }, secret, onSecret }: WebhookProps) {
  const sent = useResource((signal) => body(api.GET("/v1/webhooks/{id}/deliveries", { ...byId(id), signal })));
  const resend = (message: string) =>
    api.POST("/v1/webhooks/{id}/deliveries/{message}/resend", { params: { path: { id, message } } });
  const columns: Columns<Delivery> = {
    Time: (delivery) => moment(delivery.created_at),
    Event: (delivery) => delivery.event,
    About: subjectOf,
    State: ({ state }) => <span class={`state ${state}`}>{state}</span>,
    Attempts: ({ attempts, last_result, next_attempt_at }) =>
      [count(attempts, "attempt"), last_result, next_attempt_at && `next at ${moment(next_attempt_at)}`]
        .filter(Boolean)
        .join("; "),
    Actions: (delivery) => <Button label="Send again" look="small" act={() => resend(delivery.id)} />,
  };
  const off = "It is off, because it answered 410 or fell far behind. A test turns it on again.";
  return (
    <Card title={url}>
      <p>{disabled ? off : `It gets ${events.join(", ")}.`}</p>
      {secret && (
        <Field
          label="Signing secret"
          readonly
          value={secret}
          help="Copy it now: it is not shown again. Any Standard Webhooks library checks messages with it."
        />
      )}
      <div class="row">
        <Button label="Test" of={url} act={() => api.POST("/v1/webhooks/{id}/test", byId(id))} />
        <Button
          label="New secret"
          of={`for ${url}`}
          ask="Give it a new secret? The old one works for another day."
          act={() => body(api.POST("/v1/webhooks/{id}/rotate", byId(id))).then(onSecret)}
        />
        <Button
          label="Delete"
          of={url}
          ask="Delete this webhook?"
          act={() => api.DELETE("/v1/webhooks/{id}", byId(id))}
        />
      </div>
      <Loaded from={[sent]}>
        {({ deliveries }) => (
          <Table rows={deliveries} columns={columns} keyOf={(it) => it.id} empty="Nothing has been sent to it." />
        )}
      </Loaded>
    </Card>
  );
}

export function Webhooks() {
  const all = useResource((signal) => body(api.GET("/v1/webhooks", { signal })));
  const [added, setAdded] = useState<Schema<"AddedWebhook">>();
  const add = async ({ text }: Entries) => {
    const events = OCCASIONS.map(([event]) => event).filter(text);
    setAdded(await body(api.POST("/v1/webhooks", { body: { url: text("url"), events } })));
    return "Added. Its secret is below.";
  };
  const card = (webhook: Schema<"Webhook">) => (
    <Webhook
      key={webhook.id}
      webhook={webhook}
      secret={added?.id === webhook.id ? added.secret : undefined}
      onSecret={setAdded}
    />
  );
  return (
    <>
      <Heading title="Webhooks" />
      <NoKey />
      <Card title="Add a webhook">
        <Form label="Add" act={add}>
          <Field label="Address" name="url" input={{ type: "url" }} required placeholder="https://example.com/hook" />
          <fieldset>
            <legend>Only when</legend>
            {OCCASIONS.map(([event, label]) => (
              <Check key={event} label={label} name={event} />
            ))}
            <small>With none of these, it gets them all.</small>
          </fieldset>
        </Form>
      </Card>
      <Loaded from={[all]}>
        {({ webhooks }) => (webhooks.length > 0 ? webhooks.map(card) : <p class="card empty">You have no webhooks.</p>)}
      </Loaded>
    </>
  );
}

import { save, send } from "../api.js";
import { count, moment } from "../format.js";
import { always, useResource } from "../hooks.js";
import { Button, Card, Facts, Heading, Loaded, Pager, State, Table } from "../parts.js";
import { html } from "../vendor/preact.js";

/** @param {Record<string, number>} rows */
function tally(rows) {
  const states = Object.entries(rows).filter(([, amount]) => amount > 0);
  return states.map(([state, amount]) => `${amount} ${state.replace("_", " ")}`).join(", ");
}

/** @type {Record<string, (batch: any) => unknown>} */
const BATCH_COLUMNS = {
  Started: (batch) => html`<a class="whole" href="#batch/${batch.id}">${moment(batch.created_at)}</a>`,
  Goal: (batch) => batch.goal,
  File: (batch) => batch.file,
  Rows: (batch) => tally(batch.rows),
};

/** @param {{id?: string}} props `id` is the last batch of the page before */
export function Batches({ id }) {
  const listed = useResource(id ? `batches?before=${id}` : "batches", always);
  const empty = html`You have no batches. Write a column as {{name}} in a <a href="#new">new run</a>, and choose a sheet.`;
  const show = (/** @type {any} */ { batches, next }) =>
    html`<${Table} rows=${batches} columns=${BATCH_COLUMNS} empty=${empty} />
      <${Pager} base="batches" next=${next} isFirst=${!id} />`;
  return html`<${Heading} title="Batches" /><${Card}><${Loaded} from=${[listed]} show=${show} /><//>`;
}

/** @type {Record<string, (run: any) => unknown>} */
const ROW_COLUMNS = {
  Row: (run) => html`<a class="whole" href="#run/${run.id}">Row ${run.batch.row}</a>`,
  Line: (run) => run.batch.line,
  Values: (run) => Object.values(run.parameters).join(", "),
  State: (run) => html`<${State} run=${run} />`,
  Wrote: (run) => run.wrote,
  Message: (run) => run.message,
};

/** @param {{batch: any}} props */
function Summary({ batch }) {
  const { queued, running, done, not_done, left } = batch.rows;
  const ended = done + not_done + left;
  const isOver = queued + running === 0;
  const path = `batches/${batch.id}`;
  const resume = (/** @type {boolean} */ retry) => () => send("POST", `${path}/resume`, { retry });
  const remove = () => send("DELETE", path).then(() => location.assign("#batches"));
  const unwritten = not_done - batch.in_doubt.length;
  const facts = {
    Goal: batch.goal,
    File: batch.file,
    Rows: tally(batch.rows),
    "Perhaps saved": batch.in_doubt.length > 0 && `rows ${batch.in_doubt.join(", ")}; look at the site first`,
    Stopped: batch.stop_reason,
    Pace: `${batch.jobs} at a time, until ${count(batch.max_failures, "failure")} in a row`,
  };
  return html`<${Card}>
    <progress aria-label="Rows that have ended" value=${ended} max=${ended + queued + running}></progress>
    <${Facts} facts=${facts} />
    <div class="row">
      ${!isOver && html`<${Button} label="Cancel" act=${() => send("POST", `${path}/cancel`)} />`}
      ${isOver && left > 0 && html`<${Button} label="Run the rows that were left" act=${resume(false)} />`}
      ${isOver && unwritten > 0 && html`<${Button} label="Retry the rows that wrote nothing" act=${resume(true)} />`}
      <${Button} label="Save results" act=${() => save(`${path}/results`, `${batch.id}.jsonl`)} />
      ${isOver && html`<${Button} label="Delete" ask="Delete this batch, with all its runs?" act=${remove} />`}
    </div>
  <//>`;
}

/** @param {{id: string, page?: string}} props */
export function Batch({ id, page }) {
  const resources = [
    useResource(`batches/${id}`, always),
    useResource(`batches/${id}/rows?after=${page || 0}`, always),
  ];
  const show = (/** @type {any} */ batch, /** @type {any} */ { runs, next }) =>
    html`<${Summary} batch=${batch} />
      <${Card} title="Rows">
        <${Table} rows=${runs} columns=${ROW_COLUMNS} empty="There are no more rows." />
        <${Pager} base="batch/${id}" next=${next} isFirst=${!page} />
      <//>`;
  return html`<${Heading} title="Batch" /><${Loaded} from=${resources} show=${show} />`;
}

import { moment, spent } from "../format.js";
import { always, useResource } from "../hooks.js";
import { Card, Heading, Loaded, Pager, State, Table } from "../parts.js";
import { html } from "../vendor/preact.js";

/** @type {Record<string, (run: any) => unknown>} */
const COLUMNS = {
  Started: (run) => html`<a class="whole" href="#run/${run.id}">${moment(run.created_at)}</a>`,
  Goal: (run) => html`${run.goal} ${run.batch && html`<a href="#batch/${run.batch.id}">(row ${run.batch.row})</a>`}`,
  URL: (run) => run.url,
  State: (run) => html`<${State} run=${run} />`,
  Steps: (run) => run.steps,
  Spent: (run) => spent(run.usage),
};

/** @param {{id?: string}} props `id` is the last run of the page before */
export function Runs({ id }) {
  const listed = useResource(id ? `runs?before=${id}` : "runs", always);
  const empty = html`You have no runs. <a href="#new">Start one.</a>`;
  const show = (/** @type {any} */ { runs, next }) =>
    html`<${Table} rows=${runs} columns=${COLUMNS} empty=${empty} />
      <${Pager} base="runs" next=${next} isFirst=${!id} />`;
  return html`<${Heading} title="Runs" /><${Card}><${Loaded} from=${[listed]} show=${show} /><//>`;
}

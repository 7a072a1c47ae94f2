// One run, live or past.
import { request, save, send } from "../api.js";
import { draftFromJob } from "../form/draft.js";
import { count, moment, spent } from "../format.js";
import { useResource } from "../hooks.js";
import { Button, Card, Facts, Heading, Loaded, State } from "../parts.js";
import { useStory } from "../run/events.js";
import { Downloads, Job, Records } from "../run/results.js";
import { Steps } from "../run/steps.js";
import { html } from "../vendor/preact.js";

/** @param {{run: any, job: any, hasTrace: boolean}} props */
function Actions({ run, job, hasTrace }) {
  const path = `runs/${run.id}`;
  const again = async () => {
    draftFromJob(job, (await (await request("plugins")).json()).plugins);
    location.assign("#new");
  };
  const retryRow = () =>
    send("POST", `batches/${run.batch.id}/resume`, { retry_rows: [run.batch.row] }).then(() =>
      location.assign(`#batch/${run.batch.id}`),
    );
  const warning = run.wrote !== "no" && `Row ${run.batch?.row} may have been saved already. Run it again?`;
  const remove = () => send("DELETE", path).then(() => location.assign("#runs"));
  return html`<div class="row">
    ${!run.code && html`<${Button} label="Cancel" act=${() => send("POST", `${path}/cancel`)} />`}
    ${!run.batch && html`<${Button} label="Run again" act=${again} />`}
    ${run.batch && run.code && run.code !== "done" && html`<${Button} label="Run again" ask=${warning} act=${retryRow} />`}
    ${hasTrace && html`<${Button} label="Save report" act=${() => save(`${path}/report`, `${run.id}.html`)} />`}
    ${hasTrace && html`<${Button} label="Save trace" act=${() => save(`${path}/trace`, `${run.id}.tar`)} />`}
    ${run.code && !run.batch && html`<${Button} label="Delete" ask="Delete this run, with its trace?" act=${remove} />`}
  </div>`;
}

/** @param {{run: any, job: any, hasTrace: boolean}} props */
function Summary({ run, job, hasTrace }) {
  const refusal = (/** @type {any} */ { what, why, times }) => html`<p>${what}, ${count(times, "time")}: ${why}</p>`;
  const receipt = (/** @type {any} */ { method, url, outcome, status }) =>
    html`<p>${method} ${url}: ${outcome}${status && ` (${status})`}</p>`;
  const facts = {
    Goal: run.goal,
    URL: run.url,
    Started: moment(run.created_at),
    Batch: run.batch && html`<a href="#batch/${run.batch.id}">row ${run.batch.row}, from line ${run.batch.line}</a>`,
    Used: `${count(run.steps, "step")}, ${spent(run.usage)}`,
    Recipe: run.recipe && `${count(run.recipe.steps, "step")} from it${run.recipe.saved ? "; saved" : ""}`,
    Message: run.message,
    Wrote: run.wrote && html`${run.wrote}${run.writes.map(receipt)}`,
    Refused: run.refused?.map(refusal),
    Output: (run.output ?? null) !== null && html`<pre>${JSON.stringify(run.output, null, 2)}</pre>`,
    Trace: run.expired && "Its trace, records and downloads have expired.",
  };
  return html`<${Card}><${Facts} facts=${facts} /><${Actions} run=${run} job=${job} hasTrace=${hasTrace} /><//>`;
}

/** @param {{id: string}} props */
export function Run({ id }) {
  const state = useResource(`runs/${id}`, (run) => !run.code);
  const resources = [state, useResource(`runs/${id}/job`), useStory(id)];
  const show = (/** @type {any} */ run, /** @type {any} */ job, /** @type {any} */ story) =>
    html`<div class="split">
        <${Summary} run=${run} job=${job} hasTrace=${story.steps.length > 0} />
        <${Job} job=${job} />
      </div>
      <${Records} id=${id} story=${story} />
      <${Downloads} run=${run} />
      <${Steps} id=${id} steps=${story.steps} hasEnded=${Boolean(run.code)} />`;
  return html`<${Heading} title="Run"><span role="status">${state.data && html`<${State} run=${state.data} />`}</span><//>
    <${Loaded} from=${resources} show=${show} />`;
}

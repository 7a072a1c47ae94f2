// One run, live or past.
import { useState } from "preact/hooks";
import { api, body, byId, type Run as RunView, type Schema, save } from "../api";
import { draftOf, NEW_JOB, NEW_RUN, storeDraft } from "../form/draft";
import { count, fileNameOf, listed, moment, spent } from "../format";
import { useResource } from "../hooks";
import { Live } from "../live/live";
import { Button } from "../parts/controls";
import { Card, Facts, Heading, Loaded, paragraphs, State } from "../parts/layout";
import { go, linkTo } from "../routes";
import { RequestFacts, requestOfRun } from "./request";
import { Downloads, Records } from "./results";
import { Steps } from "./steps";
import { useStory } from "./story";

type Props = { run: RunView; job: Schema<"Job">; hasTrace: boolean };

async function copyToForm({ run, job }: Props, form: string) {
  const known = await body(api.GET("/v1/plugins"));
  const refer = ({ digest, name }: Schema<"Choice">) =>
    known.plugins.some((plugin) => plugin.digest === digest) ? digest : name;
  const notes = [
    run.has_url_login && "The start URL had a user and password, which are never given back. Type them in again.",
    form === NEW_RUN &&
      run.wrote &&
      run.wrote !== "no" &&
      `That run wrote to the site, or may have. This one enters it again: ${listed(run.parameters) || run.instruction || run.goal}`,
  ];
  storeDraft(form, {
    ...draftOf(requestOfRun(job, refer), known),
    notes: notes.filter((note) => typeof note === "string"),
  });
  go(form === NEW_RUN ? "new" : "edit");
}

function Actions(props: Props) {
  const { run, hasTrace } = props;
  const own = byId(run.id);
  const saving = (kind: "report" | "trace", ending: string) => () =>
    save(api.GET(`/v1/runs/{id}/${kind}`, { ...own, parseAs: "blob" }), `${fileNameOf(run)}.${ending}`);
  const remove = () => api.DELETE("/v1/runs/{id}", own).then(() => go("runs"));
  const isAlone = !run.batch && !run.job;
  return (
    <div class="row">
      {!run.code && <Button label="Cancel" act={() => api.POST("/v1/runs/{id}/cancel", own)} />}
      {isAlone && run.code && <Button label="Run again" act={() => copyToForm(props, NEW_RUN)} />}
      {!run.job && <Button label="Save as a job" act={() => copyToForm(props, NEW_JOB)} />}
      {hasTrace && <Button label="Save report" act={saving("report", "html")} />}
      {hasTrace && <Button label="Save trace" act={saving("trace", "tar")} />}
      {run.code && !run.batch && <Button label="Delete" ask="Delete this run, with its trace?" act={remove} />}
    </div>
  );
}

function receipt({ method, url, outcome, status, carries }: Schema<"Receipt">) {
  return [`${method} ${url}: ${outcome}${status ? ` (${status})` : ""}`, listed(carries)]
    .filter(Boolean)
    .join(", with ");
}

function answerOf(output: unknown) {
  if (output === null || output === undefined) return undefined;
  return typeof output === "string" ? <p class="lines">{output}</p> : <pre>{JSON.stringify(output, null, 2)}</pre>;
}

function Summary(props: Props) {
  const { run } = props;
  const facts = {
    Job: run.job && <a href={linkTo("job", run.job)}>{run.job}</a>,
    Batch: run.batch && (
      <a href={linkTo("batch", run.batch.id)}>{`row ${run.batch.row}, from line ${run.batch.line}`}</a>
    ),
    Started: moment(run.created_at),
    Used: `${count(run.steps, "step")}, ${spent(run.usage)}`,
    Recipe: run.recipe && `${count(run.recipe.steps, "step")} from it${run.recipe.saved ? "; saved" : ""}`,
    Message: run.message,
    Answer: answerOf(run.output),
    Wrote: run.wrote && paragraphs([run.wrote, ...(run.writes ?? []).map(receipt)]),
    Refused: paragraphs(run.refused?.map(({ what, why, times }) => `${what}, ${count(times, "time")}: ${why}`)),
    Trace: run.expired && "Its trace, records and downloads have expired.",
  };
  return (
    <Card title="What came of it">
      <Facts facts={facts} />
      <Actions {...props} />
    </Card>
  );
}

function needsPerson({ hand_over, teach }: Schema<"Job">) {
  return hand_over || teach;
}

/** Pictures cost the run time, so they are taken only for one who asks. */
function Watch({ id }: { id: string }) {
  const [isWanted, setWanted] = useState(false);
  if (isWanted) return <Live id={id} />;
  return (
    <Card title="Its browser">
      <Button label="Watch it live" act={() => setWanted(true)} />
    </Card>
  );
}

export function Run({ subject: id }: { subject: string }) {
  const own = byId(id);
  const state = useResource((signal) => body(api.GET("/v1/runs/{id}", { ...own, signal })), [], {
    isFinal: (run) => Boolean(run.code),
  });
  const asked = useResource((signal) => body(api.GET("/v1/runs/{id}/job", { ...own, signal })), [], {
    isFinal: () => true,
  });
  const question = state.data?.escalation;
  return (
    <>
      <Heading title="Run">
        <span role="status">{state.data && <State run={state.data} />}</span>
        {question && (question.for_operator ? "for the operator" : <a href="#approvals">Answer</a>)}
      </Heading>
      <Loaded from={[state, asked, useStory(id)]}>
        {(run, job, story) => (
          <>
            {!run.code && needsPerson(job) && <Live id={id} />}
            <div class="split">
              <Summary run={run} job={job} hasTrace={story.steps.length > 0} />
              <Card title="What it was asked">
                <RequestFacts request={requestOfRun(job, ({ name }) => name)} />
              </Card>
            </div>
            {!run.code && !needsPerson(job) && <Watch id={id} />}
            <Records run={run} story={story} />
            <Downloads run={run} />
            <Steps id={run.id} story={story} />
          </>
        )}
      </Loaded>
    </>
  );
}

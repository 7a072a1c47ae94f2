import { useState } from "preact/hooks";
import { api, body, type Run } from "../api";
import { listed, moment, spent } from "../format";
import { useResource, useSettled } from "../hooks";
import { type Choice, Field } from "../parts/controls";
import { Card, type Columns, Heading, Loaded, Pager, State, Table } from "../parts/layout";
import { linkTo } from "../routes";

const STATUSES: Run["status"][] = ["queued", "running", "waiting", "done", "stopped", "failed"];

const COLUMNS: Columns<Run> = {
  Started: (run) => (
    <a class="whole" href={linkTo("run", run.id)}>
      {moment(run.created_at)}
    </a>
  ),
  What: (run) => (
    <>
      <p class="short">{run.job ?? run.instruction ?? `${run.goal} on ${run.url}`}</p>
      <p class="short soft">{listed(run.parameters)}</p>
    </>
  ),
  Batch: ({ batch }) => batch && <a href={linkTo("batch", batch.id)}>row {batch.row}</a>,
  State: (run) => <State run={run} />,
  Wrote: (run) => run.wrote,
  Spent: (run) => spent(run.usage),
};

type Query = { status?: Run["status"]; q?: string; job?: string; limit?: number };

export function RunList({ query, empty }: { query: Query; empty: string }) {
  const [before, setBefore] = useState<string>();
  const page = useResource(
    (signal) => body(api.GET("/v1/runs", { params: { query: { ...query, before } }, signal })),
    [before],
  );
  return (
    <Loaded from={[page]}>
      {({ runs, next }) => (
        <>
          <Table rows={runs} columns={COLUMNS} keyOf={({ id }) => id} empty={empty} />
          <Pager next={next} isFirst={!before} onPage={setBefore} />
        </>
      )}
    </Loaded>
  );
}

export function Runs() {
  const [status, setStatus] = useState("");
  const [words, setWords] = useState("");
  const query = { status: STATUSES.find((known) => known === status), q: useSettled(words).trim() || undefined };
  const choices: Choice[] = [["", "any"], ...STATUSES.map((name): Choice => [name, name])];
  const empty = query.status || query.q ? "No run fits." : "You have no runs.";
  return (
    <>
      <Heading title="Runs" />
      <Card>
        <div class="grid filters">
          <Field
            label="Search"
            input={{ type: "search" }}
            placeholder="Words of its instruction or values"
            value={words}
            onValue={setWords}
          />
          <Field label="Status" choices={choices} value={status} onValue={setStatus} />
        </div>
        <RunList key={JSON.stringify(query)} query={query} empty={empty} />
      </Card>
    </>
  );
}

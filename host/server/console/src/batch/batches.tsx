import { useState } from "preact/hooks";
import { api, type Batch, body } from "../api";
import { moment } from "../format";
import { useResource } from "../hooks";
import { Card, type Columns, Heading, Loaded, Pager, Table } from "../parts/layout";
import { linkTo } from "../routes";

function tally({ rows, rehearse }: Batch) {
  const told = (state: string) => (rehearse && state === "not_done" ? "tried" : state.replace("_", " "));
  const states = Object.entries(rows).filter(([, amount]) => amount > 0);
  return states.map(([state, amount]) => `${amount} ${told(state)}`).join(", ");
}

const COLUMNS: Columns<Batch> = {
  Started: (batch) => (
    <a class="whole" href={linkTo("batch", batch.id)}>
      {moment(batch.created_at)}
    </a>
  ),
  Job: (batch) => (batch.job ?? batch.goal) + (batch.rehearse ? " (rehearsal)" : ""),
  Sheet: (batch) => batch.file,
  Rows: tally,
};

export function BatchList({ job, empty }: { job?: string; empty: string }) {
  const [before, setBefore] = useState<string>();
  const query = { job, before, limit: job ? 5 : 50 };
  const page = useResource((signal) => body(api.GET("/v1/batches", { params: { query }, signal })), [before]);
  return (
    <Loaded from={[page]}>
      {({ batches, next }) => (
        <>
          <Table rows={batches} columns={COLUMNS} keyOf={({ id }) => id} empty={empty} />
          <Pager next={next} isFirst={!before} onPage={setBefore} />
        </>
      )}
    </Loaded>
  );
}

export function Batches() {
  return (
    <>
      <Heading title="Batches" />
      <Card>
        <BatchList empty="You have no batches. Open a job, and run a sheet with it." />
      </Card>
    </>
  );
}

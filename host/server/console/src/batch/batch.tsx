// One batch: how far it is, what can be done with all of it, and its sheet.
import { api, type Batch as BatchView, body, byId, type Schema, save } from "../api";
import { count, moment } from "../format";
import { useResource } from "../hooks";
import { chosenSheet, SheetFields } from "../job/starting";
import { Button, type Entries, Form } from "../parts/controls";
import { Card, Facts, Heading, Loaded } from "../parts/layout";
import { go, linkTo } from "../routes";
import { Sheet } from "./sheet";

const ROWS_NAMED = 30;

function resume(id: string, how: Schema<"Resumption">) {
  return api.POST("/v1/batches/{id}/resume", { ...byId(id), body: how });
}

function Replacement({ id }: { id: string }) {
  const replace = async (entries: Entries) => {
    const rows = await chosenSheet(entries);
    if (!rows) return;
    await resume(id, { retry: true, rows });
    return "The rows are queued.";
  };
  return (
    <details>
      <summary>Replace the sheet</summary>
      <Form label="Run with this sheet" act={replace}>
        <SheetFields />
        <small>
          Rows that wrote nothing are run with their new values, and so are new rows at the end. The others must be as
          they were.
        </small>
      </Form>
    </details>
  );
}

function Saving({ batch: { id, file } }: { batch: BatchView }) {
  const name = `${file.replace(/\.\w+$/, "")} results`;
  const saving = (format: "xlsx" | "csv") => () =>
    save(
      api.GET("/v1/batches/{id}/export", { params: { path: { id }, query: { format } }, parseAs: "blob" }),
      `${name}.${format}`,
    );
  const saveRecords = () =>
    save(api.GET("/v1/batches/{id}/results", { ...byId(id), parseAs: "blob" }), `${name}.jsonl`);
  return (
    <>
      <Button label="Save as xlsx" act={saving("xlsx")} />
      <Button label="Save as CSV" act={saving("csv")} />
      <Button label="Save with records" act={saveRecords} />
    </>
  );
}

function Summary({ batch }: { batch: BatchView }) {
  const { id, in_doubt, rehearse } = batch;
  const { queued, running, done, not_done, left, skipped = 0, saved = 0 } = batch.rows;
  const ended = done + not_done + left + skipped + saved;
  const all = ended + queued + running;
  const isOver = ended === all;
  const remove = () => api.DELETE("/v1/batches/{id}", byId(id)).then(() => go("batches"));
  const doubted = in_doubt.slice(0, ROWS_NAMED).join(", ") + (in_doubt.length > ROWS_NAMED ? " and more" : "");
  const facts = {
    Job: batch.job ? <a href={linkTo("job", batch.job)}>{batch.job}</a> : batch.goal,
    Started: moment(batch.created_at),
    Progress: rehearse
      ? `${not_done + done} of ${count(all, "row")} tried, with nothing saved`
      : `${done + saved} of ${count(all - skipped, "row")} done${isOver ? "" : ", and it goes on"}`,
    "Perhaps saved": doubted && `row ${doubted}; open each, and say what the site has`,
    Stopped: left > 0 && batch.stop_reason,
    Pace: `${batch.jobs} at a time, until ${count(batch.max_failures, "failure")} in a row`,
  };
  return (
    <Card>
      <progress aria-label="Rows that have ended" value={ended} max={all} />
      <Facts facts={facts} />
      <div class="row">
        <Saving batch={batch} />
        {!isOver && <Button label="Cancel" act={() => api.POST("/v1/batches/{id}/cancel", byId(id))} />}
        {isOver && (
          <Button
            label="Delete"
            ask="Delete this batch, with all its runs? Bucle then forgets which rows it has done."
            act={remove}
          />
        )}
        {isOver && left > 0 && <Button label="Run the rows that have not begun" act={() => resume(id, {})} />}
        {isOver && not_done > in_doubt.length && (
          <Button
            label={rehearse ? "Rehearse again" : "Retry the rows that wrote nothing"}
            act={() => resume(id, { retry: true })}
          />
        )}
      </div>
      {isOver && <Replacement id={id} />}
    </Card>
  );
}

export function Batch({ subject: id }: { subject: string }) {
  const state = useResource((signal) => body(api.GET("/v1/batches/{id}", { ...byId(id), signal })));
  return (
    <>
      <Heading title={state.data?.file ?? "Batch"}>
        {state.data?.rehearse && <span class="state running">rehearsal</span>}
      </Heading>
      <Loaded from={[state]}>
        {(batch) => (
          <>
            <Summary batch={batch} />
            <Sheet id={batch.id} />
          </>
        )}
      </Loaded>
    </>
  );
}

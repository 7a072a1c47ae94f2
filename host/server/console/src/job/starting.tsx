// Running a job, for one row or for a sheet.
import { useRef, useState } from "preact/hooks";
import { api, body, byName, bytesOf, isRepeat, newKey, type RunRequest, type SavedJob, type Schema } from "../api";
import { namesInBraces } from "../form/draft";
import { namesOf } from "../form/options";
import { listed, sentence } from "../format";
import { Button, type Entries, Field, Form } from "../parts/controls";
import { Card } from "../parts/layout";
import { useItems } from "../resources";
import { go } from "../routes";

const TEACH = "Teach it";

export function parametersOf({ run }: SavedJob) {
  return namesInBraces([run.url, run.settings, run.policies]).filter((name) => !run.secrets?.includes(name));
}

export function saveVersion({ name, version }: SavedJob, run: RunRequest) {
  return api.PUT("/v1/jobs/{name}", { params: { path: { name }, query: { replaces: version } }, body: run });
}

/** The same request gets the same key, so that a second try after a lost answer starts nothing more. */
function useKeys() {
  const keys = useRef(new Map<string, string>()).current;
  return (request: unknown) => {
    const text = JSON.stringify(request);
    keys.set(text, keys.get(text) ?? newKey());
    return { header: { "Idempotency-Key": keys.get(text) } };
  };
}

/** If the site may have these values already, it names them and asks before it sends them again. */
export async function unlessRepeated<T>(values: string, send: (again: boolean) => Promise<T>) {
  try {
    return await send(false);
  } catch (error) {
    if (!isRepeat(error)) throw error;
    return confirm(`${sentence(error)}\n\n${values}\n\nEnter them again?`) ? send(true) : undefined;
  }
}

export function OneRow({ job }: { job: SavedJob }) {
  const names = parametersOf(job);
  const keyFor = useKeys();
  const start = async ({ text, button }: Entries) => {
    const parameters = Object.fromEntries(names.map((name) => [name, text(name)]));
    const rehearse = button === "Rehearse";
    const teach = button === TEACH;
    const accepted = await unlessRepeated(listed(parameters), (again) => {
      const request = { job: job.name, parameters, rehearse, teach, save_permit: !rehearse && !job.run.permit, again };
      return body(api.POST("/v1/runs", { params: keyFor(request), body: request }));
    });
    if (accepted) go("run", accepted.id);
  };
  return (
    <Card title={names.length > 0 ? "One row" : "One run"}>
      <Form label="Run" also={job.run.recipe ? ["Rehearse", TEACH] : ["Rehearse"]} act={start}>
        {names.map((name) => (
          <Field key={name} label={name} name={name} defaultValue={job.run.parameters?.[name]} />
        ))}
        <small>
          A rehearsal goes up to the first write, shows it, and sends nothing. When you teach it, you enter the row
          yourself, and no model is needed.
        </small>
      </Form>
    </Card>
  );
}

export function SheetFields() {
  const files = useItems("files").data ?? [];
  const [stored, setStored] = useState("");
  const upload = { type: "file", accept: ".csv,.tsv,.txt,.xlsx,.jsonl" };
  return (
    <>
      {!stored && <Field label="Sheet" name="upload" required input={upload} />}
      {files.length > 0 && (
        <Field
          label="Or a stored file"
          name="stored"
          choices={[["", ""], ...namesOf(files)]}
          value={stored}
          onValue={setStored}
        />
      )}
    </>
  );
}

async function isStoredAs(name: string, file: File) {
  const stored = await body(api.GET("/v1/files/{name}", { ...byName(name), parseAs: "arrayBuffer" }));
  const [known, given] = [new Uint8Array(stored ?? []), new Uint8Array(await file.arrayBuffer())];
  return known.length === given.length && known.every((byte, at) => byte === given[at]);
}

/** Stores an uploaded sheet, and gives its name. Undefined if the person keeps another file of that name. */
export async function chosenSheet({ text, file }: Entries) {
  if (text("stored")) return text("stored");
  const sheet = file("upload");
  const { items } = await body(api.GET("/v1/files"));
  if (items.some(({ name }) => name === sheet.name)) {
    if (await isStoredAs(sheet.name, sheet)) return sheet.name;
    if (!confirm(`Replace the stored file ${sheet.name}?`)) return undefined;
  }
  await api.PUT("/v1/files/{name}", { ...byName(sheet.name), ...bytesOf(sheet) });
  return sheet.name;
}

export function WholeSheet({ job }: { job: SavedJob }) {
  const keyFor = useKeys();
  const [repeat, setRepeat] = useState<{ request: Schema<"BatchRequest">; why: string }>();
  const send = async (request: Schema<"BatchRequest">) =>
    go("batch", (await body(api.POST("/v1/batches", { params: keyFor(request), body: request }))).id);
  const start = async (entries: Entries) => {
    setRepeat(undefined);
    const rows = await chosenSheet(entries);
    if (!rows) return;
    const number = (name: string) => Number(entries.text(name)) || undefined;
    const run = { job: job.name, rehearse: entries.button === "Rehearse the sheet" };
    const request = { run, rows, jobs: number("jobs"), max_failures: number("max_failures") };
    await send(request).catch((error) =>
      isRepeat(error) ? setRepeat({ request, why: sentence(error) }) : Promise.reject(error),
    );
  };
  return (
    <Card title="A sheet">
      <Form label="Run the sheet" also={["Rehearse the sheet"]} act={start}>
        <p class="soft">It needs the columns {parametersOf(job).join(", ")}.</p>
        <SheetFields />
        <div class="grid">
          <Field label="Rows at a time" name="jobs" placeholder="1" input={{ type: "number", min: 1, max: 64 }} />
          <Field
            label="Stop after failures in a row"
            name="max_failures"
            placeholder="5"
            input={{ type: "number", min: 1 }}
          />
        </div>
      </Form>
      {repeat && (
        <div class="note">
          <p role="alert">{repeat.why}</p>
          <div class="row">
            <Button label="Leave those out" look="main" act={() => send({ ...repeat.request, skip_done: true })} />
            <Button
              label="Enter them again"
              ask={`${repeat.why} The site may then have them twice.`}
              act={() => send({ ...repeat.request, again: true })}
            />
          </div>
        </div>
      )}
    </Card>
  );
}

// Files, recipes and saved logins, which are all kept by name.
import { api, body, byName, bytesOf, type Schema, save } from "../api";
import { count, moment, size } from "../format";
import { Button, type Entries, Field, Form } from "../parts/controls";
import { Card, type Columns, Loaded, Table } from "../parts/layout";
import { useItems } from "../resources";

type Noun = "file" | "recipe" | "login";

/** The jobs, schedules and queued runs that name it. */
async function usersOf(noun: Noun, name: string) {
  const [{ jobs }, { schedules }, { runs }] = await Promise.all([
    body(api.GET("/v1/jobs")),
    body(api.GET("/v1/schedules")),
    body(api.GET("/v1/runs", { params: { query: { status: "queued", limit: 200 } } })),
  ]);
  const uses = (run?: Schema<"RunRequest">) => (noun === "file" ? run?.uploads?.includes(name) : run?.[noun] === name);
  const planned = schedules.filter(
    ({ request: { run, batch } }) => uses(run ?? batch?.run) || (noun === "file" && batch?.rows === name),
  );
  const isAwaited = noun === "login" && runs.some(({ login }) => login === name);
  return [
    ...jobs.filter(({ run }) => uses(run)).map((job) => `the job ${job.name}`),
    ...(planned.length > 0 ? [count(planned.length, "schedule")] : []),
    ...(isAwaited ? ["runs in the queue"] : []),
  ];
}

async function remove(noun: Noun, name: string) {
  const users = await usersOf(noun, name);
  const warning = users.length > 0 ? ` It is in use by ${users.join(", and ")}.` : "";
  if (confirm(`Delete the ${noun} ${name}?${warning}`)) await api.DELETE(`/v1/${noun}s/{name}`, byName(name));
}

export function Items({ title, noun, help }: { title: string; noun: Noun; help: string }) {
  const items = useItems(`${noun}s`);
  const saveIt = (name: string) =>
    noun === "file"
      ? save(api.GET("/v1/files/{name}", { ...byName(name), parseAs: "blob" }), name)
      : save(api.GET("/v1/recipes/{name}", { ...byName(name), parseAs: "blob" }), `${name}.json`);
  const columns: Columns<Schema<"StoredItem">> = {
    Name: (item) => item.name,
    Size: (item) => size(item.bytes),
    Stored: (item) => moment(item.stored_at),
    Actions: ({ name }) => (
      <div class="row">
        {noun !== "login" && <Button label="Save" of={name} act={() => saveIt(name)} />}
        <Button label="Delete" of={name} act={() => remove(noun, name)} />
      </div>
    ),
  };
  const store = async (entries: Entries) => {
    const file = entries.file("file");
    const name = noun === "file" ? file.name : file.name.replace(/\.(json|txt)$/i, "");
    if (items.data?.some((item) => item.name === name) && !confirm(`Replace the ${noun} ${name}?`)) return;
    await api.PUT(`/v1/${noun}s/{name}`, { ...byName(name), ...bytesOf(file) });
    return `Stored ${name}.`;
  };
  return (
    <Card title={title}>
      <Loaded from={[items]}>
        {(rows) => <Table rows={rows} columns={columns} keyOf={({ name }) => name} empty={`You have no ${noun}s.`} />}
      </Loaded>
      <Form label={`Store the ${noun}`} act={store}>
        <Field label={`Add a ${noun}`} name="file" input={{ type: "file" }} required help={help} />
      </Form>
    </Card>
  );
}

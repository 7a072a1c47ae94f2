// What a run gave.
import { api, type Run, type Schema, save } from "../api";
import { count, fileNameOf, plain, size } from "../format";
import { Button } from "../parts/controls";
import { Card, type Columns, Headings, Table } from "../parts/layout";
import type { Story } from "./story";

const COLUMNS_SHOWN = 30;

export function Records({ run, story: { records, recordCount } }: { run: Run; story: Story }) {
  if (recordCount === 0) return null;
  const fields = [...new Set(records.flatMap(Object.keys))];
  const columns = fields.slice(0, COLUMNS_SHOWN);
  const isWhole = records.length === recordCount && columns.length === fields.length;
  const saving = (format: "csv" | "json") => () => {
    const params = { path: { id: run.id }, query: { format } };
    return save(api.GET("/v1/runs/{id}/records", { params, parseAs: "blob" }), `${fileNameOf(run)}.${format}`);
  };
  const row = (record: Record<string, unknown>) => (
    <tr>
      {columns.map((name) => (
        <td key={name}>{Object.hasOwn(record, name) && plain(record[name])}</td>
      ))}
    </tr>
  );
  return (
    <Card title={count(recordCount, "record")}>
      <div class="row">
        <Button label="Save as CSV" act={saving("csv")} />
        <Button label="Save as JSON" act={saving("json")} />
        {!isWhole && <span class="soft">The table shows a part; the files have all.</span>}
      </div>
      <section class="scrolling" tabindex={0} aria-label="Records">
        <table>
          <Headings names={columns} />
          <tbody>{records.map(row)}</tbody>
        </table>
      </section>
    </Card>
  );
}

export function Downloads({ run: { id, downloads, expired } }: { run: Run }) {
  if (!downloads?.length || expired) return null;
  const saveIt = (name: string) =>
    save(api.GET("/v1/runs/{id}/downloads/{name}", { params: { path: { id, name } }, parseAs: "blob" }), name);
  const columns: Columns<Schema<"Download">> = {
    Name: (file) => file.name,
    Size: (file) => size(file.bytes),
    Actions: ({ name }) => <Button label="Save" of={name} act={() => saveIt(name)} />,
  };
  return (
    <Card title="Downloads">
      <Table rows={downloads} columns={columns} keyOf={({ name }) => name} />
    </Card>
  );
}

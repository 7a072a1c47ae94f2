// What a run was asked, and what it gave.
import { save } from "../api.js";
import { count, plain, size } from "../format.js";
import { Button, Card, Facts, Table } from "../parts.js";
import { html } from "../vendor/preact.js";

const COLUMNS_SHOWN = 30;

/** @param {{id: string, story: import("./events.js").Story}} props */
export function Records({ id, story: { records, recordCount } }) {
  if (recordCount === 0) return null;
  const fields = [...new Set(records.flatMap(Object.keys))];
  const columns = fields.slice(0, COLUMNS_SHOWN);
  const isWhole = records.length === recordCount && columns.length === fields.length;
  const saving = (/** @type {string} */ format) => () => save(`runs/${id}/records?format=${format}`, `${id}.${format}`);
  const cells = (/** @type {any} */ record) =>
    columns.map((name) => html`<td>${Object.hasOwn(record, name) && plain(record[name])}</td>`);
  return html`<${Card} title=${count(recordCount, "record")}>
    <div class="row">
      <${Button} label="Save as CSV" act=${saving("csv")} />
      <${Button} label="Save as JSON" act=${saving("json")} />
      ${!isWhole && html`<span class="soft">The table shows a part; the files have all.</span>`}
    </div>
    <div class="scrolling" tabindex="0" role="region" aria-label="Records">
      <table>
        <thead><tr>${columns.map((name) => html`<th scope="col">${name}</th>`)}</tr></thead>
        <tbody>${records.map((record) => html`<tr>${cells(record)}</tr>`)}</tbody>
      </table>
    </div>
  <//>`;
}

/** @param {{run: any}} props */
export function Downloads({ run }) {
  if (!run.downloads?.length || run.expired) return null;
  /** @type {Record<string, (file: any) => unknown>} */
  const columns = {
    Name: (file) => file.name,
    Size: (file) => size(file.bytes),
    Actions: ({ name }) =>
      html`<${Button} label="Save" of=${name}
        act=${() => save(`runs/${run.id}/downloads/${encodeURIComponent(name)}`, name)} />`,
  };
  return html`<${Card} title="Downloads"><${Table} rows=${run.downloads} columns=${columns} /><//>`;
}

/** @param {Record<string, unknown>} values */
function lines(values) {
  const entries = Object.entries(values);
  return entries.length > 0 && entries.map(([name, value]) => html`<p>${name}: ${plain(value)}</p>`);
}

/** @param {{job: any}} props */
export function Job({ job }) {
  const policy = (/** @type {any} */ { name, monitor, settings }) =>
    html`<p><strong>${name}</strong>${monitor && " (only recorded)"}</p>${lines(settings)}`;
  const facts = {
    Settings: lines(job.goal.settings) || "none",
    Parameters: lines(job.parameters),
    Policies: job.policies.length > 0 ? job.policies.map(policy) : "none of your own",
    Limits: lines(job.limits),
    "Other origins": job.allow.join(", "),
    Network: job.strict_network && "strict",
    Secrets: job.secrets.join(", "),
    Login: job.login,
    "Saves the login as": job.save_login,
    Recipe: job.recipe,
    Uploads: [...job.uploads, ...(job.reuse_downloads ? ["its own downloads"] : [])].join(", "),
  };
  return html`<${Card} title="What it was asked"><${Facts} facts=${facts} /><//>`;
}

// What a job may do at its site. docs/permits.md describes the format.
import { api, body, type SavedJob } from "../api";
import { count, plain } from "../format";
import { useResource } from "../hooks";
import { Button } from "../parts/controls";
import { Card } from "../parts/layout";
import { saveVersion } from "./starting";

type Entry = { method?: string; url?: string; operation?: string; times?: number; fields?: Record<string, unknown> };
type Listed = { origins?: string[]; downloads?: number; writes?: Entry[]; also?: Entry[]; enters?: unknown[] };

function ruleInWords(rule: unknown): string {
  if (Array.isArray(rule)) return rule.map(ruleInWords).join(", or ");
  if (rule === null) return "what the page put there";
  if (typeof rule === "boolean") return rule ? "yes" : "no";
  if (rule === "*" || rule === "") return rule ? "anything" : "nothing";
  if (typeof rule !== "object") return `“${rule}”`;
  return "from" in rule
    ? `what the page makes of {{${rule.from}}}`
    : `“${plain("equals" in rule ? rule.equals : rule)}”`;
}

function Requests({ title, entries = [] }: { title: string; entries?: Entry[] }) {
  const field = ([name, rule]: [string, unknown]) => <li key={name}>{`${name}: ${ruleInWords(rule)}`}</li>;
  const request = ({ method, url, operation, times, fields }: Entry) => (
    <div>
      <p>
        {[title, method, url, operation].filter(Boolean).join(" ") + (times ? `, up to ${count(times, "time")}` : "")}
      </p>
      <ul class="soft">{Object.entries(fields ?? {}).map(field)}</ul>
    </div>
  );
  return <>{entries.map(request)}</>;
}

export function PermitInWords({ permit }: { permit: object }) {
  const { origins, downloads, writes, also, enters }: Listed = permit;
  return (
    <>
      <p>It may talk to {origins?.join(", ") || "no site"}.</p>
      <Requests title="It may write" entries={writes} />
      {!writes?.length && <p>It may write nothing.</p>}
      <Requests title="Besides, it may send" entries={also} />
      {enters?.length ? <p>Besides the row's values, it may enter {ruleInWords(enters)}.</p> : null}
      <p>It may keep {count(downloads ?? 0, "download")}. All else is refused.</p>
    </>
  );
}

function Offer({ job }: { job: SavedJob }) {
  const query = { job: job.name, status: "done", limit: 20 } as const;
  const done = useResource((signal) => body(api.GET("/v1/runs", { params: { query }, signal })));
  const permit = done.data?.runs.find((run) => run.permit)?.permit;
  if (!permit) return <p class="empty">It has none. Run one row, and you can hold the job to what that run did.</p>;
  return (
    <>
      <p class="note">It has none. This one would hold it to what its last single row did.</p>
      <PermitInWords permit={permit} />
      <Button label="Use this permit" look="main" act={() => saveVersion(job, { ...job.run, permit })} />
    </>
  );
}

export function Permit({ job }: { job: SavedJob }) {
  const { permit, ...without } = job.run;
  return (
    <Card title="Permit">
      {permit ? (
        <>
          <PermitInWords permit={permit} />
          <Button
            label="Drop the permit"
            ask="Let the job do more than this permit lists?"
            act={() => saveVersion(job, without)}
          />
        </>
      ) : (
        <Offer job={job} />
      )}
    </Card>
  );
}

// Numbers, times and messages, for people.
import type { Run } from "./api";

export function count(amount: number, noun: string) {
  return `${amount.toLocaleString("en")} ${noun}${amount === 1 ? "" : "s"}`;
}

export function size(bytes: number) {
  const units = ["KiB", "MiB", "GiB", "TiB"];
  const power = Math.min(Math.floor(Math.log2(bytes) / 10), units.length);
  return power < 1 ? count(bytes, "byte") : `${Number((bytes / 1024 ** power).toFixed(1))} ${units[power - 1]}`;
}

export function dollars(amount: number) {
  return `$${amount.toLocaleString("en", { minimumFractionDigits: 2, maximumFractionDigits: 4 })}`;
}

export function moment(time: string) {
  return new Date(time).toLocaleString(undefined, { dateStyle: "medium", timeStyle: "medium" });
}

export function clock(seconds: number) {
  return `${Math.floor(seconds / 60)}:${String(seconds % 60).padStart(2, "0")}`;
}

export function spent({ model_calls, cost_usd, input_tokens, output_tokens }: Run["usage"]) {
  if (model_calls === 0) return "no model call";
  return typeof cost_usd === "number" ? dollars(cost_usd) : count(input_tokens + output_tokens, "token");
}

export function plain(value: unknown) {
  return typeof value === "string" ? value : (JSON.stringify(value ?? undefined) ?? "");
}

export function listed(values: Record<string, string> = {}) {
  return Object.entries(values)
    .map(([name, value]) => `${name}: ${value}`)
    .join(", ");
}

/** The API's fields, as the console's forms call them. */
const LABELS: Record<string, string> = {
  allow: "Other origins that it may visit",
  cron: "Moments",
  http_auth: "HTTP credentials",
  jobs: "Rows at a time",
  max_failures: "Stop after failures in a row",
  q: "Search",
  timezone: "Time zone",
  url: "address",
};

/** The name of a limit or a setting, as a label. */
export function labelOf(name: string) {
  return name.charAt(0).toUpperCase() + name.slice(1).replaceAll("_", " ");
}

/** A message of the server's, without its advice for those who call the API. */
export function sentence(error: unknown) {
  const text = (error instanceof Error ? error.message : String(error))
    .replace(/\. Give `"(again|skip_done)".*/, "")
    .replace(/with PUT \/v1\/(files|recipes)\/NAME/, "under Files")
    .replace(/with PUT \/v1\/(secrets|logins)\/NAME/, "under Secrets")
    .replace(/`(?:limits\.)?(\w+)`/g, (_, name) => `“${Object.hasOwn(LABELS, name) ? LABELS[name] : labelOf(name)}”`);
  return text.charAt(0).toUpperCase() + text.slice(1) + (/[.?]$/.test(text) ? "" : ".");
}

/** For the files that are saved from a run. */
export function fileNameOf(run: Run) {
  const time = new Date(run.created_at).toLocaleString("sv").replaceAll(":", ".");
  return `${run.job ?? run.goal}${run.batch ? ` row ${run.batch.row}` : ""} ${time}`;
}

// The TypeScript client, on this machine or, with BUCLE_URL, on a server. Its arguments are the site and the model.
import assert from "node:assert/strict";
import { BucleError, type Event, Local, Server } from "bucle/client";
import { z } from "zod";

const [site, model] = process.argv.slice(2);
const { BUCLE_URL: server, BUCLE_TOKEN: token = "" } = process.env;
const bucle = server ? new Server(server, token) : new Local(["--model-url", model], { results: "checks.jsonl" });
const job = {
  goal: "task",
  url: site,
  settings: { instruction: "Add {{name}} in {{city}}." },
  recipe: "add.json",
  policies: ["ask-first"],
  limits: { max_model_calls: 0 },
};

const frame = { toRecords: () => [{ name: "-Cý", city: 4711 }, { name: "Di" }, { name: "Ed", city: 0.00001 }] };
const events: Event[] = [];
const onEvent = (event: Event) => events.push(event);
const rows = await bucle.batch(frame, { ...job, jobs: 2, onEvent, approve: async ({ why }) => !why.includes("Di") });
const statesOf = (all: { state: string }[]) => all.map(({ state }) => state).join(" ");
assert.equal(statesOf(rows), "done not-done done");
assert.deepEqual(rows[0].result?.writes[0].carries, { name: "-Cý", city: "4711" });
assert.deepEqual(new Set(events.filter(({ kind }) => kind === "proposal").map(({ row }) => row)), new Set([1, 2, 3]));
assert.throws(() => rows[1].result?.output, /no answer/);
const askedRows: unknown[] = [];
const again = await bucle.batch(frame, { ...job, approve: (_, row) => askedRows.push(row) > 0 });
assert.equal(statesOf(again), server ? "skipped done skipped" : "done done done");
assert.deepEqual(askedRows, [2]);

const stopping = new AbortController();
const stop = ({ kind }: Event) => kind === "page" && stopping.abort();
const unwanted = { ...job, parameters: { name: "No", city: "x" } };
await assert.rejects(bucle.run({ ...unwanted, signal: stopping.signal, onEvent: stop }), { name: "AbortError" });
await assert.rejects(bucle.run({ ...unwanted, approve: () => Promise.reject(new RangeError()) }), RangeError);

// The example has entered this row.
const reworded = { ...job, settings: { instruction: "Please add {{name}} in {{city}}." } };
if (!server) await assert.rejects(new Local().batch([{ name: "Ada", city: "Oslo" }], reworded), /another goal/);

const Tea = z.object({ name: z.string(), price: z.coerce.number() });
const settings = { item: "li", fields: { name: "b", price: "i" } };
const listed = await bucle.run({ goal: "extract", url: `${site}/teas`, settings, record: Tea, save_permit: true });
assert.deepEqual(
  listed.records.map(({ price }) => price.toFixed(1)),
  ["4.2", "5.1"],
);
assert.deepEqual(listed.outcome.permit?.origins, [site]);
const instruction = "Name the cheapest.";
const cheapest = await bucle.run({ goal: "task", url: `${site}/teas`, settings: { instruction }, output: Tea });
assert.equal(cheapest.output.price.toFixed(1), "4.2");
// @ts-expect-error A tea has no such field.
assert.equal(cheapest.output.colour, undefined);
await assert.rejects(bucle.run({ goal: "tsak", url: site }), BucleError);
await assert.rejects(bucle.batch([{ name: new Date(1) }], job), /as text/);

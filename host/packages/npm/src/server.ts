// Runs on a server, as one of its tenants.
import { randomUUID } from "node:crypto";
import { setTimeout as sleep } from "node:timers/promises";
import { BucleError, type Call, Client, type Line, type Pace, type Ran, type Schemas } from "./client.js";
import { asFile, linesOf, type Texts } from "./rows.js";

const PAUSE_MS = 200;
/** Long enough to sit out a restart of the server. */
const PATIENCE_MS = 60_000;

class Refused extends BucleError {
  constructor(
    readonly status: number,
    body: string,
  ) {
    super(body.startsWith('{"') ? JSON.parse(body).detail : `the server answered ${status}`);
  }
}

/** Secrets, logins, recipes and uploads go by the names that they are stored under. */
export class Server extends Client {
  readonly #url: string;
  readonly #token: string;
  #hasAnswered = false;

  constructor(url: string, token: string) {
    super();
    this.#url = url.replace(/\/$/, "");
    this.#token = token.trim();
  }

  /** All that this client sends can be repeated without harm. */
  async #send(method: string, path: string, body?: string, more: Record<string, string> = {}) {
    const [deadline, headers] = [Date.now() + PATIENCE_MS, { ...more, authorization: `Bearer ${this.#token}` }];
    for (; ; await sleep(1000)) {
      try {
        const answer = await fetch(`${this.#url}/v1/${path}`, {
          method,
          headers,
          body,
          signal: AbortSignal.timeout(PATIENCE_MS),
        });
        const text = await answer.text();
        if (!answer.ok) throw new Refused(answer.status, text);
        this.#hasAnswered = true;
        return text;
      } catch (error) {
        const mayPass = error instanceof Refused ? [502, 503, 504].includes(error.status) : this.#hasAnswered;
        if (mayPass && Date.now() < deadline) continue;
        throw error instanceof Refused ? error : new BucleError(`cannot reach ${this.#url}`, { cause: error });
      }
    }
  }

  async #get<Name extends keyof Schemas>(path: string): Promise<Schemas[Name]> {
    return JSON.parse(await this.#send("GET", path));
  }

  /** Cancels it if `follow` does not see it through. */
  async #start<Value>(kind: string, request: object, follow: (id: string) => Promise<Value>) {
    const { id } = JSON.parse(
      await this.#send("POST", kind, JSON.stringify(request), { "idempotency-key": randomUUID() }),
    );
    return follow(id).catch(async (error) => {
      await this.#send("POST", `${kind}/${id}/cancel`).catch(() => {});
      throw error;
    });
  }

  /** Answers what the run or batch asks, and pauses. */
  async #wait({ approve, signal }: Call, started: string) {
    for (const waiting of approve ? (await this.#get<"Approvals">("approvals")).approvals : []) {
      const { id, step, number, run } = waiting;
      if (started !== id && started !== run?.batch?.id) continue;
      const isApproved = (await approve?.({ ...waiting, for_operator: false }, run?.batch?.row)) === true;
      await this.#send("POST", `runs/${id}/approval`, JSON.stringify({ step, number, approve: isApproved })).catch(
        // It has timed out meanwhile, or was answered in the console.
        (error) => error.status === 409 || Promise.reject(error),
      );
    }
    await sleep(PAUSE_MS);
    signal?.throwIfAborted();
  }

  async #follow(call: Call, started: string, run: string, row?: number): Promise<Line> {
    for (let known = "0"; ; ) {
      call.signal?.throwIfAborted();
      const stream = await this.#send("GET", `runs/${run}/events?follow=false`, undefined, { "last-event-id": known });
      const blocks = stream.split("\n\n").filter((block) => block.includes("data: "));
      for (const block of blocks) {
        const fields = Object.fromEntries(block.split("\n").map((line) => line.split(/: (.*)/s)));
        const data = JSON.parse(fields.data);
        if (fields.event === "end") return data;
        known = fields.id;
        await call.onEvent?.({ kind: fields.event, step: data.step, data, row });
      }
      if (blocks.length === 0) await this.#wait(call, started);
    }
  }

  protected async runOne(call: Call) {
    // A wrong address is told at once, and the request itself is then sent until it is answered.
    await this.#get("tenant");
    return this.#start("runs", call.request, async (id) => {
      const outcome = await this.#follow(call, id, id);
      return { ...outcome, id, records: outcome.steps ? linesOf(await this.#send("GET", `runs/${id}/records`)) : [] };
    });
  }

  async #sheet(batch: string) {
    const lines: Schemas["SheetLine"][] = [];
    for (;;) {
      const { rows } = await this.#get<"SheetPage">(`batches/${batch}/sheet?limit=200&offset=${lines.length}`);
      if (rows.length === 0) return lines;
      lines.push(...rows);
    }
  }

  async #see(call: Call, batch: string): Promise<Ran> {
    for (const { run, row } of call.onEvent ? await this.#sheet(batch) : []) await this.#follow(call, batch, run, row);
    let view = await this.#get<"BatchView">(`batches/${batch}`);
    while (view.rows.queued + view.rows.running > 0) {
      await this.#wait(call, batch);
      view = await this.#get<"BatchView">(`batches/${batch}`);
    }
    const states = new Map((await this.#sheet(batch)).map(({ row, state }) => [row, state]));
    const all = linesOf<Line & { row: number; line: number }>(await this.#send("GET", `batches/${batch}/results`));
    const lines: Ran["lines"] = new Map(all.map((line) => [line.line, [states.get(line.row) ?? "left", line]]));
    return { lines, whyLeft: view.stop_reason ?? "" };
  }

  protected async runRows(call: Call, rows: Texts[], pace: Pace) {
    const file = `rows-${randomUUID().slice(0, 13)}.jsonl`;
    await this.#send("PUT", `files/${file}`, asFile(rows));
    const request = { run: call.request, rows: file, skip_done: !call.request.again, ...pace };
    const ran = this.#start("batches", request, (batch) => this.#see(call, batch));
    return ran.finally(() => this.#send("DELETE", `files/${file}`).catch(() => {}));
  }
}

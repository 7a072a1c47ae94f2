// Runs the program that is installed with this package.
import { spawn } from "node:child_process";
import { createHash } from "node:crypto";
import { mkdtemp, readFile, rm, writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { BucleError, type Call, Client, type Line, type Pace, type Ran, type Schemas } from "./client.js";
import { flagsOf } from "./flags.js";
import { installedProgram } from "./program.js";
import { asFile, linesOf, type Texts } from "./rows.js";

const KEPT_LOG = 2000;
const MS_TO_STOP = 30_000;

async function inFolder<Value>(work: (folder: string) => Promise<Value>) {
  const folder = await mkdtemp(join(tmpdir(), "bucle-"));
  return work(folder).finally(() => rm(folder, { recursive: true, force: true }));
}

function stateOf({ status, wrote, code }: Line): Schemas["RowState"] {
  if (status === "done") return "done";
  if (wrote !== "no") return "in-doubt";
  return code === "rehearsed" ? "rehearsed" : "not-done";
}

export class Local extends Client {
  /** `flags` are further ones of `bucle run`. `results` is the file in which a batch notes what it has done. */
  constructor(
    private readonly flags: string[] = [],
    private readonly files: { results?: string; program?: string } = {},
  ) {
    super();
  }

  /** Gives the line that is no event, which is the result. */
  async #execute(command: string[], { request, onEvent, approve, signal }: Call, folder: string) {
    const flags = [...command, "--events", ...this.flags, ...(await flagsOf(request, folder))];
    const child = spawn(this.files.program ?? installedProgram(), flags);
    let [log, result] = ["", undefined as (Line & { results?: string }) | undefined];
    const ended = new Promise((resolve) => child.on("close", resolve));
    child.on("error", (error) => (log += error.message));
    child.stderr.on("data", (chunk) => (log = (log + chunk).slice(-KEPT_LOG)));
    // A run that has ended meanwhile needs no answer.
    child.stdin.on("error", () => {});
    const tell = (command: object) => child.stdin.write(`${JSON.stringify(command)}\n`);
    const cancel = () => {
      tell({ cancel: true });
      setTimeout(() => child.kill("SIGKILL"), MS_TO_STOP).unref();
    };
    signal?.addEventListener("abort", cancel);
    if (signal?.aborted) cancel();
    try {
      for await (const text of createInterface({ input: child.stdout })) {
        const line = JSON.parse(text);
        const { event: kind, step, data } = line;
        const row = line.row ?? undefined;
        if (kind) await onEvent?.({ kind, step, data, row });
        else result = line;
        if (kind === "escalation")
          tell({ row, step, number: data.number, approve: (await approve?.(data, row)) === true });
      }
    } catch (error) {
      cancel();
      child.stdout.resume();
      throw error;
    } finally {
      await ended;
      signal?.removeEventListener("abort", cancel);
    }
    signal?.throwIfAborted();
    if (!child.pid) throw new BucleError(`cannot start bucle: ${log}`);
    if (!result) throw new BucleError(`bucle ended with no result, and may have written to the site: ${log}`);
    if (result.code === "invalid" && result.steps === 0) throw new BucleError(result.message);
    return result;
  }

  protected runOne(call: Call) {
    return inFolder(async (folder) => {
      const result = await this.#execute(["run"], call, folder);
      const saved = await readFile(join(folder, "saved.json"), "utf8").catch(() => undefined);
      return saved ? { ...result, permit: JSON.parse(saved) } : result;
    });
  }

  protected async runRows(call: Call, rows: Texts[], { jobs, max_failures }: Pace): Promise<Ran> {
    const { goal, url, save_permit } = call.request;
    if (save_permit) throw new BucleError("save the permit from one run, and give it to the batch");
    if (this.flags.some((flag) => flag.startsWith("--group-by"))) {
      throw new BucleError("a batch here has no groups; run `bucle batch --group-by` itself");
    }
    // With another wording or schema it must be the same file, which refuses, and not a new one, which starts over.
    const job = createHash("sha256").update(JSON.stringify([goal, url]));
    const results = this.files.results ?? `bucle-${job.digest("hex").slice(0, 12)}.results.jsonl`;
    const summary = await inFolder(async (folder) => {
      const sheet = join(folder, "rows.jsonl");
      await writeFile(sheet, asFile(rows));
      const pace = [`--jobs=${jobs}`, `--max-failures=${max_failures}`];
      return this.#execute(["batch", "--retry", `--rows=${sheet}`, `--results=${results}`, ...pace], call, folder);
    });
    const all = linesOf<Line & { row: number; line: number }>(await readFile(summary.results ?? results, "utf8"));
    const latest = [...new Map(all.map((line) => [line.row, line])).values()];
    return { lines: new Map(latest.map((line) => [line.line, [stateOf(line), line]])), whyLeft: summary.message };
  }
}

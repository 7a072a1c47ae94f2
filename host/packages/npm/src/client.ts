// What running here and on a server have in common.
import { asTexts, type Rows, type Texts } from "./rows.js";
import type { components } from "./schema.js";

export type Schemas = components["schemas"];
export type RunRequest = Schemas["RunRequest"];
export type Outcome = Schemas["Outcome"];
export type Receipt = Schemas["Receipt"];
export type Escalation = Schemas["Escalation"];

/** The request was refused, or Bucle could not be reached. A run that fails gives a result instead. */
export class BucleError extends Error {}

/** A schema of Zod 4.2 or later, or any other that follows Standard Schema. */
export type Shape<Value> = {
  "~standard": {
    types?: { output: Value };
    validate(value: unknown): unknown;
    jsonSchema?: { input(options: { target: "draft-2020-12" }): unknown };
  };
};

export type Event = {
  /** An open set, such as `page`, `proposal`, `effect` or `record`. */
  kind: string;
  step: number;
  data: Record<string, unknown>;
  /** In a batch, counted from 1. */
  row?: number;
};

type Hooks = {
  onEvent?: (event: Event) => unknown;
  approve?: (escalation: Escalation, row?: number) => boolean | Promise<boolean>;
  /** Cancels the run, as an exception in a callback does. */
  signal?: AbortSignal;
};
type Shapes<Output, Item> = { output?: Shape<Output>; record?: Shape<Item> };
export type Options<Output, Item> = RunRequest & Hooks & Shapes<Output, Item>;
export type Pace = { jobs: number; max_failures: number };
export type BatchOptions<Output, Item> = Options<Output, Item> & Partial<Pace>;

export type Call = Hooks & { request: RunRequest };
export type Line = Outcome & { records?: unknown[] | null };
/** Each row by its place in the list, and why any was left. */
export type Ran = { lines: Map<number, [Schemas["RowState"], Line]>; whyLeft: string };

function checked<Value>(shape: Shape<Value> | undefined, value: unknown) {
  if (!shape) return value as Value;
  const found = shape["~standard"].validate(value) as { value: Value; issues?: unknown[] } | Promise<unknown>;
  if (found instanceof Promise) throw new TypeError("a schema here cannot be asynchronous");
  if (found.issues) throw new BucleError(`a value does not fit its schema: ${JSON.stringify(found.issues)}`);
  return found.value;
}

/** Values are checked as they are read, so that one which does not fit hides nothing of what the run wrote. */
export class Result<Output, Item> {
  readonly outcome: Outcome;
  readonly status: Outcome["status"];
  readonly wrote: Schemas["Wrote"];
  readonly writes: Receipt[];
  readonly rawRecords: unknown[];
  readonly #shapes: Shapes<Output, Item>;

  constructor({ records, ...outcome }: Line, shapes: Shapes<Output, Item>) {
    this.outcome = outcome;
    this.status = outcome.status;
    this.wrote = outcome.wrote ?? "maybe";
    this.writes = outcome.writes ?? [];
    this.rawRecords = records ?? [];
    this.#shapes = shapes;
  }

  /** The answer. Throws unless the run is done. */
  get output() {
    const { status, code, message, output } = this.outcome;
    if (status !== "done") throw new BucleError(`the run has no answer: ${code}: ${message}`);
    return checked(this.#shapes.output, output);
  }

  get records() {
    return this.rawRecords.map((raw) => checked(this.#shapes.record, raw));
  }
}

export type Row<Output, Item> = {
  values: Texts;
  /** `in-doubt` may be at the site, and is not run again. `skipped` is so, or done, by an earlier call. */
  state: Schemas["RowState"];
  message: string;
  /** None for a row that was not begun, or was cut off. */
  result?: Result<Output, Item>;
};

function callOf({ output, record, onEvent, approve, signal, ...request }: Options<unknown, unknown>): Call {
  signal?.throwIfAborted();
  // `task` tells its model the shape of the answer.
  const result_schema = request.goal === "task" && output?.["~standard"].jsonSchema?.input({ target: "draft-2020-12" });
  if (result_schema) request.settings = { result_schema, ...request.settings };
  return { request, onEvent, approve, signal };
}

export abstract class Client {
  async run<Output = unknown, Item = unknown>(options: Options<Output, Item>) {
    return new Result(await this.runOne(callOf(options)), options);
  }

  /** Runs the goal for each row. The same call again runs only the rows that wrote nothing. */
  async batch<Output = unknown, Item = unknown>(rows: Rows, options: BatchOptions<Output, Item>) {
    const { jobs = 1, max_failures = 5, ...rest } = options;
    const texts = asTexts(rows);
    if (texts.length === 0) return [];
    const { lines, whyLeft } = await this.runRows(callOf(rest), texts, { jobs, max_failures });
    return texts.map((values, at): Row<Output, Item> => {
      const [state, line] = lines.get(at + 1) ?? ["left"];
      const hasRun = line?.code && state !== "left" && state !== "skipped";
      const message = line?.message ?? (whyLeft || "it was not run");
      return { values, state, message, result: hasRun ? new Result(line, options) : undefined };
    });
  }

  protected abstract runOne(call: Call): Promise<Line>;
  protected abstract runRows(call: Call, rows: Texts[], pace: Pace): Promise<Ran>;
}

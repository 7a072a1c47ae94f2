import type { Schema } from "../api";

type RowState = Schema<"RowState">;

/** Each has its word, and the style of a run's status. */
export const STATES: Record<RowState, [string, string]> = {
  queued: ["queued", "queued"],
  running: ["running", "running"],
  done: ["done", "done"],
  saved: ["saved, you say", "done"],
  skipped: ["done elsewhere", "soft"],
  rehearsed: ["rehearsed", "running"],
  "in-doubt": ["perhaps saved", "stopped"],
  "not-done": ["not done", "failed"],
  left: ["not begun", "soft"],
};

export function RowStatus({ state }: { state: RowState }) {
  const [word, style] = STATES[state];
  return <span class={`state ${style}`}>{word}</span>;
}

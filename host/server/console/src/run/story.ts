// A run's events, gathered into what its view shows.
import { useRef } from "preact/hooks";
import { api, body } from "../api";
import { useResource } from "../hooks";

const RECORDS_SHOWN = 200;
const STEPS_SHOWN = 2000;
const LINES_PER_STEP = 50;
/** With more in one answer, there may be further ones. */
const MANY_EVENTS = 50;

type Line = { style?: string; text: string };
export type Step = { number: number; lines: Line[]; screenshot?: string };
export type Story = { steps: Step[]; records: Record<string, unknown>[]; recordCount: number; hasEnded: boolean };

/** The OpenAPI document has an event's data only as text. */
type Told = { step: number } & (
  | { name: "page"; url: string }
  | { name: "log"; plugin: string; text: string }
  | { name: "proposal"; action: string; reason?: string }
  | { name: "verdict"; policy: string; verdict: string; monitor: boolean; about?: string }
  | { name: "approval"; approved: boolean; timed_out?: boolean }
  | { name: "effect"; notes: string[]; failure?: { message: string } }
  | { name: "record"; record: Record<string, unknown> }
  | { name: "screenshot"; file: string }
  | { name: "withheld" | "end" }
);

const soft = (text: string): Line => ({ style: "soft", text });

function linesFor(told: Told): Line[] {
  switch (told.name) {
    case "page":
      return [soft(told.url)];
    case "log":
      return [{ text: `[${told.plugin}] ${told.text}` }];
    case "proposal":
      return [{ text: `→ ${told.action}${told.reason ? `: ${told.reason}` : ""}` }];
    case "verdict": {
      const text = `${told.about ? `on ${told.about}, ` : ""}${told.policy} ${told.monitor ? "would say" : "says"} ${told.verdict}`;
      return told.verdict === "allow" ? [] : [{ style: "stopped", text }];
    }
    case "approval":
      return [soft(told.approved ? "approved" : told.timed_out ? "timed out, with no answer" : "denied")];
    case "withheld":
      return [soft("a policy withholds this line")];
    case "effect":
      return [...(told.failure ? [{ style: "failed", text: told.failure.message }] : []), ...told.notes.map(soft)];
    default:
      return [];
  }
}

function takeIn(story: Story, told: Told) {
  story.hasEnded = told.name === "end";
  if (story.hasEnded) return;
  if (told.name === "record" && ++story.recordCount <= RECORDS_SHOWN) story.records.push(told.record);
  if (story.steps.at(-1)?.number !== told.step) story.steps.push({ number: told.step, lines: [] });
  if (story.steps.length > STEPS_SHOWN) story.steps.shift();
  const step = story.steps[story.steps.length - 1];
  if (told.name === "screenshot") step.screenshot = told.file;
  step.lines = [...step.lines, ...linesFor(told)].slice(-LINES_PER_STEP);
}

function eventsIn(text: string) {
  const fieldsOf = (block: string): Record<string, string> =>
    Object.fromEntries(block.split("\n").map((line) => line.split(/: ?(.*)/s, 2)));
  return text
    .split("\n\n")
    .map(fieldsOf)
    .filter((fields) => fields.event);
}

/** Each reading asks only for the events after the last. */
export function useStory(id: string) {
  const story = useRef<Story>({ steps: [], records: [], recordCount: 0, hasEnded: false }).current;
  const lastId = useRef(0);
  const catchUp = async (signal: AbortSignal): Promise<Story> => {
    const params = { path: { id }, query: { follow: false }, header: { "Last-Event-ID": lastId.current } };
    const events = eventsIn((await body(api.GET("/v1/runs/{id}/events", { params, signal, parseAs: "text" }))) ?? "");
    for (const event of events) {
      takeIn(story, { ...JSON.parse(event.data), name: event.event });
      lastId.current = Number(event.id);
    }
    return events.length > MANY_EVENTS && !story.hasEnded ? catchUp(signal) : story;
  };
  return useResource(catchUp, [], { isFinal: ({ hasEnded }) => hasEnded });
}

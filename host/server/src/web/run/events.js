// A run's events, gathered into what its view shows.
import { request } from "../api.js";
import { impatient, LIVE_MS, useRepeated } from "../hooks.js";
import { useRef, useState } from "../vendor/preact.js";

const RECORDS_SHOWN = 200;
const STEPS_SHOWN = 200;
const LINES_PER_STEP = 50;
/** With more in one answer, the view is behind, and asks again at once. */
const MANY_EVENTS = 50;

/** @typedef {{number: number, lines: string[][], screenshot?: string}} Step */
/** @typedef {{steps: Step[], records: any[], recordCount: number, lastId: string, hasEnded: boolean}} Story */

/**
 * The lines that an event adds to its step, each a style and a text.
 * @param {string} name
 * @param {any} data
 * @returns {string[][]}
 */
function linesFor(name, data) {
  if (name === "page") return [["soft", data.url]];
  if (name === "log") return [["", `[${data.plugin}] ${data.text}`]];
  if (name === "proposal") return [["", `→ ${data.action}${data.reason ? `: ${data.reason}` : ""}`]];
  if (name === "verdict" && data.verdict !== "allow") {
    const about = data.about ? `on ${data.about}, ` : "";
    return [["stopped", `${about}${data.policy} ${data.monitor ? "would say" : "says"} ${data.verdict}`]];
  }
  if (name === "approval") return [["soft", data.approved ? "approved" : "not approved"]];
  if (name === "withheld") return [["soft", "a policy withholds this line"]];
  if (name !== "effect") return [];
  const notes = data.notes.map((/** @type {string} */ note) => ["soft", note]);
  return data.failure ? [["failed", data.failure.message], ...notes] : notes;
}

/**
 * @param {Story} story
 * @param {Record<string, string>} event
 */
function takeIn(story, { id, event: name, data: json }) {
  story.lastId = id;
  story.hasEnded = name === "end";
  if (story.hasEnded) return;
  const data = JSON.parse(json);
  if (name === "record" && ++story.recordCount <= RECORDS_SHOWN) story.records.push(data.record);
  if (story.steps.at(-1)?.number !== data.step) story.steps.push({ number: data.step, lines: [] });
  if (story.steps.length > STEPS_SHOWN) story.steps.shift();
  const step = story.steps[story.steps.length - 1];
  if (name === "screenshot") step.screenshot = data.file;
  step.lines = [...step.lines, ...linesFor(name, data)].slice(-LINES_PER_STEP);
}

/** @param {string} id */
export function useStory(id) {
  const empty = { steps: [], records: [], recordCount: 0, lastId: "0", hasEnded: false };
  const story = useRef(/** @type {Story} */ (empty)).current;
  const [, setLastShown] = useState("");
  const error = useRepeated(
    async (signal) => {
      const options = { signal: impatient(signal), headers: { "last-event-id": story.lastId } };
      const text = await (await request(`runs/${id}/events?follow=false`, options)).text();
      const fieldsOf = (/** @type {string} */ block) =>
        Object.fromEntries(block.split("\n").map((line) => line.split(/: ?(.*)/s, 2)));
      const events = text
        .split("\n\n")
        .map(fieldsOf)
        .filter((fields) => fields.event);
      for (const event of events) takeIn(story, event);
      setLastShown(story.lastId);
      if (story.hasEnded) return undefined;
      return events.length > MANY_EVENTS ? 0 : LIVE_MS / 2;
    },
    [id],
  );
  return { data: story, error };
}

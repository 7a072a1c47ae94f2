// A JSON document that outlasts a call. A goal's is the operator's recipe file, which is saved only when the run ends
// as done. A policy's holds up to 64 KiB, and lasts for the run.

import { attempt, host } from "./host.js";

/** False for a goal that was given no recipe file. */
export function isAvailable() {
  return host.memory.available();
}

/**
 * What was last written, or else the fallback.
 * @template T
 * @param {T} fallback
 * @returns {T}
 */
export function read(fallback) {
  const written = host.memory.read();
  return written === undefined ? fallback : JSON.parse(written);
}

/**
 * Replaces the document.
 * @param {unknown} content
 */
export function write(content) {
  attempt(() => host.memory.write(JSON.stringify(content ?? null, null, 2)));
}

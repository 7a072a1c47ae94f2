// A JSON document of up to 64 KiB that a policy shares with itself in every run of a job: all rows of a batch, or all
// calls to one MCP server. No other run reads it between a check of an outflow and the `observe` that says whether it
// was sent. It takes `jobMemory: true` in the policy.

import { attempt, host, toJson } from "./host.js";

/**
 * What was last written, or else the fallback.
 * @template T
 * @param {T} fallback
 * @returns {T}
 */
export function read(fallback) {
  const written = attempt(() => host.jobMemory.read());
  return written === undefined ? fallback : JSON.parse(written);
}

/**
 * Replaces the document.
 * @param {unknown} content
 */
export function write(content) {
  attempt(() => host.jobMemory.write(toJson(content)));
}

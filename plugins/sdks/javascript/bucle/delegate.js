// Hands steps to one of the goals in `delegates`. It runs under the same policies and budget, and can do only what your
// manifest declares.

import { Action } from "./action.js";
import { attempt, host, toJson } from "./host.js";

/**
 * Starts that goal with these settings, in place of any earlier one.
 * @param {string} goal
 * @param {Record<string, unknown>} settings
 */
export function begin(goal, settings) {
  attempt(() => host.delegation.begin(goal, toJson(settings)));
}

/** What it proposes for this step. Return that, unless its kind is `done` and you want to go on. */
export function step() {
  return new Action(attempt(() => host.delegation.step()));
}

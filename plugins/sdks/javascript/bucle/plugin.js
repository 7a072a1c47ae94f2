// The two kinds of plugin. The name, version and description are those in package.json.

/** @typedef {import("./action.js").Action} Action */
/** @typedef {import("./page.js").Page} Page */
/** @typedef {import("./schemas.js").Schema} Schema */
/** @typedef {import("./verdict.js").Verdict} Verdict */
/** @typedef {Record<string, import("./schemas.js").Json>} Settings */

/**
 * @typedef {object} Plugin
 * @property {Schema} [settings] Names with their schemas, each required unless it has a `default`; or a whole schema.
 * @property {boolean} [needsModel] Makes a run without a model fail before any page opens.
 * @property {boolean} [asksModel] Lets it ask the model. A plugin that needs one may do so anyway.
 * @property {(settings: Settings) => void} [configure] Is called first. An error refuses the settings.
 */

/**
 * @typedef {object} Pursuing
 * @property {number} [maxSteps] Lowers the default step limit. Only the operator can raise it.
 * @property {boolean} [uploads] Lets it upload the files that a run is given.
 * @property {boolean} [downloads] Has its downloads kept.
 * @property {string[]} [origins] Those that it needs besides the start page's, or `*` for all that a run is granted.
 * @property {string[]} [delegates] The goals that it may hand steps to: bundled names, or references with a digest.
 * @property {string[]} [secrets] The names of the secrets that it cannot do without.
 * @property {Schema} [output] Describes its result, for `bucle plugin inspect`.
 * @property {(page: Page, settings: Settings) => Action} step Looks at the page and proposes an action.
 */

/**
 * @typedef {object} Fate
 * @property {string} kind `sent`, `approved` or `refused`, and for one of the job's writes later `ended`.
 * @property {ReturnType<typeof import("./write.js").receiptOf>} [receipt] For `ended`.
 */

/**
 * @typedef {object} Judging
 * @property {string[]} [actions] The kinds of action that it understands, or `*`. The host denies all others.
 * @property {boolean} [ignoresOtherActions] Lets other kinds pass unasked, instead of having them denied.
 * @property {("request" | "download" | "record" | "prompt" | "log" | "memory")[]} [outflows] The kinds that it judges.
 * @property {boolean} [jobMemory] Gives it a memory that all runs of a job share.
 * @property {(page: Page, action: Action, settings: Settings) => Verdict} [check] An error denies the action.
 * @property {(outflow: import("./outflow.js").Outflow, settings: Settings) => Verdict} [checkOutflow]
 * @property {(outflow: import("./outflow.js").Outflow, fate: Fate, settings: Settings) => void} [observe] Is told what
 * came of each outflow. After an error, the policy denies everything.
 */

/**
 * Pursues something, one action at a time. The module lives for the whole run, so it can keep state.
 * @param {Plugin & Pursuing} definition
 */
export function goal(definition) {
  return { ...definition, kind: "goal" };
}

/**
 * Judges a goal's actions, and what leaves a run. Each check gets a fresh module; `memory` lasts.
 * @param {Plugin & Judging} definition
 */
export function policy(definition) {
  return { ...definition, kind: "policy" };
}

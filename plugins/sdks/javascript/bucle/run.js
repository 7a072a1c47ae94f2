// The run so far, and what it was given.

import { attempt, host, toJson } from "./host.js";
import { receiptOf } from "./write.js";

/**
 * An earlier step: what was proposed, and what came of it.
 * @typedef {object} Attempt
 * @property {string} kind
 * @property {string} summary
 * @property {string} url
 * @property {{code: string, message: string} | undefined} failure
 * @property {boolean} changedPage
 * @property {string[]} notes
 * @property {{kind: string, subject: string, message: string}[]} facts the same notes as data; the WIT lists the kinds
 */

/** @type {Attempt[]} */
const known = [];

/**
 * The last `count` steps, oldest first.
 * @param {number} count
 * @returns {Attempt[]}
 */
export function latest(count) {
  return host.run.latest(count).map((step) => ({
    kind: step.kind(),
    summary: step.summary(),
    url: step.url(),
    failure: step.failure(),
    changedPage: step.changedPage(),
    notes: step.notes(),
    facts: step.facts(),
  }));
}

/** Earlier steps, oldest first. A goal fetches each from the host once. */
export function history() {
  known.push(...latest(host.run.attemptCount() - known.length));
  return [...known];
}

/** The step before this one. */
export function lastAttempt() {
  return latest(1).at(0);
}

/** The job's writes as they stand in this step, oldest first. */
export function writes() {
  return host.run.writes().map(receiptOf);
}

/**
 * Writes a line to the run's log, as `console.log` does too.
 * @param {unknown} message
 */
export function log(message) {
  host.run.log(String(message));
}

/**
 * Hands over a record, which is kept however the run ends. A policy may refuse it. For goals only.
 * @param {object} record
 */
export function emit(record) {
  attempt(() => host.records.emit(toJson(record)));
}

/**
 * The text of a downloaded PDF, spreadsheet or text file. For goals only.
 * @param {string} name
 */
export function readDownload(name) {
  return attempt(() => host.downloads.read(name));
}

/** The values that the operator filled in for `{{name}}`. For goals only. */
export function parameters() {
  return Object.fromEntries(host.parameters.all());
}

/** For a run that stands for a group of rows, the parameters of each; otherwise one object. For goals only. */
export function rows() {
  return host.parameters.rows().map((row) => Object.fromEntries(row));
}

/** Whether a blank value is to empty its field, and not to leave it. For goals only. */
export function clearsBlanks() {
  return host.parameters.clearsBlanks();
}

/** The page that the run began on, before any redirect. For goals only. */
export function startUrl() {
  return host.inputs.startUrl();
}

/** How many steps may follow this one. */
export function stepsLeft() {
  return host.run.stepsLeft();
}

/** The date where the host runs, as in `2030-12-31`. */
export function today() {
  return host.run.today();
}

/** The browser's locale, as in `de-DE`, if the operator has chosen one. For goals only. */
export function locale() {
  return host.inputs.locale();
}

/** Whether the operator has set up a model, and for a policy, lets it ask. */
export function hasModel() {
  return host.model.available();
}

/** The model's name, as the operator gave it. */
export function modelName() {
  return host.model.name();
}

/** The names that `fillSecret` takes. For goals only. */
export function secretNames() {
  return host.inputs.secretNames();
}

/** The names that `upload` takes. For goals only. */
export function fileNames() {
  return host.inputs.fileNames();
}

/** Whether the browser is visible, and a person can be asked. For goals only. */
export function canHandOver() {
  return host.inputs.canHandOver();
}

/** The files that the run has downloaded, oldest first. For goals only. */
export function downloadNames() {
  return host.downloads.names();
}

/** The origins that the goal could have read so far. For policies only. */
export function originsRead() {
  return host.oversight.originsRead();
}

/** The goal's `instruction` setting. For policies only. */
export function instruction() {
  return host.oversight.instruction();
}

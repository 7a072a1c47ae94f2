// The host's interfaces. They exist only inside Bucle, and some only for one kind of plugin.

/** Why something cannot be done. Unless it is caught, it fails a goal's run, or denies what a policy judges. */
export class PluginError extends Error {}

/**
 * @typedef {object} Interfaces
 * @property {typeof import("bucle:plugin/browser@1.2.0")} browser
 * @property {typeof import("bucle:plugin/delegation@1.2.0")} delegation
 * @property {typeof import("bucle:plugin/downloads@1.2.0")} downloads
 * @property {typeof import("bucle:plugin/inputs@1.2.0")} inputs
 * @property {typeof import("bucle:plugin/job-memory@1.2.0")} jobMemory
 * @property {typeof import("bucle:plugin/memory@1.2.0")} memory
 * @property {typeof import("bucle:plugin/model@1.2.0")} model
 * @property {typeof import("bucle:plugin/oversight@1.2.0")} oversight
 * @property {typeof import("bucle:plugin/parameters@1.2.0")} parameters
 * @property {typeof import("bucle:plugin/records@1.2.0")} records
 * @property {typeof import("bucle:plugin/run@1.2.0")} run
 * @property {typeof import("bucle:plugin/verdicts@1.2.0")} verdicts
 */

/**
 * Filled in by the build.
 * @type {Record<string, unknown>}
 */
export const offered = {};

export const host = /** @type {Interfaces} */ (
  /** @type {unknown} */ (
    new Proxy(offered, {
      get(known, /** @type {string} */ name) {
        if (name in known) return known[name];
        throw new PluginError(`${name} is not offered to this kind of plugin, nor outside Bucle`);
      },
    })
  )
);

/**
 * Calls a function that the host may refuse.
 * @template T
 * @param {() => T} call
 */
export function attempt(call) {
  try {
    return call();
  } catch (error) {
    // The bindings throw an error whose payload is a text or a failure.
    const refusal = Object(error).payload;
    throw refusal === undefined ? error : new PluginError(refusal.message ?? refusal);
  }
}

/** @param {unknown} value */
export function toJson(value) {
  return JSON.stringify(value ?? null);
}

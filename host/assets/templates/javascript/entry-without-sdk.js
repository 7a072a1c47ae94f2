// The entry point of a project that uses the WIT directly. Its bindings would turn a thrown `Error` into a bare crash.

// @ts-expect-error The project has this file.
import * as plugin from "./plugin.js";

/** @param {Record<string, (...given: unknown[]) => unknown> | undefined} exported */
function withMessages(exported) {
  const guarded = Object.create(exported ?? null);
  for (const name of ["configure", "step", "check", "checkOutflow"]) {
    guarded[name] = (/** @type {unknown[]} */ ...given) => {
      try {
        return exported?.[name](...given);
      } catch (error) {
        throw error instanceof Error && !("payload" in error) ? String(error) : error;
      }
    };
  }
  return guarded;
}

const all = { ...plugin };
export const lifecycle = withMessages(all.lifecycle);
export const goal = withMessages(all.goal);
export const policy = withMessages(all.policy);
export const outflowPolicy = withMessages(all.outflowPolicy);

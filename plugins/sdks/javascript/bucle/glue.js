// Connects a plugin to the WIT. `bucle plugin build` uses this; a plugin does not.

import { Action } from "./action.js";
import { UnusableReplies } from "./chat.js";
import { offered, PluginError } from "./host.js";
import { Outflow } from "./outflow.js";
import { Page } from "./page.js";
import { faultIn, objectSchema } from "./schemas.js";
import { Verdict } from "./verdict.js";
import { receiptOf } from "./write.js";

/** @typedef {import("./schemas.js").Json} Json */

/**
 * The host gets a thrown text as the call's error, and anything else as a crash.
 * @template T
 * @param {() => T} call
 */
function guarded(call) {
  try {
    return call();
  } catch (error) {
    if (error instanceof PluginError) throw error.message;
    const thrower = error instanceof Error && error.stack?.match(/^([^@\n]+)@/)?.[1];
    throw thrower ? `${error} (in ${thrower})` : String(error);
  }
}

/**
 * @param {unknown} result
 * @param {typeof Action | typeof Verdict} wanted
 */
function handleOf(result, wanted) {
  if (result instanceof wanted) return result.handle;
  const given = result instanceof Promise ? "a promise, as an async function does," : typeof result;
  throw new PluginError(`it returned ${given} in place of ${wanted.name}`);
}

/**
 * Runs during the build, so that a mistake in the manifest shows there.
 * @param {Json} plugin
 * @param {string} kind
 * @param {Record<string, string>} about
 * @param {Record<string, unknown>} interfaces
 */
export function connect(plugin, kind, about, interfaces) {
  if (plugin?.kind !== kind)
    throw new Error(`package.json says ${kind}, so plugin.js must export default ${kind}({…})`);
  Object.assign(offered, interfaces);
  const schema = objectSchema(plugin.settings ?? {});
  const manifest = JSON.stringify({
    ...about,
    settings: schema,
    needs_model: plugin.needsModel,
    asks_model: plugin.asksModel,
    uploads: plugin.uploads,
    downloads: plugin.downloads,
    origins: plugin.origins,
    delegates: plugin.delegates,
    job_memory: plugin.jobMemory,
    max_steps: plugin.maxSteps,
    secrets: plugin.secrets,
    output: plugin.output && objectSchema(plugin.output),
    actions: plugin.actions,
    ignores_other_actions: plugin.ignoresOtherActions,
    outflows: plugin.outflows,
    observes: Boolean(plugin.observe),
  });
  let settings = {};

  /** @param {string} given */
  function configure(given) {
    settings = JSON.parse(given);
    const fault = faultIn(settings, schema, "settings");
    if (fault) throw new PluginError(fault);
    plugin.configure?.(settings);
  }

  /** @param {Json} page */
  function propose(page) {
    try {
      return plugin.step(new Page(page), settings);
    } catch (error) {
      if (error instanceof UnusableReplies) return Action.giveUp(error.message);
      throw error;
    }
  }

  /**
   * @param {Json} outflow
   * @param {Json} fate
   */
  function observe(outflow, fate) {
    const receipt = fate.receipt();
    plugin.observe(new Outflow(outflow), { kind: fate.kind(), receipt: receipt && receiptOf(receipt) }, settings);
  }

  /** @type {Record<string, Record<string, (...given: Json[]) => unknown>>} */
  const exported = {
    lifecycle: { describe: () => manifest, configure: (given) => guarded(() => configure(given)) },
    goal: { step: (page) => guarded(() => handleOf(propose(page), Action)) },
    policy: {
      check: (page, action) =>
        guarded(() => handleOf(plugin.check(new Page(page), new Action(action), settings), Verdict)),
    },
    outflowPolicy: {
      checkOutflow: (outflow) => guarded(() => handleOf(plugin.checkOutflow(new Outflow(outflow), settings), Verdict)),
    },
    outflowObserver: { observe: (outflow, fate) => guarded(() => observe(outflow, fate)) },
  };
  return exported;
}

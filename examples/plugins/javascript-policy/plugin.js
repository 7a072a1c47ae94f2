// A policy that keeps a goal away from elements with a word in their name.
import { Verdict } from "bucle:plugin/verdicts@1.1.0";
import { mentions } from "./logic.js";

const manifest = {
  name: "example-plugin",
  version: "0.1.0",
  description: "Refuses elements with a word in their name",
  settings: {
    type: "object",
    properties: { word: { type: "string", default: "delete", description: "The word to avoid." } },
  },
  // The host denies every kind of action that is not listed here.
  actions: ["click", "type", "select", "scroll", "back", "wait", "skip", "done", "give-up"],
};

const settings = { word: "delete" };

export const lifecycle = {
  describe: () => JSON.stringify(manifest),
  /** @param {string} given */
  configure(given) {
    Object.assign(settings, JSON.parse(given));
  },
};

export const policy = {
  /**
   * @param {import("bucle:plugin/browser@1.1.0").Page} _page
   * @param {import("bucle:plugin/browser@1.1.0").Action} action
   */
  check(_page, action) {
    const name = action.target()?.name() ?? "";
    return mentions(name, settings.word) ? Verdict.deny(`"${name}" is off limits`) : Verdict.allow();
  },
};

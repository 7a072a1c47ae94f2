// A goal that reports a page's title and first line.
import { Action } from "bucle:plugin/browser@1.1.0";
import { firstLine } from "./logic.js";

const manifest = {
  name: "example-plugin",
  version: "0.1.0",
  description: "Reports a page's title and first line",
  settings: {
    type: "object",
    properties: { follow: { type: "string", description: "A link to follow before reporting." } },
  },
};

/** @type {{follow?: string}} */
let settings = {};

export const lifecycle = {
  describe: () => JSON.stringify(manifest),
  /** @param {string} given */
  configure(given) {
    settings = JSON.parse(given);
  },
};

export const goal = {
  /** @param {import("bucle:plugin/browser@1.1.0").Page} page */
  step(page) {
    const link = settings.follow;
    if (link) {
      settings.follow = undefined;
      const found = page.find(link, "click");
      // A thrown string becomes the step's error.
      if (found.length !== 1) throw `${found.length} elements are called "${link}"`;
      return Action.click(found[0]);
    }
    return Action.done(JSON.stringify({ title: page.title(), first_line: firstLine(page.text()) }));
  },
};

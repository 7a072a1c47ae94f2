// Asks the model. The host holds the key, the pixels and the budget.

import { attempt, host, PluginError } from "./host.js";
import { lastObject } from "./replies.js";
import { faultIn, objectSchema, strict } from "./schemas.js";

/** @typedef {import("./schemas.js").Json} Json */

/** The step's asks are used up. Unless it is caught, the goal gives up. */
export class UnusableReplies extends PluginError {}

/** A question to the model. A policy needs the operator's leave to ask one. */
export class Chat {
  /**
   * @param {string} instructions
   * @param {{temperature?: number, maxReplyTokens?: number}} options
   */
  constructor(instructions, { temperature = 0, maxReplyTokens = 2000 } = {}) {
    this.handle = new host.model.Chat();
    this.handle.addInstructions(instructions);
    this.handle.setTemperature(temperature);
    this.handle.setMaxReplyTokens(maxReplyTokens);
  }

  /**
   * Adds text.
   * @param {string} text
   */
  text(text) {
    this.handle.addText(text);
    return this;
  }

  /**
   * Adds a picture, and tells the model if the height limit cut it.
   * @param {import("./page.js").Screenshot} image
   */
  screenshot(image) {
    if (image.handle.isCut()) {
      this.text(`The screenshot is cut after ${image.area().height} px; the page goes on below it.`);
    }
    this.handle.addScreenshot(image.handle);
    return this;
  }

  /** Asks once, for free text. */
  askText() {
    return attempt(() => this.handle.ask()).text();
  }

  /**
   * Asks for an object until `convert` can make something of it. The model is told of a `PluginError` that `convert`
   * throws, and is asked again.
   * @template [T=Json]
   * @param {import("./schemas.js").Schema} shape The reply's keys with their schemas, or a whole schema.
   * @param {(reply: Json) => T} convert
   * @returns {T}
   */
  ask(shape, convert = (reply) => reply) {
    const schema = objectSchema(shape);
    this.handle.setSchema(JSON.stringify(strict(schema)));
    let fault = "this step has no asks left";
    while (host.model.asksLeft() > 0) {
      const reply = attempt(() => this.handle.ask());
      try {
        if (reply.truncated()) throw new PluginError("the reply was cut off; keep it shorter");
        const value = lastObject(reply.text());
        const misfit = faultIn(value, schema, "the reply");
        if (misfit) throw new PluginError(misfit);
        return convert(value);
      } catch (error) {
        if (!(error instanceof PluginError)) throw error;
        fault = error.message;
      }
      this.handle.reject(`That reply cannot be used: ${fault}. Answer again, with one JSON object.`);
    }
    throw new UnusableReplies(`the model gave no usable reply: ${fault}`);
  }
}

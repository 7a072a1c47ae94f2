// Reads replies as models really write them.

import { PluginError } from "./host.js";

const OPENING = /\{\s*["}]/;
const STRINGS_AND_BRACES = /"(?:[^"\\]|\\.)*"|[{}]/g;

/**
 * The length of the object that a text begins with.
 * @param {string} text
 */
function objectLength(text) {
  let depth = 0;
  for (const token of text.matchAll(STRINGS_AND_BRACES)) {
    if (token[0] === "{") depth += 1;
    if (token[0] === "}") depth -= 1;
    if (depth === 0) return token.index + 1;
  }
  return text.length;
}

/**
 * Looks past fences, prose and thinking blocks. A model that corrects itself means its last object.
 * @param {string} reply
 */
export function lastObject(reply) {
  try {
    // A tag inside a string of a plain reply is no thinking.
    if (reply.trimStart().startsWith("{")) return JSON.parse(reply);
  } catch {
    // There is more to the reply than one object.
  }
  // Some chat templates put the opening tag in the prompt, so the closing one may stand alone.
  const afterThinking = reply.split(/<\/(?:think|thinking|thought|reasoning)>/i).at(-1) ?? "";
  let text = afterThinking.split(/<(?:think|thinking|thought|reasoning)>/i)[0];
  let found;
  while (OPENING.test(text)) {
    text = text.slice(text.search(OPENING));
    const length = objectLength(text);
    try {
      found = JSON.parse(text.slice(0, length));
    } catch (error) {
      // An object inside a broken one must not pass for the answer.
      throw new PluginError(`its JSON is malformed: ${Object(error).message}`);
    }
    text = text.slice(length);
  }
  if (found === undefined) throw new PluginError("it holds no JSON object");
  return found;
}

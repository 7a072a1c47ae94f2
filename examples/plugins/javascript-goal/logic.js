// What needs no host, and so can be tested without one.

/** @param {string} text */
export function firstLine(text) {
  return text.trim().split("\n")[0].trim();
}

// What needs no host, and so can be tested without one.

/**
 * @param {string} name
 * @param {string} word
 */
export function mentions(name, word) {
  return name.toLowerCase().includes(word.toLowerCase());
}

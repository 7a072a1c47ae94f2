/**
 * Adds entries to local storage, and returns all that it holds.
 * @param {{name: string, value: string}[]} added
 */
function swapStorage(added) {
  for (const { name, value } of added) localStorage.setItem(name, value);
  return Object.entries(localStorage).map(([name, value]) => ({ name, value }));
}

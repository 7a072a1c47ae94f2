// Where a person would see an element on the screen. `wanted` is a selector, and after a bar the element's whole text.
// biome-ignore lint/correctness/noUnusedVariables: the tests and benchmarks append a call
function locate(wanted) {
  const [selector, text] = wanted.split("|");
  function search(root, x, y) {
    for (const element of root.querySelectorAll("*")) {
      const isIt = element.matches(selector) && (!text || (element.textContent || element.value || "").trim() === text);
      if (isIt && element.checkVisibility({ visibilityProperty: true }) && element.getClientRects().length > 0) {
        element.scrollIntoViewIfNeeded();
        const box = element.getClientRects()[0];
        return [x + box.x + box.width / 2, y + box.y + box.height / 2].map(Math.round);
      }
      const inner = element.shadowRoot ?? element.contentDocument;
      if (element.contentDocument?.querySelector(selector)) element.scrollIntoViewIfNeeded();
      const offset = element.contentDocument ? element.getBoundingClientRect() : { x: 0, y: 0 };
      const found = inner && search(inner, x + offset.x, y + offset.y);
      if (found) return found;
    }
    return null;
  }
  const edge = (outerWidth - innerWidth) / 2;
  const isReady = document.readyState === "complete";
  return isReady ? search(document, screenX + edge, screenY + outerHeight - innerHeight - edge) : null;
}

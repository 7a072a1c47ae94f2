// Tells the host when a document changes, so that it can wait for quiet without asking.
(() => {
  /** What has changed without a pause for this long is a ticker or an animation, and is not waited for. */
  const TICKER_MS = 400;
  const PAUSE_MS = 200;
  const REPORT_EVERY_MS = 10;

  /** @type {WeakMap<EventTarget, {since: number, last: number}>} */
  const streaks = new WeakMap();
  let reportedAt = -Infinity;

  /** @param {string} note For the run's history; empty for a mere change. */
  function report(note) {
    /** @type {{bucleActivity?: (payload: string) => void}} */ (globalThis).bucleActivity?.(note);
  }

  /** @param {EventTarget[]} targets */
  function changed(targets) {
    const now = performance.now();
    let matters = false;
    for (const target of targets) {
      const streak = streaks.get(target);
      const since = streak && now - streak.last < PAUSE_MS ? streak.since : now;
      streaks.set(target, { since, last: now });
      matters ||= now - since < TICKER_MS;
    }
    if (matters && now - reportedAt >= REPORT_EVERY_MS) {
      reportedAt = now;
      report("");
    }
  }

  const observer = new MutationObserver((records) => changed(records.map((record) => record.target)));
  const everything = { subtree: true, childList: true, attributes: true, characterData: true };
  observer.observe(document, everything);
  addEventListener("scroll", (event) => changed(event.target ? [event.target] : []), { capture: true, passive: true });

  // The browser's bubble on a field that stops a form is in no snapshot or screenshot.
  addEventListener("click", (event) => {
    const button = event.target instanceof Element ? event.target.closest("button, input") : null;
    if (!(button instanceof HTMLButtonElement || button instanceof HTMLInputElement) || event.defaultPrevented) return;
    if (button.type !== "submit" || button.formNoValidate || !button.form || button.form.noValidate) return;
    const field = /** @type {HTMLInputElement | null} */ (button.form.querySelector(":invalid:not(fieldset)"));
    if (!field) return;
    const name = (field.labels?.[0]?.textContent || field.ariaLabel || field.placeholder || field.name).trim();
    // Its own message would quote the value.
    const fault = field.validity.valueMissing ? "is required" : "does not accept its value";
    report(`the form was not sent: "${name}" ${fault}`);
  });

  // An observer does not look into shadow roots, so those that input passes through are added.
  for (const type of ["pointerdown", "keydown", "input"]) {
    addEventListener(
      type,
      (event) => {
        for (const node of event.composedPath()) if (node instanceof ShadowRoot) observer.observe(node, everything);
      },
      { capture: true, passive: true },
    );
  }
})();

// Tells the host when a document changes, so that it can wait for quiet without asking.
(() => {
  /** What has changed without a pause for this long is a ticker or an animation, and is not waited for. */
  const TICKER_MS = 400;
  const PAUSE_MS = 200;
  const REPORT_EVERY_MS = 10;

  /** @type {WeakMap<EventTarget, {since: number, last: number}>} */
  const streaks = new WeakMap();
  let reportedAt = -Infinity;

  /**
   * @param {"changed" | "note" | "announced" | "listed" | "invalid"} kind
   * @param {string} [text]
   */
  function report(kind, text = "") {
    /** @type {{bucleActivity?: (payload: string) => void}} */ (globalThis).bucleActivity?.(`${kind}:${text}`);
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
      report("changed");
    }
  }

  const LIVE = "[role=alert], [role=status], [aria-live]:not([aria-live=off]), [class*=toast i], [class*=snackbar i]";
  /** A message may fade in, so it is looked at again after these times. */
  const LOOKS_MS = [0, 150, 500];
  const MAX_ANNOUNCEMENT = 2000;
  const MAX_RECORDS = 200;
  const MAX_PARTS = 50;
  /** @type {WeakMap<Element, string[]>} */
  const announced = new WeakMap();
  /** @type {Set<HTMLElement>} */
  const watched = new Set();
  let typedAt = -Infinity;

  /**
   * Only what a person could have read counts: a region for screen readers alone does not.
   * @param {Element} element
   * @returns {boolean}
   */
  function isSeen(element) {
    const box = element.getBoundingClientRect();
    const isOnPage = box.right > 0 && box.bottom + scrollY > 0 && Math.min(box.width, box.height) > 4;
    const isDrawn = isOnPage && element.checkVisibility({ opacityProperty: true, visibilityProperty: true });
    return isDrawn && !isClippedAway(element, box);
  }

  /**
   * A hit test knows every shape, but misses what takes no pointer, so it is asked only about what has a clip.
   * @param {Element} element
   * @param {DOMRect} box
   */
  function isClippedAway(element, box) {
    for (let outer = /** @type {Element | null} */ (element); outer; outer = outer.parentElement) {
      const { clip, clipPath } = getComputedStyle(outer);
      if (clip === "auto" && clipPath === "none") continue;
      const hits = document.elementsFromPoint(box.x + box.width / 2, box.y + box.height / 2);
      return !hits.some((hit) => element.contains(hit));
    }
    return false;
  }

  /** @param {HTMLElement} element */
  function drawnText(element) {
    // biome-ignore lint/performance/useDomNodeTextContent: hidden parts of a message are in its text content too
    return element.innerText.trim();
  }

  /** @param {HTMLElement} region */
  function seenLines(region) {
    const isThere = (/** @type {Element} */ element) => isSeen(element) || [...element.children].some(isSeen);
    let text = isThere(region) ? drawnText(region) : "";
    if (text.length > MAX_ANNOUNCEMENT) return [];
    for (const part of text ? [...region.querySelectorAll("*")].slice(0, MAX_PARTS) : []) {
      const isUnseen = part instanceof HTMLElement && part.checkVisibility() && !isThere(part);
      if (isUnseen) text = text.replace(drawnText(part), "");
    }
    return text.split("\n").filter((line) => line.trim());
  }

  /** @param {HTMLElement} region */
  function readRegion(region) {
    const lines = seenLines(region);
    const known = announced.get(region) ?? [];
    announced.set(region, lines);
    // When one of several toasts goes, those that stay are no news.
    const isRest = lines.length < known.length && lines.every((line) => known.includes(line));
    const isGrown = known.every((line) => lines.includes(line));
    const news = isRest || isGrown ? lines.filter((line) => !known.includes(line)) : lines;
    if (news.length > 0) report("announced", news.join("\n"));
  }

  /** @param {Element | null | undefined} region */
  function watchRegion(region) {
    if (!(region instanceof HTMLElement) || region === document.body || watched.has(region)) return;
    watched.add(region);
    setTimeout(() => watched.delete(region));
    for (const delay of LOOKS_MS) setTimeout(() => readRegion(region), delay);
  }

  /** @param {Element} added */
  function isSuggestion(added) {
    const ITEM = "[role=option]:not([aria-disabled=true]), li:not([role]), tr";
    const item = added.matches(ITEM) ? added : added.querySelector(ITEM);
    // "Searching…" only says that the suggestions are still to come.
    return item !== null && !/(…|\.\.\.)\s*$/.test(item.textContent);
  }

  /** @param {MutationRecord[]} records */
  function inspect(records) {
    for (const { target, addedNodes } of records.slice(0, MAX_RECORDS)) {
      const added = [...addedNodes].filter((node) => node instanceof Element);
      watchRegion((target instanceof Element ? target : target.parentElement)?.closest(LIVE));
      for (const element of added) watchRegion(element.matches(LIVE) ? element : element.querySelector(LIVE));
      if (performance.now() - typedAt < 2000 && added.some(isSuggestion)) report("listed");
    }
  }

  const observer = new MutationObserver((records) => {
    changed(records.map((record) => record.target));
    inspect(records);
  });
  const everything = { subtree: true, childList: true, attributes: true, characterData: true };
  observer.observe(document, everything);
  addEventListener("scroll", (event) => changed(event.target ? [event.target] : []), { capture: true, passive: true });

  addEventListener("input", () => (typedAt = performance.now()), { capture: true, passive: true });
  addEventListener("beforeprint", () => report("note", "the page opened the print dialog, which cannot be used"));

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
    report("invalid", `the form was not sent: "${name}" ${fault}`);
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

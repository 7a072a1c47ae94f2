// Tells whether a document has changed in a way that the browser's own counts of styling and layout do not show:
// attributes, hidden text, fields' values, panes' positions and animations. It gives out no content.

const LONGEST_FRAME_MS = 200;
const LISTENING = { capture: true, passive: true };

function startWatching() {
  /** Contexts of different processes share their ids, so each document starts from a number of its own. */
  let version = Math.floor(Math.random() * 2 ** 50);
  let fields = "";
  /** @type {Element | undefined} */
  let outermost;
  /** @type {Set<Document | ShadowRoot>} */
  const roots = new Set();
  const observer = new MutationObserver(() => version++);

  const noteScroll = (/** @type {Event} */ event) => event.target !== document && version++;

  /** @param {Document | ShadowRoot} root */
  function watch(root) {
    if (roots.has(root)) return;
    roots.add(root);
    version++;
    observer.observe(root, { subtree: true, childList: true, attributes: true, characterData: true });
    if (root !== document) root.addEventListener("scroll", noteScroll, LISTENING);
  }

  function watchShadowRoots() {
    for (const root of roots) {
      if (!root.isConnected) roots.delete(root);
      for (const { shadowRoot } of root.isConnected ? root.querySelectorAll("*") : []) shadowRoot && watch(shadowRoot);
    }
  }

  /** @param {any} field */
  function stateOf(field) {
    return field.localName === "option" ? field.selected : [field.value, field.checked];
  }

  function currentVersion() {
    const all = [...roots];
    // `document.open` takes the listeners away. Adding one each time would count as a change.
    if (outermost !== document.documentElement) addEventListener("scroll", noteScroll, LISTENING);
    outermost = document.documentElement;
    const now = JSON.stringify(all.map((root) => [...root.querySelectorAll("input, textarea, option")].map(stateOf)));
    const isAnimated = all.some((root) => root.getAnimations().some(({ playState }) => playState === "running"));
    // At another scale, a snapshot measures in other units than a script.
    if (now !== fields || isAnimated || observer.takeRecords().length > 0 || devicePixelRatio !== 1) version++;
    fields = now;
    return version;
  }

  watch(document);
  return { watchShadowRoots, currentVersion };
}

/**
 * @param {boolean} awaitsFrame a pane's scrolling is told only with the next frame
 * @param {boolean} seeksShadowRoots that takes a look at every element
 */
async function stamp(awaitsFrame, seeksShadowRoots) {
  // A sandbox without scripts calls no observer, listener or timer of ours either.
  if (matchMedia("(scripting: none)").matches) return null;
  const world = /** @type {{bucleWatch?: ReturnType<typeof startWatching>}} */ (globalThis);
  // A page can name an element like this property.
  if (!Object.hasOwn(world, "bucleWatch")) Object.defineProperty(world, "bucleWatch", { value: startWatching() });
  const hasFrame = await new Promise((resolve) => {
    if (!awaitsFrame) return resolve(true);
    requestAnimationFrame(() => resolve(true));
    setTimeout(resolve, LONGEST_FRAME_MS, false);
  });
  if (!hasFrame) return null;
  if (seeksShadowRoots) world.bucleWatch?.watchShadowRoots();
  // Whatever styling and layout are due happen now, and so are counted.
  document.documentElement?.getBoundingClientRect();
  return { version: world.bucleWatch?.currentVersion(), url: location.href, scroll: [scrollX, scrollY] };
}

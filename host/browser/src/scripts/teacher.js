// Tells the host what a person does. It runs before the page's scripts and in a world of its own, and only listens.
(() => {
  /** How long a press on an element that the host has not looked up yet waits for that. A navigation would prevent it. */
  const LOOKUP_MS = 30;
  const DRAG_PIXELS = 8;
  const MAX_TEXT = 100_000;
  const MAX_NODES = 2000;
  const PICKED_TYPES = ["date", "time", "datetime-local", "month", "week", "color", "range"];
  const BUTTON_TYPES = ["button", "submit", "reset", "image", "checkbox", "radio", "file"];
  /** With Control, Alt or Meta, these edit text or work the browser. */
  const EDITING_KEYS = /^([acvxzybiulntwrfp+=\-0-9]|Arrow.*|Backspace|Delete|Home|End|Insert|Page.*|Tab|.{3,})$/i;
  const HIGHLIGHT = /active|highlight|selected|focus|hover|cursor/i;

  /** @type {WeakMap<Element, number>} */
  const numbers = new WeakMap();
  /** @type {Map<number, WeakRef<Element>>} */
  const nodes = new Map();
  /** @type {WeakSet<Element>} */
  const lookedUp = new WeakSet();
  /** These stay secret when the page offers to show them. @type {WeakSet<Element>} */
  const passwords = new WeakSet();
  let nodesSeen = 0;
  /** `keyed` is what the keys spelt, before any mask. @type {{field: HTMLElement, keyed: string, sent: string} | null} */
  let typing = null;
  /** @type {{target: Element, x: number, y: number, isOnField: boolean} | null} */
  let press = null;
  /** What was last pressed or clicked, which may have opened a file chooser. @type {Element | null} */
  let opener = null;
  /** The option that the arrow keys have come to. @type {Element | null} */
  let highlighted = null;
  let arrowAt = -Infinity;

  const world = /** @type {{bucleActivity?: (payload: string) => void, bucleNode?: (number: number) => unknown}} */ (
    globalThis
  );
  world.bucleNode = (number) => {
    const node = nodes.get(number)?.deref();
    if (node) lookedUp.add(node);
    return node;
  };

  /** @param {Element} element */
  function numberOf(element) {
    if (element instanceof HTMLInputElement && element.type === "password") passwords.add(element);
    const number = numbers.get(element) ?? ++nodesSeen;
    numbers.set(element, number);
    if (nodes.size >= MAX_NODES) nodes.clear();
    nodes.set(number, new WeakRef(element));
    return number;
  }

  /**
   * @param {string} kind See `Message` in `lesson/input.rs`.
   * @param {Element | null} [element]
   * @param {object} [details]
   */
  function report(kind, element = null, details = {}) {
    world.bucleActivity?.(`person:${JSON.stringify({ kind, node: element && numberOf(element), ...details })}`);
  }

  /**
   * For what may lead to another page.
   * @param {string} kind
   * @param {Element} element
   * @param {object} [details]
   */
  function reportGesture(kind, element, details) {
    endTyping();
    highlighted = null;
    report(kind, element, details);
    const until = performance.now() + (lookedUp.has(element) ? 0 : LOOKUP_MS);
    while (performance.now() < until);
  }

  /** @param {Event} event */
  function targetOf(event) {
    return event.composedPath().find((node) => node instanceof Element) ?? null;
  }

  /** @param {Element} element */
  function textField(element) {
    if (element instanceof HTMLInputElement) {
      return BUTTON_TYPES.includes(element.type) || element.readOnly ? null : element;
    }
    if (element instanceof HTMLTextAreaElement) return element.readOnly ? null : element;
    let editor = element instanceof HTMLElement && element.isContentEditable ? element : null;
    while (editor?.parentElement?.isContentEditable) editor = editor.parentElement;
    return editor;
  }

  /** @param {HTMLElement} field */
  function contentOf(field) {
    if (field instanceof HTMLInputElement || field instanceof HTMLTextAreaElement) return field.value;
    // biome-ignore lint/performance/useDomNodeTextContent: an editor's line breaks are only in its rendered text
    return field.innerText
      .replace(/\n{2,}/g, "\n")
      .replace(/\u00a0/g, " ")
      .replace(/[\u200b\ufeff]/g, "")
      .trim();
  }

  function reportText() {
    if (!typing) return;
    const { field, keyed } = typing;
    const held = contentOf(field);
    const letters = (/** @type {string} */ text) => text.replace(/[^\p{L}\p{N}]/gu, "").toLowerCase();
    numberOf(field);
    const isCode = field instanceof HTMLInputElement && field.autocomplete === "one-time-code";
    const secret = passwords.has(field) ? "password" : isCode ? "code" : null;
    // A mask adds its marks again next time, and a field for tags or code empties itself.
    const isKeyedBetter = keyed !== "" && (held === "" || (!secret && letters(keyed) === letters(held)));
    const text = (isKeyedBetter ? keyed : held).slice(0, MAX_TEXT);
    if (text === typing.sent) return;
    typing.sent = text;
    report("typed", field, { text, secret });
  }

  function endTyping() {
    reportText();
    if (typing) report("left");
    typing = null;
  }

  /**
   * A page can cause a trusted `input` event, but none of the events that come here.
   * @param {Element} target
   */
  function beginTyping(target) {
    const field = textField(target);
    if (field && typing?.field !== field) {
      endTyping();
      typing = { field, keyed: "", sent: contentOf(field) };
    }
    // Editors take the event, and change their content themselves.
    setTimeout(reportText);
    return field && typing;
  }

  /** @param {InputEvent} event @param {Element} target */
  function onBeforeInput(event, target) {
    const current = beginTyping(target);
    if (!current) return;
    const { field, keyed } = current;
    const isAtEnd = field instanceof HTMLInputElement && field.selectionStart === field.value.length;
    if (event.inputType === "insertText") current.keyed += event.data ?? "";
    else current.keyed = event.inputType === "deleteContentBackward" && isAtEnd ? keyed.slice(0, -1) : "";
    // A space or a mark that was put in further up would otherwise move to the end.
    if (!isAtEnd && !/[\p{L}\p{N}]/u.test(event.data ?? "")) current.keyed = "";
  }

  /** @param {Event} _ @param {Element} target */
  function onInput(_, target) {
    if (target instanceof HTMLSelectElement) {
      const labels = [...target.selectedOptions].map((option) => option.label);
      reportGesture(target.multiple ? "listed" : "chose", target, { names: labels });
    } else if (target instanceof HTMLInputElement && target.type === "file") {
      const names = [...(target.files ?? [])].map((file) => file.name);
      reportGesture("uploaded", target.checkVisibility() || !opener ? target : opener, { names });
    } else if (target instanceof HTMLInputElement && PICKED_TYPES.includes(target.type)) {
      if (typing?.field !== target) endTyping();
      typing ??= { field: target, keyed: "", sent: "\n" };
    }
    reportText();
  }

  /**
   * A person who sees only pictures of the page is told the options that the arrow keys can reach.
   * @param {HTMLSelectElement} list
   */
  function reportList(list) {
    if (list.multiple || list.size > 1 || list.disabled || list.matches(":open")) return;
    const offered = [...list.options].filter(
      (it) => !it.matches(":disabled") && getComputedStyle(it).display !== "none",
    );
    report("opened", null, { names: offered.slice(0, MAX_NODES).map((option) => option.label) });
  }

  /** @param {PointerEvent} event @param {Element} target */
  function onPointerDown(event, target) {
    const control = target.closest("label")?.control ?? target;
    const field = textField(control);
    // A press in the field that is being filled only moves the caret.
    if (event.button > 1 || (field && field === typing?.field)) return;
    if (target instanceof HTMLSelectElement) reportList(target);
    const isOnScrollbar = target.clientWidth > 0 && event.offsetX > target.clientWidth + target.clientLeft;
    if (control.closest("select") || (isOnScrollbar && target.scrollHeight > target.clientHeight)) return endTyping();
    press = { target, x: event.screenX, y: event.screenY, isOnField: field !== null };
    opener = target;
    // The middle button opens a link in a new tab, as Control does.
    const keys = [(event.ctrlKey || event.metaKey || event.button === 1) && "Control", event.shiftKey && "Shift"];
    reportGesture("pressed", field ?? target, { text: keys.filter(Boolean).join("+") });
  }

  /** @param {PointerEvent} event */
  function onPointerUp(event) {
    const ended = press;
    if (!ended || ended.isOnField) return;
    const selected = () => getSelection()?.toString().trim().slice(0, MAX_TEXT) ?? "";
    const hasMoved = Math.hypot(event.screenX - ended.x, event.screenY - ended.y) > DRAG_PIXELS;
    const isOnTarget = event.composedPath().includes(ended.target);
    if (hasMoved && selected() && !ended.target.closest("a, button")) report("cancelled");
    else if (hasMoved && !isOnTarget) report("dragged");
    // By then the click has come, and what it opens.
    setTimeout(() => {
      if (press !== ended) return;
      report("released");
      report("selected", null, { text: selected() });
    });
  }

  /** @param {Element} target */
  function activeOption(target) {
    const root = /** @type {Document | ShadowRoot} */ (target.getRootNode());
    const named = root.getElementById(target.getAttribute("aria-activedescendant") ?? "");
    const offersList = target.matches("[role=combobox], [aria-autocomplete], [aria-controls], [aria-owns]");
    const marked = [...(offersList ? root.querySelectorAll("[role=option]") : [])].filter(
      (option) => option.checkVisibility() && /highlight|active|focus/i.test(option.className),
    );
    return [named, marked.length === 1 ? marked[0] : null, highlighted].find((it) => it?.checkVisibility()) ?? null;
  }

  const highlights = new MutationObserver((records) => {
    for (const { target, oldValue, attributeName } of records) {
      if (!(target instanceof Element) || performance.now() - arrowAt > 300 || textField(target)) continue;
      const now = target.getAttribute(attributeName ?? "") ?? "";
      const isNew = (/** @type {string} */ name) => HIGHLIGHT.test(name) && !oldValue?.split(/\s+/).includes(name);
      const isMarked = attributeName === "class" ? now.split(/\s+/).some(isNew) : now === "true" && oldValue !== now;
      if (isMarked && !target.querySelector("input") && target.textContent.trim()) highlighted = target;
    }
    if (highlighted) report("aimed", highlighted);
    if (performance.now() - arrowAt > 300) highlights.disconnect();
  });

  /** @param {KeyboardEvent} event @param {Element} target */
  function onArrow(event, target) {
    arrowAt = performance.now();
    const opensList = target.getAttribute("aria-expanded") === "false" && event.key === "ArrowDown";
    const isInLine =
      target instanceof HTMLInputElement && target.type !== "number" && !PICKED_TYPES.includes(target.type);
    if (opensList && !typing) reportGesture("clicked", target);
    if (!/Up|Down/.test(event.key) || (textField(target) && !isInLine) || target.closest("select")) return;
    // Some lists copy each option into the field as it is passed.
    endTyping();
    const watched = { subtree: true, attributeOldValue: true, attributeFilter: ["class", "aria-selected"] };
    for (const root of [document, target.getRootNode()]) highlights.observe(root, watched);
  }

  /** @param {KeyboardEvent} event @param {Element} target */
  function onKeyDown(event, target) {
    const { key } = event;
    if (event.isComposing || event.repeat || !key) return;
    const field = textField(target);
    const held = [event.ctrlKey && "Control", event.metaKey && "Control", event.altKey && "Alt"].filter(Boolean);
    const isOnPage = target === document.body && !field;
    if (key.startsWith("Arrow")) return held.length > 0 ? undefined : onArrow(event, target);
    if (held.length > 0 && !event.getModifierState("AltGraph")) {
      const isShortcut = key === "Enter" || (!EDITING_KEYS.test(key) && !(event.altKey && field));
      if (isShortcut) reportGesture("keyed", target, { text: [...held, key].join("+") });
      else if (field) beginTyping(field);
    } else if (key === "Enter" || key === "Tab") {
      const option = key === "Enter" || field ? activeOption(target) : null;
      const isInLine = field instanceof HTMLInputElement;
      if (option && (key === "Enter" || highlighted)) reportGesture("clicked", option);
      else if (key === "Tab" ? typing : isInLine) reportGesture("keyed", target, { text: key });
      else if (key === "Enter" && !field && !isOnPage && !target.closest("select")) activate(target, key);
    } else if (key === "Escape" || (isOnPage && /^\S$/.test(key))) {
      reportGesture("keyed", target, { text: key });
    } else if (field) {
      if (key.length === 1 || key === "Backspace" || key === "Delete") beginTyping(field);
    } else if (key === " " && !isOnPage && !target.closest("select, a")) {
      activate(target, key);
    }
  }

  /** @param {Element} control @param {string} key */
  function activate(control, key) {
    // In a box, Enter sends the form.
    if (key === "Enter" && control.matches("[type=checkbox], [type=radio]")) {
      return reportGesture("keyed", control, { text: key });
    }
    opener = control;
    reportGesture("pressed", control);
    addEventListener("keyup", () => setTimeout(() => report("released")), { capture: true, once: true });
  }

  /** @param {MouseEvent} event @param {Element} target */
  function onClick(event, target) {
    const isByArrow = event.detail === 0 && performance.now() - arrowAt < 100;
    if (isByArrow && target.matches("[type=radio]")) reportGesture("clicked", target);
  }

  /** @type {Record<string, (event: any, target: Element) => unknown>} */
  const handlers = {
    pointerover: (_, target) => report("pointed", target),
    focusin: (_, target) => report("aimed", target),
    focusout: (_, target) => target === typing?.field && endTyping(),
    pointerdown: onPointerDown,
    pointerup: onPointerUp,
    dragstart: (_, target) => report(target.closest("[draggable=true]") ? "dragged" : "cancelled"),
    dblclick: () => press?.isOnField || report("doubled"),
    click: onClick,
    keydown: onKeyDown,
    beforeinput: onBeforeInput,
    paste: (_, target) => beginTyping(target),
    cut: (_, target) => beginTyping(target),
    input: onInput,
  };

  /** @param {Event} event */
  function listener(event) {
    const target = targetOf(event);
    // Whoever causes this click, the press that led to it is part of an upload.
    if (event.type === "click" && target?.matches("input[type=file]")) report("cancelled");
    else if (event.isTrusted && target) handlers[event.type]?.(event, target);
  }

  function listen() {
    for (const type of Object.keys(handlers)) addEventListener(type, listener, { capture: true, passive: true });
  }
  listen();
  // An editor that writes its frame anew removes every listener.
  new MutationObserver(listen).observe(document, { childList: true });

  /** @typedef {Event & {userInitiated: boolean, navigationType: string, destination: {index: number, url: string}}} Move */
  const { navigation } = /** @type {{navigation?: EventTarget & {currentEntry: {index: number} | null}}} */ (
    /** @type {unknown} */ (globalThis)
  );
  navigation?.addEventListener("navigate", (event) => {
    const { isTrusted, userInitiated, navigationType, destination } = /** @type {Move} */ (event);
    if (!isTrusted || navigationType !== "traverse" || top !== window) return;
    if (!userInitiated) return report("page-went");
    endTyping();
    const isBack = destination.index === (navigation.currentEntry?.index ?? 0) - 1;
    report(isBack ? "went-back" : "went-to", null, { text: destination.url });
  });
})();

// What the host does to an element by script. It runs in an isolated world, with built-ins of its own.

/** Fields that a person fills through a picker. They take their value whole. */
const PICKED_TYPES = ["date", "time", "datetime-local", "month", "week", "color", "range"];

/** @param {Document | ShadowRoot} root */
function activeElement(root) {
  return root.activeElement;
}

/** @param {Element} element */
function hasFocus(element) {
  const active = /** @type {Document | ShadowRoot} */ (element.getRootNode()).activeElement;
  const isEditor = active instanceof HTMLElement && active.isContentEditable;
  return active === element || (isEditor && active.contains(element));
}

/** @param {HTMLElement} element */
function takeFocus(element) {
  // A frame's body counts as its active element even while the focus is elsewhere.
  if (!hasFocus(element) || !document.hasFocus()) element.focus();
  return hasFocus(element);
}

/** @param {HTMLElement} element */
function dropFocus(element) {
  element.blur();
}

/** @param {Element} element */
function isHovered(element) {
  // On a page with no doctype, a bare `:hover` matches only links.
  return element.matches(":is(:hover)");
}

/**
 * Resolves once a frame has been drawn, so that scroll events have fired and input is routed by the new layout.
 * @returns {Promise<void>}
 */
function nextFrames() {
  return new Promise((resolve) => {
    requestAnimationFrame(() => requestAnimationFrame(() => resolve()));
    setTimeout(resolve, 100);
  });
}

/**
 * Resolves once the page has heard of a scroll. Its observers are called in tasks after the frame.
 * @returns {Promise<void>}
 */
function frameHandled() {
  const { scheduler } = /** @type {any} */ (globalThis);
  return new Promise((resolve) => {
    requestAnimationFrame(() => scheduler.postTask(resolve, { priority: "background" }));
    setTimeout(resolve, 100);
  });
}

/**
 * @param {Element} element
 * @param {ScrollLogicalPosition} block
 */
function bringIntoView(element, block) {
  element.scrollIntoView({ block, inline: "center", behavior: "instant" });
  return nextFrames();
}

/** @param {Element} element */
function announceChange(element) {
  element.dispatchEvent(new Event("input", { bubbles: true, composed: true }));
  element.dispatchEvent(new Event("change", { bubbles: true }));
}

/** @param {HTMLElement} field */
function currentValue(field) {
  // biome-ignore lint/performance/useDomNodeTextContent: an editor's line breaks are only in its rendered text
  return field instanceof HTMLInputElement || field instanceof HTMLTextAreaElement ? field.value : field.innerText;
}

/**
 * Lets an editor catch up before its content is read. Null if the page has replaced the field.
 * @param {HTMLElement} field
 */
async function readBack(field) {
  await new Promise((resolve) => setTimeout(resolve));
  return field.isConnected ? currentValue(field) : null;
}

/**
 * In a row of boxes for one letter each, as for a one-time code: this one and those after it.
 * @param {HTMLElement} field
 */
function boxesFrom(field) {
  const isBox = (/** @type {Element} */ it) => it instanceof HTMLInputElement && (it.maxLength === 1 || it.size === 1);
  for (let row = field.parentElement, depth = 0; row && isBox(field) && depth < 3; row = row.parentElement, depth++) {
    const boxes = [...row.querySelectorAll("input")].filter(isBox);
    if (boxes.length >= 4) return boxes.slice(boxes.indexOf(/** @type {HTMLInputElement} */ (field)));
  }
  return [];
}

/** @param {HTMLElement} field */
function isInBoxes(field) {
  return boxesFrom(field).length > 0;
}

/**
 * @param {HTMLElement} first
 * @param {number} place
 */
async function focusBox(first, place) {
  await nextFrames();
  const box = boxesFrom(first)[place];
  if (!box || !takeFocus(box)) return false;
  box.select();
  return true;
}

/** @param {HTMLElement} first */
async function readBoxes(first) {
  if ((await readBack(first)) === null) return null;
  return boxesFrom(first).reduce((code, box) => code + box.value, "");
}

/** @typedef {{field: HTMLElement, value: string}} Earlier */

/** The state that outlives one call, in Bucle's own world. */
function memory() {
  return /** @type {{bucleEarlier?: Earlier}} */ (globalThis);
}

/** @param {HTMLElement} field */
function rememberValue(field) {
  memory().bucleEarlier = { field, value: currentValue(field) };
}

/**
 * Puts back what the field held before the action.
 * @param {HTMLElement} field
 */
async function restoreField(field) {
  const MAX_UNDONE = 1200;
  const earlier = memory().bucleEarlier;
  if (earlier?.field !== field) return false;
  if (field instanceof HTMLInputElement || field instanceof HTMLTextAreaElement) {
    field.value = earlier.value;
    announceChange(field);
  } else {
    for (let undone = 0; undone < MAX_UNDONE && currentValue(field) !== earlier.value; undone++) {
      if (!document.execCommand("undo")) break;
    }
  }
  return (await readBack(field)) === earlier.value;
}

/**
 * Focuses a field and leaves its caret where it is, or at the end if it has had none. Returns what it holds.
 * @param {HTMLElement} field
 */
function prepareCaret(field) {
  const hadFocus = hasFocus(field);
  const hadCaret = field.contains(getSelection()?.anchorNode ?? null);
  if (!takeFocus(field)) return null;
  if (field instanceof HTMLInputElement || field instanceof HTMLTextAreaElement) {
    if (!hadFocus && field.selectionEnd === 0) field.setSelectionRange(field.value.length, field.value.length);
  } else if (!hadFocus && !hadCaret && field.isContentEditable) {
    getSelection()?.selectAllChildren(field);
    getSelection()?.collapseToEnd();
  }
  rememberValue(field);
  return currentValue(field);
}

/**
 * Returns whether the page took the event.
 * @param {HTMLElement} field
 * @param {"copy" | "paste"} type
 * @param {DataTransfer} clipboardData
 */
function sendClipboardEvent(field, type, clipboardData) {
  return !field.dispatchEvent(
    new ClipboardEvent(type, { clipboardData, bubbles: true, cancelable: true, composed: true }),
  );
}

/**
 * @param {HTMLElement} field
 * @param {string} text
 */
function pasteText(field, text) {
  const data = new DataTransfer();
  data.setData("text/plain", text);
  return sendClipboardEvent(field, "paste", data);
}

/**
 * What a code editor has selected. Some hand it to the event, and some to their field.
 * @param {HTMLElement} field
 */
async function copySelection(field) {
  await nextFrames();
  const data = new DataTransfer();
  sendClipboardEvent(field, "copy", data);
  const inField =
    field instanceof HTMLTextAreaElement ? field.value.slice(field.selectionStart, field.selectionEnd) : "";
  return data.getData("text/plain") || inField || null;
}

/**
 * The text that a code editor shows around its field.
 * @param {HTMLElement} field
 */
async function drawnText(field) {
  const SMALLEST = 10;
  await nextFrames();
  let editor = field.isContentEditable ? field : field.parentElement;
  while (editor && Math.min(editor.offsetWidth, editor.offsetHeight) < SMALLEST) editor = editor.parentElement;
  return (editor ? currentValue(editor) : "").replaceAll("\u00a0", " ").replaceAll("\u200b", "");
}

/**
 * A field that shows a formatted value may hide as it gets the focus, and pass that to a plain one beside it.
 * @param {HTMLElement} field
 */
async function standIn(field) {
  await nextFrames();
  const active = activeElement(/** @type {Document | ShadowRoot} */ (field.getRootNode()));
  return active instanceof HTMLInputElement && active.parentElement === field.parentElement ? active : undefined;
}

/**
 * Focuses a field and selects its content, or sets it outright if it has a picker.
 * @param {HTMLElement} field
 * @param {string} text
 * @param {boolean} isRetry
 * @returns {Promise<"selected" | "empty" | "set" | "boxes" | "malformed" | "read-only" | "unfocused" | "swapped">}
 */
async function prepareField(field, text, isRetry) {
  const type = field instanceof HTMLInputElement ? field.type : "";
  if (type === "number" || PICKED_TYPES.includes(type)) {
    // Tried on a twin, so that a value that does not fit leaves the field as it was.
    const twin = /** @type {HTMLInputElement} */ (field.cloneNode());
    twin.value = text.trim();
    const isSame = type === "range" ? Number(twin.value) === Number(text) : twin.value !== "" || text.trim() === "";
    if (!isSame || (type === "color" && twin.value !== text.trim().toLowerCase())) return "malformed";
  }
  if (!isRetry) rememberValue(field);
  if (text.length > 1 && boxesFrom(field).length >= text.length) return "boxes";
  const wasShown = field.checkVisibility();
  const isFocused = takeFocus(field);
  if (wasShown && field.isConnected && !field.checkVisibility()) return "swapped";
  if (!isFocused) return "unfocused";
  if (field instanceof HTMLInputElement && field.readOnly) {
    await nextFrames();
    if (field.readOnly) return "read-only";
  }
  if (field instanceof HTMLInputElement && PICKED_TYPES.includes(type)) {
    field.value = text.trim();
    announceChange(field);
    return "set";
  }
  if (field instanceof HTMLInputElement || field instanceof HTMLTextAreaElement) {
    field.select();
  } else {
    // Editors put their own selection back just after they get the focus, and learn of ours a moment later.
    await nextFrames();
    getSelection()?.selectAllChildren(field);
    await nextFrames();
  }
  if (!hasFocus(field)) return "unfocused";
  return currentValue(field).replace(/\n$/, "") === "" ? "empty" : "selected";
}

/**
 * Checks the field and types in one turn of the event loop, so the page cannot move the focus in between.
 * @param {HTMLElement} field
 * @param {string} secret
 * @param {string} origin
 * @param {boolean} anyField
 */
function typeSecret(field, secret, origin, anyField) {
  const isPassword = field instanceof HTMLInputElement && field.type === "password";
  if (self.origin !== origin || !(isPassword || anyField) || !hasFocus(field)) return false;
  return document.execCommand("insertText", false, secret);
}

/**
 * @param {HTMLSelectElement} list
 * @param {number | null} index Null to choose none.
 * @param {string} label What the host saw there.
 * @param {boolean} only
 * @returns {Promise<"kept" | "undone" | "changed">}
 */
async function chooseOption(list, index, label, only) {
  const nextTask = () => new Promise((resolve) => setTimeout(resolve));
  // When the field before loses the focus, a form may draw all its lists anew.
  list.focus();
  await nextTask();
  const option = index === null ? null : list.options[index];
  const letters = (/** @type {string} */ text) => text.replace(/[^\p{L}\p{N}]/gu, "");
  if (index !== null && !(option && (label.includes("[hidden]") || letters(option.label) === letters(label)))) {
    return "changed";
  }
  if (!list.isConnected) return "changed";
  const before = list.value;
  if (only) list.selectedIndex = -1;
  if (option) option.selected = true;
  announceChange(list);
  await nextTask();
  // A list of commands goes back to its blank first option once it has acted.
  const isUndone =
    option?.isConnected && !option.selected && option.value !== list.value && (before !== "" || list.value !== "");
  return isUndone ? "undone" : "kept";
}

/** @param {HTMLInputElement} field */
function takesSeveralFiles(field) {
  return field.multiple;
}

/**
 * For a browser that cannot read this machine's files.
 * @param {HTMLInputElement} field
 * @param {[string, string][]} files Each name, with the content in base64.
 */
function attachFiles(field, files) {
  const transfer = new DataTransfer();
  for (const [name, base64] of files) {
    transfer.items.add(new File([Uint8Array.from(atob(base64), (letter) => letter.charCodeAt(0))], name));
  }
  field.files = transfer.files;
  announceChange(field);
}

/**
 * Scrolls the nearest pane around a node that scrolls in this direction.
 * @param {Element | Document} start
 * @param {number} dx
 * @param {number} dy
 * @param {[number, number] | null} [screens] The distance in the pane's own size, in place of the pixels.
 * @returns {Promise<"moved" | "at-end" | "no-pane">}
 */
async function scrollPane(start, dx, dy, screens) {
  const page = document.scrollingElement ?? document.documentElement;
  /** @param {Element} pane */
  const overflows = (pane) => (dy ? pane.scrollHeight > pane.clientHeight : pane.scrollWidth > pane.clientWidth);
  /** @type {Node | null} */
  let node = start;
  while (node && node !== page) {
    if (node instanceof Element && overflows(node)) {
      const style = getComputedStyle(node);
      const passesOn = node === document.body && getComputedStyle(page).overflow === "visible";
      if (!passesOn && /auto|scroll/.test(dy ? style.overflowY : style.overflowX)) break;
    }
    node = node instanceof ShadowRoot ? node.host : (node instanceof Element && node.assignedSlot) || node.parentNode;
  }
  const pane = node instanceof Element ? node : page;
  if (!overflows(pane)) return "no-pane";
  const [left, top] = [pane.scrollLeft, pane.scrollTop];
  const isInScreens = screens && pane !== page;
  pane.scrollBy({
    left: isInScreens ? screens[0] * Math.min(pane.clientWidth, innerWidth) : dx,
    top: isInScreens ? screens[1] * Math.min(pane.clientHeight, innerHeight) : dy,
    behavior: "instant",
  });
  const moved = left !== pane.scrollLeft || top !== pane.scrollTop;
  await frameHandled();
  return moved ? "moved" : "at-end";
}

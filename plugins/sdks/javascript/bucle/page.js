// The page as it stands in one step. Secrets are masked in every answer.

import { attempt, host, PluginError } from "./host.js";

/**
 * An area in CSS pixels, measured from the top left of the page.
 * @typedef {{x: number, y: number, width: number, height: number}} Rect
 */

const TIES_LISTED = 8;

/** @param {import("bucle:plugin/browser@1.2.0").Element | undefined} handle */
export function elementOf(handle) {
  return handle ? new Element(handle) : undefined;
}

/** @param {import("bucle:plugin/browser@1.2.0").Element[]} handles */
function elementsOf(handles) {
  return handles.map((handle) => new Element(handle));
}

/** It expires with its step: to come back to it, keep its `id()`. */
export class Element {
  /** @param {import("bucle:plugin/browser@1.2.0").Element} handle */
  constructor(handle) {
    this.handle = handle;
  }

  toString() {
    return `${this.role()} "${this.name()}"`;
  }

  /** The same in later steps, for as long as the node lives. */
  id() {
    return Number(this.handle.id());
  }

  /** For a control, its number in the outline and on a marked screenshot. */
  mark() {
    return this.handle.mark();
  }

  /** Its ARIA role, or `clickable` for a plain element that listens for clicks, or `generic`. */
  role() {
    return this.handle.role();
  }

  /** Its tag, in lower case. */
  tag() {
    return this.handle.tag();
  }

  /** What a person would call it. */
  name() {
    return this.handle.name();
  }

  /** Its visible text. */
  text() {
    return this.handle.text();
  }

  /** The text around it, which tells twins apart. */
  context() {
    return this.handle.context();
  }

  /** What a field holds. A password or a secret reads `[hidden]`. */
  value() {
    return this.handle.value();
  }

  /** The options of a list. */
  options() {
    return this.handle.options();
  }

  /** Such as `disabled`, `checked` or `submits`. */
  states() {
    return this.handle.states();
  }

  /**
   * An attribute as the markup has it.
   * @param {string} name
   */
  attribute(name) {
    return this.handle.attribute(name);
  }

  /** The absolute URL that a link leads to. */
  link() {
    return this.handle.link();
  }

  /** Inside a form, the name of the button that Enter would press. */
  formButton() {
    return this.handle.formButton();
  }

  /** The origin of the frame that holds it. */
  origin() {
    return this.handle.origin();
  }

  /** The box around it. */
  bounds() {
    return this.handle.bounds();
  }

  /** The element around it. */
  parent() {
    return elementOf(this.handle.parent());
  }

  /**
   * Its descendants that match a CSS selector.
   * @param {string} css
   */
  query(css) {
    return elementsOf(attempt(() => this.handle.query(css)));
  }
}

/** An order for a picture. The host takes it when the chat is sent, and keeps the pixels. */
export class Screenshot {
  /** @param {import("bucle:plugin/model@1.2.0").Screenshot} handle */
  constructor(handle) {
    this.handle = handle;
  }

  /** Draws each control's number on the picture. */
  withMarks() {
    this.handle.withMarks();
    return this;
  }

  /** The part of the page that it shows. */
  area() {
    return this.handle.area();
  }

  /** Its width and height in the pixels that the model gets. */
  size() {
    return this.handle.size();
  }

  /**
   * The point of the page at these fractions of its width and height.
   * @param {number} across
   * @param {number} down
   */
  locate(across, down) {
    return this.handle.locate(across, down);
  }
}

/** The current tab, with all its frames and shadow roots. */
export class Page {
  /** @param {import("bucle:plugin/browser@1.2.0").Page} handle */
  constructor(handle) {
    this.handle = handle;
  }

  /** The address of the top frame. */
  url() {
    return this.handle.url();
  }

  /** The title of the top frame. */
  title() {
    return this.handle.title();
  }

  /** Visible text in reading order, a line per block. */
  text() {
    return this.handle.text();
  }

  /**
   * Text and controls together, in about `budget` characters from around the screen.
   * @param {number} budget
   */
  outline(budget = 14_000) {
    return this.handle.outline(budget);
  }

  /** The outline with nothing cut. */
  wholeOutline() {
    return this.handle.wholeOutline();
  }

  /**
   * The lines of the whole outline that have these words.
   * @param {string} words
   * @param {number} budget
   */
  search(words, budget = 14_000) {
    return this.handle.search(words, budget);
  }

  /** Its alerts, error messages and invalid fields. */
  alerts() {
    return this.handle.alerts();
  }

  /** The same alerts, as data: `text`, `isGone`, and `isOld` for one that came and went before the last action. */
  alertDetails() {
    return this.handle.alertDetails();
  }

  /** The HTTP status that it came with. */
  status() {
    return this.handle.status();
  }

  /** One of `complete`, `arriving`, `fetching` and `broken`. */
  loadState() {
    return this.handle.loadState();
  }

  /** The HTTP status of a request for data that failed since the last action. */
  failedRequest() {
    return this.handle.failedRequest();
  }

  /** The seconds that the site asked to be left alone for. */
  retryAfter() {
    return this.handle.retryAfter();
  }

  /** Everything visible that a person could click or type into. */
  controls() {
    return elementsOf(this.handle.controls());
  }

  /**
   * The best matches for a name. More than one is a tie.
   * @param {string} name
   * @param {string} actionKind
   */
  find(name, actionKind = "click") {
    return elementsOf(this.handle.find(name, actionKind));
  }

  /**
   * The one best match for a name. The error lists the candidates of a tie.
   * @param {string} name
   * @param {string} actionKind
   */
  findOne(name, actionKind) {
    const found = this.find(name, actionKind);
    if (found.length === 0) throw new PluginError(`nothing on the page is called "${name}"`);
    if (found.length === 1) return found[0];
    const ties = found.slice(0, TIES_LISTED).map((tie) => `${tie} near "${tie.context()}"`);
    throw new PluginError(`${found.length} elements are called "${name}": ${ties.join("; ")}`);
  }

  /** A `confirm` or `prompt` that awaits an answer. Meanwhile the page has no text, controls or picture. */
  dialog() {
    const dialog = this.handle.dialog();
    return dialog ? { kind: dialog.kind(), message: dialog.message() } : undefined;
  }

  /**
   * A picture of part of the page.
   * @param {Rect} area
   */
  region(area) {
    return new Screenshot(host.model.Screenshot.region(this.handle, area));
  }

  /**
   * What a person would click when told this name.
   * @param {string} name
   */
  clickable(name) {
    return this.findOne(name, "click");
  }

  /**
   * What a person would type into when told this name.
   * @param {string} name
   */
  field(name) {
    return this.findOne(name, "type");
  }

  /**
   * The elements that match a CSS selector, hidden ones too.
   * @param {string} css
   */
  query(css) {
    return elementsOf(attempt(() => this.handle.query(css)));
  }

  /**
   * What a click at this point of the page would reach.
   * @param {number} x
   * @param {number} y
   */
  at(x, y) {
    return elementOf(this.handle.at(x, y));
  }

  /**
   * The element with this `id()`, if it still exists.
   * @param {number} id
   */
  byId(id) {
    return elementOf(this.handle.byId(BigInt(id)));
  }

  /** The element that would receive a key press. */
  focused() {
    return elementOf(this.handle.focused());
  }

  /** The part of the page that is on screen. */
  viewport() {
    return this.handle.viewport();
  }

  /** The whole scrollable page. */
  extent() {
    return this.handle.extent();
  }

  /** The run's tabs, oldest first. */
  tabs() {
    return this.handle.tabs().map((tab) => ({ id: tab.id(), url: tab.url(), isCurrent: tab.isCurrent() }));
  }

  /** A picture of what is on screen. */
  screen() {
    return new Screenshot(host.model.Screenshot.viewport(this.handle));
  }

  /** A picture of the page from its top, up to the height limit. */
  fullPage() {
    return new Screenshot(host.model.Screenshot.fullPage(this.handle));
  }
}

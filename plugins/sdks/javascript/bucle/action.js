// What a goal proposes, and a policy judges.

import { host, toJson } from "./host.js";
import { elementOf } from "./page.js";

/** @typedef {import("./page.js").Element} Element */

/** A proposal. Only the host performs one, after every policy has seen it. */
export class Action {
  /** @param {import("bucle:plugin/browser@1.2.0").Action} handle */
  constructor(handle) {
    this.handle = handle;
  }

  /**
   * Clicks an element.
   * @param {Element} target
   */
  static click(target) {
    return new Action(host.browser.Action.click(target.handle));
  }

  /**
   * Double-clicks an element.
   * @param {Element} target
   */
  static doubleClick(target) {
    return new Action(host.browser.Action.doubleClick(target.handle));
  }

  /**
   * Clicks an element with the right button.
   * @param {Element} target
   */
  static rightClick(target) {
    return new Action(host.browser.Action.rightClick(target.handle));
  }

  /**
   * Moves the pointer over an element.
   * @param {Element} target
   */
  static hover(target) {
    return new Action(host.browser.Action.hover(target.handle));
  }

  /**
   * Clicks a point of the page.
   * @param {number} x
   * @param {number} y
   */
  static clickAt(x, y) {
    return new Action(host.browser.Action.clickAt(x, y));
  }

  /**
   * Double-clicks a point.
   * @param {number} x
   * @param {number} y
   */
  static doubleClickAt(x, y) {
    return new Action(host.browser.Action.doubleClickAt(x, y));
  }

  /**
   * Clicks a point three times, which selects a line.
   * @param {number} x
   * @param {number} y
   */
  static tripleClickAt(x, y) {
    return new Action(host.browser.Action.tripleClickAt(x, y));
  }

  /**
   * Clicks a point with the right button.
   * @param {number} x
   * @param {number} y
   */
  static rightClickAt(x, y) {
    return new Action(host.browser.Action.rightClickAt(x, y));
  }

  /**
   * Clicks a point with the middle button.
   * @param {number} x
   * @param {number} y
   */
  static middleClickAt(x, y) {
    return new Action(host.browser.Action.middleClickAt(x, y));
  }

  /**
   * Moves the pointer to a point.
   * @param {number} x
   * @param {number} y
   */
  static hoverAt(x, y) {
    return new Action(host.browser.Action.hoverAt(x, y));
  }

  /**
   * Clicks a box or switch only if it is not as wanted.
   * @param {Element} target
   * @param {boolean} checked
   */
  static setChecked(target, checked) {
    return new Action(host.browser.Action.setChecked(target.handle, checked));
  }

  /**
   * Drops one element on another.
   * @param {Element} target
   * @param {Element} onto
   */
  static drag(target, onto) {
    return new Action(host.browser.Action.drag(target.handle, onto.handle));
  }

  /**
   * Drags an element by a distance in pixels.
   * @param {Element} target
   * @param {number} dx
   * @param {number} dy
   */
  static dragBy(target, dx, dy) {
    return new Action(host.browser.Action.dragBy(target.handle, dx, dy));
  }

  /**
   * Presses at the first point, and lets go at the last.
   * @param {[number, number][]} path
   */
  static dragAlong(path) {
    return new Action(host.browser.Action.dragAlong(path));
  }

  /**
   * Replaces a field's content.
   * @param {Element} target
   * @param {string} text
   */
  static fill(target, text) {
    return new Action(host.browser.Action.fill(target.handle, text));
  }

  /**
   * Has the host type the secret of this name.
   * @param {Element} target
   * @param {string} name
   */
  static fillSecret(target, name) {
    return new Action(host.browser.Action.fillSecret(target.handle, name));
  }

  /**
   * Puts text at the caret of the target, or else of the focused field.
   * @param {Element | undefined} target
   * @param {string} text
   */
  static insert(target, text) {
    return new Action(host.browser.Action.insert(target?.handle, text));
  }

  /**
   * Presses a key such as `Shift+Tab`, in the target or else in the focused element.
   * @param {Element | undefined} target
   * @param {string} key
   */
  static press(target, key) {
    return new Action(host.browser.Action.press(target?.handle, key));
  }

  /**
   * Keeps a key down in the focused element.
   * @param {string} key
   * @param {number} seconds
   */
  static pressFor(key, seconds) {
    return new Action(host.browser.Action.pressFor(key, seconds));
  }

  /**
   * Picks an option of a list by its label or value.
   * @param {Element} target
   * @param {string} option
   */
  static select(target, option) {
    return new Action(host.browser.Action.select(target.handle, option));
  }

  /**
   * Makes an option a list's whole selection.
   * @param {Element} target
   * @param {string} option
   */
  static selectOnly(target, option) {
    return new Action(host.browser.Action.selectOnly(target.handle, option));
  }

  /**
   * Hands one of the operator's files to a file field.
   * @param {Element} target
   * @param {string} file
   */
  static upload(target, file) {
    return new Action(host.browser.Action.upload(target.handle, file));
  }

  /**
   * Scrolls the page, or its main pane.
   * @param {number} dx
   * @param {number} dy
   */
  static scroll(dx, dy) {
    return new Action(host.browser.Action.scroll(dx, dy));
  }

  /**
   * Scrolls an element, or the nearest pane around it.
   * @param {Element} target
   * @param {number} dx
   * @param {number} dy
   */
  static scrollWithin(target, dx, dy) {
    return new Action(host.browser.Action.scrollWithin(target.handle, dx, dy));
  }

  /**
   * Scrolls by shares of the pane's own size.
   * @param {Element | undefined} target
   * @param {number} across
   * @param {number} down
   */
  static scrollScreens(target, across, down) {
    return new Action(host.browser.Action.scrollScreens(target?.handle, across, down));
  }

  /**
   * Scrolls what a wheel would at this point.
   * @param {number} x
   * @param {number} y
   * @param {number} dx
   * @param {number} dy
   */
  static scrollAt(x, y, dx, dy) {
    return new Action(host.browser.Action.scrollAt(x, y, dx, dy));
  }

  /**
   * Loads a URL, which may be relative.
   * @param {string} url
   */
  static navigate(url) {
    return new Action(host.browser.Action.navigate(url));
  }

  /** Returns to the tab's previous page. */
  static back() {
    return new Action(host.browser.Action.back());
  }

  /** Undoes a `back`. */
  static forward() {
    return new Action(host.browser.Action.forward());
  }

  /**
   * Lets up to a minute pass.
   * @param {number} seconds
   */
  static wait(seconds) {
    return new Action(host.browser.Action.wait(seconds));
  }

  /**
   * The same, but no longer than the page is loading.
   * @param {number} seconds
   */
  static waitUntilLoaded(seconds) {
    return new Action(host.browser.Action.waitUntilLoaded(seconds));
  }

  /**
   * The same, but no longer than one of the job's writes is under way.
   * @param {number} seconds
   */
  static waitUntilWritten(seconds) {
    return new Action(host.browser.Action.waitUntilWritten(seconds));
  }

  /**
   * Takes the focus out of a field, and gives it to no other.
   * @param {Element} target
   */
  static leaveField(target) {
    return new Action(host.browser.Action.leaveField(target.handle));
  }

  /**
   * Accepts or dismisses the open dialog. `text` fills in a prompt.
   * @param {boolean} accept
   * @param {string} [text]
   */
  static answerDialog(accept, text) {
    return new Action(host.browser.Action.answerDialog(accept, text));
  }

  /**
   * Makes another tab the current one.
   * @param {number} tab
   */
  static switchTab(tab) {
    return new Action(host.browser.Action.switchTab(tab));
  }

  /**
   * Closes a tab.
   * @param {number} tab
   */
  static closeTab(tab) {
    return new Action(host.browser.Action.closeTab(tab));
  }

  /**
   * Asks the person to do something in the browser, and waits.
   * @param {string} why
   */
  static handOver(why) {
    return new Action(host.browser.Action.handOver(why));
  }

  /**
   * Does nothing, and enters the history as a failure.
   * @param {string} why
   */
  static skip(why) {
    return new Action(host.browser.Action.skip(why));
  }

  /**
   * Ends the run with a result.
   * @param {unknown} output
   */
  static done(output) {
    return new Action(host.browser.Action.done(toJson(output)));
  }

  /**
   * The same, after a second look at the page.
   * @param {unknown} output
   */
  static doneVerified(output) {
    return new Action(host.browser.Action.doneVerified(toJson(output)));
  }

  /**
   * Ends the run as stopped.
   * @param {string} why
   */
  static giveUp(why) {
    return new Action(host.browser.Action.giveUp(why));
  }

  /**
   * The same, as `rejected`, `unconfirmed`, `bad-value`, `not-found`, `signed-out` or `page-changed`.
   * @param {string} code
   * @param {string} why
   */
  static giveUpAs(code, why) {
    return new Action(host.browser.Action.giveUpAs(code, why));
  }

  /** Says that it may save something with no request that shows it, as on a site that saves by GET. */
  standingForWrite() {
    this.handle.markWrite();
    return this;
  }

  /**
   * Names the file that it downloads. The host makes the name safe, and numbers it if it is taken.
   * @param {string} name
   */
  savingAs(name) {
    this.handle.saveAs(name);
    return this;
  }

  /**
   * Says that the site did not take an answered write.
   * @param {number} write
   * @param {boolean} isCertain
   */
  afterRejection(write, isCertain) {
    this.handle.markRejected(write, isCertain);
    return this;
  }

  /** From here on, the host holds back any POST that repeats an earlier one which may have gone through. */
  forbiddingRepeats() {
    this.handle.forbidRepeats();
    return this;
  }

  /**
   * Until the next input, the host holds back a write of this call that lacks one of these entered values.
   * @param {string} method
   * @param {string} path
   * @param {string} operation
   * @param {string[]} values
   */
  requiringValues(method, path, operation, values) {
    this.handle.requireValues(method, path, operation, values);
    return this;
  }

  /** For typing that is followed by more: the page's timers are waited for only after that. */
  deferringQuiet() {
    this.handle.deferQuiet();
    return this;
  }

  /**
   * Adds the reason that the step log shows.
   * @param {string} reason
   */
  because(reason) {
    this.handle.explain(reason);
    return this;
  }

  /**
   * Holds modifiers during a click, a drag or a scroll, such as `Control+Shift`.
   * @param {string} keys
   */
  holding(keys) {
    this.handle.hold(keys);
    return this;
  }

  /** Says that the goal took it from its memory. The run's result counts these. */
  remembered() {
    this.handle.markRemembered();
    return this;
  }

  /** Such as `click` or `type`. The set is open. */
  kind() {
    return this.handle.kind();
  }

  /** For a policy, the element that would really get the input. */
  target() {
    return elementOf(this.handle.target());
  }

  /** The element that a drag ends on. */
  destination() {
    return elementOf(this.handle.destination());
  }

  /** Its other arguments. The WIT lists the keys of each kind. */
  arguments() {
    return JSON.parse(this.handle.arguments());
  }
}

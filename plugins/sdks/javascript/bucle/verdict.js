import { host, toJson } from "./host.js";

/** What a policy says. When policies differ, the strongest wins: halt, finish, deny, escalate, allow. */
export class Verdict {
  /** @param {import("bucle:plugin/verdicts@1.2.0").Verdict} handle */
  constructor(handle) {
    this.handle = handle;
  }

  /** Has no objection. */
  static allow() {
    return new Verdict(host.verdicts.Verdict.allow());
  }

  /**
   * Leaves the decision to a person.
   * @param {string} why
   */
  static escalate(why) {
    return new Verdict(host.verdicts.Verdict.escalate(why));
  }

  /**
   * Refuses it. The goal sees `why` in its history, and the run goes on.
   * @param {string} why
   */
  static deny(why) {
    return new Verdict(host.verdicts.Verdict.deny(why));
  }

  /**
   * Ends the run as done.
   * @param {unknown} output
   */
  static finish(output) {
    return new Verdict(host.verdicts.Verdict.finish(toJson(output)));
  }

  /**
   * Ends the run as stopped.
   * @param {string} why
   */
  static halt(why) {
    return new Verdict(host.verdicts.Verdict.halt(why));
  }

  /**
   * Otherwise it allows.
   * @param {unknown} condition
   * @param {string} why
   */
  static denyIf(condition, why) {
    return condition ? Verdict.deny(why) : Verdict.allow();
  }

  /**
   * Otherwise it allows.
   * @param {unknown} condition
   * @param {string} why
   */
  static escalateIf(condition, why) {
    return condition ? Verdict.escalate(why) : Verdict.allow();
  }
}

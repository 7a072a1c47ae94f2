import { policy, Verdict } from "./bucle/index.js";

export default policy({
  settings: {
    word: { type: "string", default: "delete", description: "No element with this word in its name may be used." },
  },
  // The host denies every kind of action that is not listed here.
  actions: ["click", "type", "select", "scroll", "back", "wait", "skip", "done", "give-up"],

  check(_page, action, { word }) {
    const name = action.target()?.name() ?? "";
    return Verdict.denyIf(name.toLowerCase().includes(word.toLowerCase()), `"${name}" is off limits`);
  },
});

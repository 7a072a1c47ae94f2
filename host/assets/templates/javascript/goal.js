import { Action, goal, run } from "./bucle/index.js";

export default goal({
  settings: {
    follow: { type: "string", default: "", description: "A link to follow before reporting." },
  },

  step(page, { follow }) {
    const last = run.lastAttempt();
    if (follow && !last) return Action.click(page.clickable(follow));
    if (last?.failure) return Action.giveUp(last.failure.message);
    const firstLine = page.text().trim().split("\n")[0];
    return Action.done({ title: page.title(), first_line: firstLine });
  },
});

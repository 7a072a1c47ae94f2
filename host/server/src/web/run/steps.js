// A run's steps, beside the page as it was in one of them.
import { request } from "../api.js";
import { useRepeated } from "../hooks.js";
import { Card, Problem } from "../parts.js";
import { html, useEffect, useState } from "../vendor/preact.js";

/** @typedef {import("./events.js").Step} Step */

/** @param {Step} step */
function nameOf(step) {
  return step.number ? `Step ${step.number}` : "Start";
}

/** @param {{id: string, step: Step}} props */
function Screenshot({ id, step }) {
  const [shown, setShown] = useState({ source: "", name: "" });
  const error = useRepeated(
    async (signal) => {
      const picture = await (await request(`runs/${id}/screenshots/${step.screenshot}`, { signal })).blob();
      setShown({ source: URL.createObjectURL(picture), name: nameOf(step) });
      return undefined;
    },
    [step.screenshot, step.number],
  );
  useEffect(() => () => URL.revokeObjectURL(shown.source), [shown.source]);
  return html`<${Problem} error=${error} />
    ${shown.source && html`<figure><img src=${shown.source} alt="The page" /><figcaption>${shown.name}</figcaption></figure>`}`;
}

/** @param {{id: string, steps: Step[], hasEnded: boolean}} props */
export function Steps({ id, steps, hasEnded }) {
  const [chosen, setChosen] = useState(/** @type {Step | undefined} */ (undefined));
  if (steps.length === 0) return hasEnded ? null : html`<${Card}><p class="empty">It has not begun.</p><//>`;
  const pictured = chosen ?? steps.findLast((step) => step.screenshot);
  const item = (/** @type {Step} */ step) =>
    html`<li key=${step.number} class="entry">
      <div class="heading">
        <h3>${nameOf(step)}</h3>
        ${
          step.screenshot &&
          html`<button class="small" aria-label="Show ${nameOf(step)}" aria-pressed=${step === chosen}
            onClick=${() => setChosen(step === chosen ? undefined : step)}>Show</button>`
        }
      </div>
      ${step.lines.map(([style, text]) => html`<p class=${style}>${text}</p>`)}
    </li>`;
  return html`<div class="split">
    <div class="card screen">
      ${pictured ? html`<${Screenshot} id=${id} step=${pictured} />` : html`<p class="empty">It has taken no screenshot.</p>`}
    </div>
    <${Card} title="Steps">
      ${steps[0].number > 1 && html`<p class="soft">The report has the earlier steps.</p>`}
      <ol>${steps.filter((step) => step.lines.length > 0 || step.screenshot).map(item)}</ol>
    <//>
  </div>`;
}

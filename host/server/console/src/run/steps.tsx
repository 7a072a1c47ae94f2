// A run's steps, beside the page as it was in one of them.
import { useState } from "preact/hooks";
import { Card } from "../parts/layout";
import type { Step, Story } from "./story";

function nameOf(step: Step) {
  return step.number ? `Step ${step.number}` : "Start";
}

function Screenshot({ id, step }: { id: string; step: Step }) {
  return (
    <figure>
      <img src={`v1/runs/${id}/screenshots/${encodeURIComponent(step.screenshot ?? "")}`} alt="The page" />
      <figcaption>{nameOf(step)}</figcaption>
    </figure>
  );
}

export function Steps({ id, story: { steps, hasEnded } }: { id: string; story: Story }) {
  const [chosen, setChosen] = useState<Step>();
  if (steps.length === 0) return hasEnded ? null : <p class="card empty">It has not begun.</p>;
  const pictured = chosen ?? steps.findLast((step) => step.screenshot);
  const item = (step: Step) => (
    <li key={step.number} class="entry">
      <div class="heading">
        <h3>{nameOf(step)}</h3>
        {step.screenshot && (
          <button
            type="button"
            class="small"
            aria-label={`Show ${nameOf(step)}`}
            aria-pressed={step === chosen}
            onClick={() => setChosen(step === chosen ? undefined : step)}
          >
            Show
          </button>
        )}
      </div>
      {/* Where there is no room beside the steps, the picture opens within its step. */}
      {step === chosen && (
        <div class="inline-screen">
          <Screenshot id={id} step={step} />
        </div>
      )}
      {step.lines.map(({ style, text }, at) => (
        <p key={at} class={style}>
          {text}
        </p>
      ))}
    </li>
  );
  return (
    <div class="split">
      <div class="card screen">
        {pictured ? <Screenshot id={id} step={pictured} /> : <p class="empty">It has taken no screenshot.</p>}
      </div>
      <Card title="Steps">
        {steps[0].number > 1 && <p class="soft">The report has the earlier steps.</p>}
        <ol>{steps.filter((step) => step.lines.length > 0 || step.screenshot).map(item)}</ol>
      </Card>
    </div>
  );
}

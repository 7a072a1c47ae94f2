// Whatever waits for a decision, above every view.
import { send } from "./api.js";
import { clock, count } from "./format.js";
import { always, useResource } from "./hooks.js";
import { Button, Problem } from "./parts.js";
import { html, useEffect, useRef, useState } from "./vendor/preact.js";

/** When a card goes, another takes its place. A click within this time was aimed at the one that has gone. */
const SETTLE_MS = 1000;

/** @param {any} approval */
const keyOf = (approval) => `${approval.id}/${approval.step}/${approval.number}`;

/** @param {{approval: any, isHeld: boolean, onAnswer: () => void}} props */
function Question({ approval, isHeld, onAnswer }) {
  const { id, step, number, action, origin, why, seconds_left, run } = approval;
  const answer = (/** @type {boolean} */ approve) => () =>
    send("POST", `runs/${id}/approval`, { step, number, approve }).then(onAnswer);
  const values = Object.entries(run.parameters).map(([name, value]) => `${name}: ${value}`);
  const row = run.batch ? `, row ${run.batch.row} of a batch` : "";
  return html`<div class="card asking">
    <div role="alert">
      <h2>A run wants to ${action}</h2>
      <p><strong>${[run.instruction ?? run.goal, ...values].join(" · ")}</strong></p>
      <p>${origin && `On ${origin}. `}${why}</p>
      <p class="soft">Run ${id.slice(0, 8)}${row}, started on ${run.url}</p>
    </div>
    <div class="row">
      <${Button} label="Approve" style="main" isHeld=${isHeld} act=${answer(true)} />
      <${Button} label="Deny" isHeld=${isHeld} act=${answer(false)} />
      <a href="#run/${id}">See the run</a>
      <span role="timer">${clock(seconds_left)} left, then it is denied</span>
    </div>
  </div>`;
}

/**
 * Keeps the cards in the order in which they came, and says whether one has only just gone.
 * @param {any[]} open
 */
function useSteadyOrder(open) {
  const last = useRef({ keys: /** @type {string[]} */ ([]), moves: 0 });
  const [settledMoves, setSettledMoves] = useState(0);
  const byKey = new Map(open.map((approval) => [keyOf(approval), approval]));
  const kept = last.current.keys.filter((key) => byKey.has(key));
  const moves = last.current.moves + (kept.length < last.current.keys.length ? 1 : 0);
  last.current = { keys: [...new Set([...kept, ...byKey.keys()])], moves };
  useEffect(() => {
    const timer = setTimeout(() => setSettledMoves(moves), SETTLE_MS);
    return () => clearTimeout(timer);
  }, [moves]);
  return { ordered: last.current.keys.map((key) => byKey.get(key)), isHeld: moves !== settledMoves };
}

export function Approvals() {
  const { data, error, reload } = useResource("approvals", always);
  // Their time left would stand still.
  const { ordered, isHeld } = useSteadyOrder(error ? [] : (data?.approvals ?? []));
  useEffect(() => {
    document.title = ordered.length ? `${count(ordered.length, "approval")} waiting · Bucle` : "Bucle";
  }, [ordered.length]);
  const outage = error && `${error.message} What you see may be out of date; trying again.`;
  return html`<${Problem} error=${outage} />
    ${ordered.map(
      (approval) =>
        html`<${Question} key=${keyOf(approval)} approval=${approval} isHeld=${isHeld} onAnswer=${reload} />`,
    )}`;
}

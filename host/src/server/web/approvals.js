// Whatever waits for a decision, above every view.
import { send } from "./api.js";
import { clock, count } from "./format.js";
import { always, useResource } from "./hooks.js";
import { Button, Problem } from "./parts.js";
import { html, useEffect } from "./vendor/preact.js";

/** @param {{approval: any, onAnswer: () => void}} props */
function Question({ approval, onAnswer }) {
  const { id, step, number, action, origin, why, seconds_left } = approval;
  const answer = (/** @type {boolean} */ approve) => () =>
    send("POST", `runs/${id}/approval`, { step, number, approve }).then(onAnswer);
  return html`<div class="card asking">
    <div role="alert">
      <h2>A run wants to ${action}</h2>
      <p>${origin && `On ${origin}. `}${why}</p>
    </div>
    <div class="row">
      <${Button} label="Approve" style="main" act=${answer(true)} />
      <${Button} label="Deny" act=${answer(false)} />
      <a href="#run/${id}">See the run</a>
      <span role="timer">${clock(seconds_left)} left, then it is denied</span>
    </div>
  </div>`;
}

export function Approvals() {
  const { data, error, reload } = useResource("approvals", always);
  // Their time left would stand still.
  const open = error ? [] : (data?.approvals ?? []);
  useEffect(() => {
    document.title = open.length ? `${count(open.length, "approval")} waiting · Bucle` : "Bucle";
  }, [open.length]);
  const outage = error && `${error.message} What you see may be out of date; trying again.`;
  return html`<${Problem} error=${outage} />
    ${open.map(
      (/** @type {any} */ approval) =>
        html`<${Question} key="${approval.id}/${approval.number}" approval=${approval} onAnswer=${reload} />`,
    )}`;
}

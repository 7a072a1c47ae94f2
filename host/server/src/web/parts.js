// What the views are made of. Text only ever goes in as text.
import { UNREACHABLE } from "./api.js";
import { sentence } from "./format.js";
import { useTurn, useWindowEvent } from "./hooks.js";
import { html, useEffect, useRef, useState } from "./vendor/preact.js";

/** @typedef {import("./hooks.js").Resource} Resource */

/**
 * It takes the focus, which tells a keyboard and a screen reader that the view has changed.
 * @param {{title: string, children?: unknown}} props
 */
export function Heading({ title, children }) {
  const heading = useRef(/** @type {HTMLElement | null} */ (null));
  useEffect(() => heading.current?.focus({ preventScroll: true }), []);
  return html`<div class="heading"><h1 tabindex="-1" ref=${heading}>${title}</h1>${children}</div>`;
}

/** @param {{title?: string, children: unknown}} props */
export function Card({ title, children }) {
  return html`<section class="card">${title && html`<h2>${title}</h2>`}${children}</section>`;
}

/** @param {{error: unknown}} props */
export function Problem({ error }) {
  return error ? html`<p class="problem" role="alert">${sentence(error)}</p>` : null;
}

/**
 * Shows the last known data beside an error. That the server is down is said once, above every view.
 * @param {{from: Resource[], show: (...data: any[]) => unknown}} props
 */
export function Loaded({ from, show }) {
  const error = from.find((resource) => resource.error)?.error;
  const data = from.map((resource) => resource.data);
  if (data.includes(undefined)) {
    return error ? html`<${Problem} error=${error} />` : html`<p class="soft" role="status">Loading…</p>`;
  }
  return html`<${Problem} error=${error?.status !== UNREACHABLE && error} />${show(...data)}`;
}

/**
 * @param {string} task
 * @param {unknown} error
 */
function report(task, error) {
  dispatchEvent(new CustomEvent("failure", { detail: { task, error } }));
}

/** What buttons could not do. Each stays until it is dismissed or done, also if its button has gone. */
export function Failures() {
  const [failures, setFailures] = useState(/** @type {{task: string, error: unknown}[]} */ ([]));
  useWindowEvent("failure", ({ detail }) => {
    setFailures((all) => [...all.filter(({ task }) => task !== detail.task), detail].filter(({ error }) => error));
  });
  return failures.map(
    ({ task, error }) => html`<div class="problem row" key=${task}>
      <p role="alert"><strong>${task} failed.</strong> ${sentence(error)}</p>
      <button onClick=${() => report(task, undefined)}>Dismiss</button>
    </div>`,
  );
}

/**
 * The second click of a double click does nothing, since another button may have come under the pointer.
 * @param {{label: string, of?: string, ask?: string, style?: string, isHeld?: boolean, act: () => Promise<unknown>}} props
 */
export function Button({ label, of, ask, style, isHeld = false, act }) {
  const [isBusy, take] = useTurn();
  const task = of ? `${label} ${of}` : label;
  const work = async () => {
    if (ask && !confirm(ask)) return;
    await act().then(
      () => report(task, undefined),
      (error) => report(task, error),
    );
  };
  const onClick = (/** @type {MouseEvent} */ event) => !isHeld && event.detail < 2 && take(work);
  return html`<button type="button" class=${style} aria-label=${of && task} aria-disabled=${isBusy || isHeld}
    onClick=${onClick}>${label}</button>`;
}

/**
 * `act` may give a sentence that says what was done. Its fields are emptied then.
 * @param {{label: string, act: (fields: Record<string, any>) => Promise<string | undefined>, children: unknown}} props
 */
export function Form({ label, act, children }) {
  const [isBusy, take] = useTurn();
  const [result, setResult] = useState(/** @type {{done?: string, error?: unknown}} */ ({}));
  const onSubmit = (/** @type {SubmitEvent} */ event) => {
    event.preventDefault();
    const form = /** @type {HTMLFormElement} */ (event.currentTarget);
    take(async () => {
      try {
        const done = await act(Object.fromEntries(new FormData(form)));
        if (done) form.reset();
        setResult({ done });
      } catch (error) {
        setResult({ error });
      }
    });
  };
  return html`<form onSubmit=${onSubmit}>
    ${children}
    <${Problem} error=${result.error} />
    <div class="row submit">
      <button class="main" aria-disabled=${isBusy}>${label}</button>
      <span role="status" class=${isBusy ? "soft" : "done"}>${isBusy ? "Working…" : result.done}</span>
    </div>
  </form>`;
}

let lastId = 0;

/**
 * `choices` are pairs of a value and its text. Other properties go to the control.
 * @param {{label: string, help?: string, tag?: string, choices?: string[][], onValue?: (value: string) => void}} props
 */
export function Field({ label, help, tag = "input", choices, onValue, ...more }) {
  const [id] = useState(() => `field-${++lastId}`);
  const options = choices?.map(([value, text]) => html`<option key=${value} value=${value}>${text}</option>`);
  const onInput = (/** @type {any} */ event) => onValue?.(event.currentTarget.value);
  return html`<div class="field">
    <label for=${id}>${label}</label>
    <${choices ? "select" : tag} id=${id} aria-describedby=${help ? `${id}-help` : undefined} onInput=${onInput}
      ...${more}>${options}<//>
    ${help && html`<small id="${id}-help">${help}</small>`}
  </div>`;
}

/** @param {{label: string, onValue?: (isChecked: boolean) => void}} props */
export function Check({ label, onValue, ...more }) {
  const onChange = (/** @type {any} */ event) => onValue?.(event.currentTarget.checked);
  return html`<label class="check"><input type="checkbox" onChange=${onChange} ...${more} /> ${label}</label>`;
}

/**
 * On a narrow screen each row becomes a block, with the headings as labels.
 * @param {{empty: unknown, rows: any[], columns: Record<string, (row: any) => unknown>}} props
 */
export function Table({ empty, rows, columns }) {
  if (rows.length === 0) return html`<p class="empty">${empty}</p>`;
  const entries = Object.entries(columns);
  const cells = (/** @type {any} */ row) =>
    entries.map(([heading, cell]) => html`<td data-label=${heading}><div>${cell(row)}</div></td>`);
  return html`<table class="stacking">
    <thead><tr>${entries.map(([heading]) => html`<th scope="col">${heading}</th>`)}</tr></thead>
    <tbody>${rows.map((row) => html`<tr key=${row.id ?? row.name ?? row.day}>${cells(row)}</tr>`)}</tbody>
  </table>`;
}

/**
 * Leaves out those that have no value.
 * @param {{facts: Record<string, unknown>}} props
 */
export function Facts({ facts }) {
  const known = Object.entries(facts).filter(([, value]) => value);
  return html`<dl>${known.map(([name, value]) => html`<dt>${name}</dt><dd>${value}</dd>`)}</dl>`;
}

/** @param {{run: {status: string, code?: string}}} props */
export function State({ run }) {
  return html`<span class="state ${run.status}">${run.code ?? run.status}</span>`;
}

/** @param {{base: string, next: unknown, isFirst: boolean}} props */
export function Pager({ base, next, isFirst }) {
  return html`<p class="row">
    ${!isFirst && html`<a href="#${base}">First page</a>`}${next && html`<a href="#${base}/${next}">Next page</a>`}
  </p>`;
}

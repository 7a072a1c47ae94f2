// One run, live or past.
import { events, get, make, reported, request, spent } from "./api.js";

/**
 * @param {string} id
 * @param {string} what
 * @param {string} extension
 */
function downloadButton(id, what, extension) {
  const onclick = reported(async () => {
    const href = URL.createObjectURL(await (await request(`runs/${id}/${what}`)).blob());
    make("a", { href, download: `${id}-${what}.${extension}` }).click();
    setTimeout(() => URL.revokeObjectURL(href), 60_000);
  });
  return make("button", { onclick }, `Save ${what}`);
}

/**
 * @param {string} id
 * @param {{step: number, number: number, action: string, origin: string, why: string}} escalation
 */
function question(id, { step, number, action, origin, why }) {
  const answer = (/** @type {boolean} */ approve) =>
    reported(() => request(`runs/${id}/approval`, "POST", { step, number, approve }));
  const buttons = [
    make("button", { className: "main", onclick: answer(true) }, "Approve"),
    make("button", { onclick: answer(false) }, "Deny"),
  ];
  const parts = [
    make("h3", {}, `The run wants to ${action}`),
    make("p", { className: "soft" }, origin && `on ${origin}`),
    make("p", {}, why),
  ];
  return make("section", { className: "card asking" }, ...parts, make("div", { className: "row" }, ...buttons));
}

/**
 * The lines that an event adds to its step, each with a style.
 * @param {string} name
 * @param {any} data
 * @returns {[string, string][]}
 */
function linesFor(name, data) {
  if (name === "page") return [["soft", data.url]];
  if (name === "log") return [["", `[${data.plugin}] ${data.text}`]];
  if (name === "proposal") return [["", `→ ${data.action}${data.reason ? `: ${data.reason}` : ""}`]];
  if (name === "verdict" && data.verdict !== "allow") {
    const about = data.about ? `on ${data.about}, ` : "";
    return [["stopped", `${about}${data.policy} ${data.monitor ? "would say" : "says"} ${data.verdict}`]];
  }
  if (name === "approval") return [["soft", data.approved ? "approved" : "not approved"]];
  if (name !== "effect") return [];
  const notes = data.notes.map((/** @type {string} */ note) => ["stopped", note]);
  return data.failure ? [["failed", data.failure.message], ...notes] : notes;
}

/**
 * @param {HTMLElement} main
 * @param {string} id
 * @param {AbortSignal} signal
 */
export async function showRun(main, id, signal) {
  const run = await get(`runs/${id}`);
  const [status, result, asking, timeline] = [make("h2"), make("div"), make("div"), make("div")];
  const setStatus = (/** @type {string} */ now, code = now) => {
    Object.assign(status, { className: now, textContent: `${run.goal}: ${now}${code === now ? "" : ` (${code})`}` });
  };
  const cancel = make("button", { onclick: reported(() => request(`runs/${id}/cancel`, "POST")) }, "Cancel");
  const saving = [
    downloadButton(id, "report", "html"),
    downloadButton(id, "trace", "tar"),
    downloadButton(id, "records", "jsonl"),
  ];
  const screen = make("div", { className: "card screen soft" }, "No screenshot yet.");
  const head = make(
    "section",
    { className: "card" },
    make("div", { className: "row" }, status, cancel, ...saving),
    make("p", { className: "soft" }, run.url),
    result,
  );
  main.replaceChildren(head, asking, make("div", { className: "split" }, screen, timeline));
  setStatus(run.status, run.code);

  let wanted = "";
  const show = async (/** @type {string} */ file) => {
    wanted = file;
    // A past run's events come all at once, and only its last picture is worth fetching.
    await new Promise((resolve) => setTimeout(resolve, 30));
    if (wanted !== file) return;
    const src = URL.createObjectURL(await (await request(`runs/${id}/screenshots/${file}`)).blob());
    if (wanted === file)
      screen.replaceChildren(make("img", { src, alt: "The page", onload: () => URL.revokeObjectURL(src) }));
  };
  /** @type {HTMLElement[]} */
  const steps = [];
  const stepCard = (/** @type {number} */ step) => {
    steps[step] ??= timeline.appendChild(
      make("section", { className: "card" }, make("h3", {}, step ? `Step ${step}` : "Start")),
    );
    return steps[step];
  };
  for await (const { name, data } of events(id, signal)) {
    for (const [className, text] of linesFor(name, data)) stepCard(data.step).append(make("p", { className }, text));
    if (name === "screenshot") {
      const showIt = reported(() => show(data.file));
      stepCard(data.step).onclick = showIt;
      showIt(undefined);
    }
    asking.replaceChildren(...(name === "escalation" ? [question(id, data)] : []));
    setStatus(name === "escalation" ? "waiting" : "running");
    if (name === "end") {
      setStatus(data.status, data.code);
      cancel.remove();
      result.append(
        make("p", {}, data.message),
        make("p", { className: "soft" }, `${data.steps} steps, ${spent(data.usage)}`),
      );
      if (data.output !== null) result.append(make("pre", {}, JSON.stringify(data.output, null, 2)));
    }
  }
}

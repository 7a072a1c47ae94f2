// Signing in, moving between views, and the two lists.
import { get, make, reported, spent } from "./api.js";
import { showForm } from "./form.js";
import { showRun } from "./watch.js";

const main = /** @type {HTMLElement} */ (document.querySelector("main"));
const byId = (/** @type {string} */ id) => /** @type {HTMLElement} */ (document.getElementById(id));
let leaving = new AbortController();

/**
 * @param {string[]} headings
 * @param {(Node | string)[][]} rows
 */
function table(headings, rows) {
  const head = make("tr", {}, ...headings.map((heading) => make("th", {}, heading)));
  return make("table", {}, head, ...rows.map((cells) => make("tr", {}, ...cells.map((cell) => make("td", {}, cell)))));
}

function showSignIn() {
  const token = make("input", { type: "password", required: true, autocomplete: "off" });
  const onsubmit = reported(() => {
    sessionStorage.setItem("token", token.value.trim());
    return route();
  });
  const parts = [
    make("label", {}, "Token", token),
    make("small", {}, "Your operator gets it from `bucle tenant add`."),
  ];
  main.replaceChildren(
    make("form", { className: "card", onsubmit }, ...parts, make("button", { className: "main" }, "Sign in")),
  );
}

/** @param {string} before */
async function showRuns(before) {
  const { runs, next } = await get(before ? `runs?before=${before}` : "runs");
  const rows = runs.map((/** @type {any} */ run) => [
    make("a", { href: `#run/${run.id}` }, new Date(run.created_at).toLocaleString()),
    run.goal,
    run.url,
    make("span", { className: run.status }, run.code ?? run.status),
    String(run.steps),
    spent(run.usage),
  ]);
  const older = next ? [make("p", {}, make("a", { href: `#runs/${next}` }, "Older runs"))] : [];
  const list = rows.length
    ? table(["Started", "Goal", "URL", "State", "Steps", "Spent"], rows)
    : make("p", {}, "None yet.");
  main.replaceChildren(make("section", { className: "card" }, make("h2", {}, "Runs"), list, ...older));
}

/** @param {any} account */
function showSpending({ quotas, spending, stored_bytes }) {
  const mebibytes = (/** @type {number} */ bytes) => `${(bytes / 2 ** 20).toFixed(1)} MiB`;
  const daily = [
    quotas.daily_cost === null ? "" : `$${quotas.daily_cost}`,
    quotas.daily_tokens ? `${quotas.daily_tokens} tokens` : "",
  ];
  const summary = `Daily quota: ${daily.filter(Boolean).join(", ") || "none"}. Storage: ${mebibytes(stored_bytes)} of ${mebibytes(quotas.max_storage)}.`;
  const rows = spending.map((/** @type {any} */ day) => [
    day.day,
    String(day.model_calls),
    String(day.tokens),
    `$${day.cost_usd.toFixed(4)}`,
  ]);
  const list = table(["Day (UTC)", "Model calls", "Tokens", "Cost"], rows);
  main.replaceChildren(
    make("section", { className: "card" }, make("h2", {}, "Spending"), make("p", { className: "soft" }, summary), list),
  );
}

async function route() {
  leaving.abort();
  leaving = new AbortController();
  byId("menu").hidden = true;
  if (!sessionStorage.getItem("token")) return showSignIn();
  const account = await get("tenant").catch((error) => {
    if (error.cause !== 401) throw error;
    sessionStorage.removeItem("token");
    showSignIn();
    throw new Error("That token is not valid.");
  });
  byId("menu").hidden = false;
  byId("tenant").textContent = account.name;
  const [view, given = ""] = location.hash.slice(1).split("/");
  // A link from elsewhere must not steer the request to another route.
  const id = given.replace(/[^0-9a-f]/g, "");
  if (view === "run" && id) return showRun(main, id, leaving.signal);
  if (view === "runs") return showRuns(id);
  return view === "spending" ? showSpending(account) : showForm(main);
}

byId("sign-out").onclick = reported(() => {
  sessionStorage.removeItem("token");
  return route();
});
addEventListener("hashchange", reported(route));
reported(route)(undefined);

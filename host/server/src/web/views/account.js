import { count, dollars, size } from "../format.js";
import { useResource } from "../hooks.js";
import { Card, Facts, Heading, Loaded, Table } from "../parts.js";
import { html } from "../vendor/preact.js";

/** @type {Record<string, (day: any) => unknown>} */
const SPENDING = {
  "Day (UTC)": (day) => day.day,
  "Model calls": (day) => day.model_calls.toLocaleString("en"),
  Tokens: (day) => day.tokens.toLocaleString("en"),
  Cost: (day) => dollars(day.cost_usd),
};

/** @type {Record<string, (limit: any) => unknown>} */
const LIMITS = {
  Limit: (limit) => html`<span class="whole">${limit.name}</span>`,
  Value: (limit) => html`<span class="whole">${limit.value ?? "none"}</span>`,
  Meaning: (limit) => limit.help,
};

/** @param {any} account */
function show({ quotas, spending, stored_bytes, max_file_size, imposed_policies, limit_guide }) {
  const date = new Date().toISOString().slice(0, 10);
  const today = spending.find((/** @type {any} */ { day }) => day === date) ?? { cost_usd: 0, tokens: 0 };
  const { daily_cost, daily_tokens } = quotas;
  const facts = {
    "Runs at a time": String(quotas.max_running),
    Queue: count(quotas.max_queued, "run"),
    Storage: `${size(stored_bytes)} of ${size(quotas.max_storage)}`,
    "Largest file": size(max_file_size),
    "Cost today": dollars(today.cost_usd) + (daily_cost === null ? ", with no quota" : ` of ${dollars(daily_cost)}`),
    "Tokens today":
      today.tokens.toLocaleString("en") +
      (daily_tokens === null ? ", with no quota" : ` of ${daily_tokens.toLocaleString("en")}`),
    "Imposed policies": imposed_policies.join(", ") || "none",
  };
  return html`<${Card} title="Quotas"><${Facts} facts=${facts} /><//>
    <${Card} title="Spending"><${Table} rows=${spending} columns=${SPENDING} empty="No run has asked the model." /><//>
    <${Card} title="Limits of each run"><${Table} rows=${limit_guide} columns=${LIMITS} /><//>`;
}

export function Account() {
  return html`<${Heading} title="Account" /><${Loaded} from=${[useResource("tenant")]} show=${show} />`;
}

import type { Schema } from "../api";
import { count, dollars, labelOf, size } from "../format";
import { Card, type Columns, Facts, Heading, Loaded, Table } from "../parts/layout";
import { useAccount } from "../resources";

const SPENDING: Columns<Schema<"Spending">> = {
  "Day (UTC)": (day) => day.day,
  "Model calls": (day) => day.model_calls.toLocaleString("en"),
  Tokens: (day) => day.tokens.toLocaleString("en"),
  Cost: (day) => dollars(day.cost_usd),
};

const LIMITS: Columns<Schema<"ExplainedLimit">> = {
  Limit: (limit) => <span class="whole">{labelOf(limit.name)}</span>,
  Value: (limit) => <span class="whole">{limit.value ?? "none"}</span>,
  Meaning: (limit) => limit.help,
};

function show({ quotas, spending, stored_bytes, max_file_size, imposed_policies, limit_guide }: Schema<"Account">) {
  const date = new Date().toISOString().slice(0, 10);
  const today = spending.find(({ day }) => day === date) ?? { cost_usd: 0, tokens: 0 };
  const share = (used: number, quota: number | null | undefined, told: (amount: number) => string) =>
    told(used) + (typeof quota === "number" ? ` of ${told(quota)}` : ", with no quota");
  const facts = {
    "Runs at a time": String(quotas.max_running),
    Queue: count(quotas.max_queued ?? 0, "run"),
    Storage: share(stored_bytes, quotas.max_storage, size),
    "Largest file": size(max_file_size),
    "Cost today": share(today.cost_usd, quotas.daily_cost, dollars),
    "Tokens today": share(today.tokens, quotas.daily_tokens, (tokens) => tokens.toLocaleString("en")),
    "Imposed policies": imposed_policies.join(", ") || "none",
  };
  return (
    <>
      <Card title="Quotas">
        <Facts facts={facts} />
      </Card>
      <Card title="Spending">
        <Table rows={spending} columns={SPENDING} keyOf={({ day }) => day} empty="No run has asked the model." />
      </Card>
      <Card title="Limits of each run">
        <Table rows={limit_guide} columns={LIMITS} keyOf={({ name }) => name} />
      </Card>
    </>
  );
}

export function Account() {
  return (
    <>
      <Heading title="Account" />
      <Loaded from={[useAccount()]}>{show}</Loaded>
    </>
  );
}

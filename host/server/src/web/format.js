// Numbers and times, for people.

/**
 * @param {number} amount
 * @param {string} noun
 */
export function count(amount, noun) {
  return `${amount.toLocaleString("en")} ${noun}${amount === 1 ? "" : "s"}`;
}

/** @param {number} bytes */
export function size(bytes) {
  const units = ["KiB", "MiB", "GiB", "TiB"];
  const power = Math.min(Math.floor(Math.log2(bytes) / 10), units.length);
  return power < 1 ? count(bytes, "byte") : `${Number((bytes / 1024 ** power).toFixed(1))} ${units[power - 1]}`;
}

/** @param {number} amount */
export function dollars(amount) {
  return `$${amount.toLocaleString("en", { minimumFractionDigits: 2, maximumFractionDigits: 4 })}`;
}

/** @param {string} time */
export function moment(time) {
  return new Date(time).toLocaleString(undefined, { dateStyle: "medium", timeStyle: "medium" });
}

/** @param {number} seconds */
export function clock(seconds) {
  return `${Math.floor(seconds / 60)}:${String(seconds % 60).padStart(2, "0")}`;
}

/** @param {{model_calls: number, input_tokens: number, output_tokens: number, cost_usd: number | null}} usage */
export function spent(usage) {
  if (usage.model_calls === 0) return "no model call";
  return usage.cost_usd === null ? count(usage.input_tokens + usage.output_tokens, "token") : dollars(usage.cost_usd);
}

/** @param {unknown} value */
export function plain(value) {
  return typeof value === "string" ? value : (JSON.stringify(value ?? undefined) ?? "");
}

/** @param {unknown} error */
export function sentence(error) {
  const text = error instanceof Error ? error.message : String(error);
  return text.charAt(0).toUpperCase() + text.slice(1) + (/[.?]$/.test(text) ? "" : ".");
}

// Turns a list or a data frame into the texts that a person would have typed.

export type Texts = Record<string, string>;
/** The tables of Arquero and Arrow can be iterated, and a frame of Polars has `toRecords`. */
export type Rows = Iterable<object> | { toRecords(): object[] };

function textOf(value: unknown): string {
  if (value === null || value === undefined || Number.isNaN(value)) return "";
  if (typeof value === "boolean") return value ? "yes" : "no";
  if (typeof value === "number") return value.toLocaleString("en", { useGrouping: false, maximumFractionDigits: 20 });
  if (value instanceof Date) {
    if (value.toISOString().endsWith("T00:00:00.000Z")) return value.toISOString().slice(0, 10);
    // Which day it is would depend on a time zone.
    throw new TypeError(`${value.toISOString()} is not midnight in UTC; give that date as text`);
  }
  return typeof value === "object" ? JSON.stringify(value) : String(value);
}

export function asTexts(rows: Rows): Texts[] {
  const listed = (
    "toRecords" in Object(rows) ? (rows as { toRecords(): object[] }).toRecords() : [...(rows as [])]
  ) as unknown[];
  if (listed.some((row) => typeof row !== "object" || row === null || Array.isArray(row))) {
    throw new TypeError("rows are a list of objects, or a data frame");
  }
  const cells = listed.map((row) => new Map(Object.entries(row as object)));
  // A key that a row lacks is a blank cell.
  const columns = [...new Set(cells.flatMap((row) => [...row.keys()]))];
  return cells.map((row) => Object.fromEntries(columns.map((name) => [name, textOf(row.get(name))])));
}

export function asFile(rows: Texts[]) {
  return rows.map((row) => `${JSON.stringify(row)}\n`).join("");
}

export function linesOf<Line>(text: string): Line[] {
  return text.split("\n").flatMap((line) => (line.trim() ? [JSON.parse(line)] : []));
}

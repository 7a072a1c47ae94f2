// The form's content. It outlasts other views and a reload, so that nothing which was chosen is lost unseen.
import { useState } from "../vendor/preact.js";
import { readSettings, settingsAsTexts } from "./settings.js";

const STORED = "draft";
const PLACEHOLDER = /\{\{\s*([\p{L}\p{N}_.-][\p{L}\p{N}_. -]*?)\s*\}\}/gu;

const EMPTY = {
  url: "",
  /** Plugins go by their digests. */
  goal: "",
  /** @type {string[]} */
  policies: [],
  /** @type {string[]} */
  monitored: [],
  /** @type {Record<string, Record<string, string>>} */
  settings: {},
  /** @type {Record<string, string>} */
  parameters: {},
  /** @type {Record<string, string>} */
  limits: {},
  /** @type {string[]} */
  secrets: [],
  /** @type {string[]} */
  uploads: [],
  allow: "",
  strict_network: false,
  reuse_downloads: false,
  screenshots: true,
  recipe: "",
  login: "",
  save_login: "",
  /**
   * Those of the two names above that were given for an earlier run, and not for this one.
   * @type {string[]}
   */
  inherited: [],
  /** With a file of rows, it is a batch. */
  rows: "",
  jobs: "",
  max_failures: "",
  again: false,
  /** Sending the same draft twice gives one run, even if the first answer was lost. */
  key: "",
};

/** @typedef {typeof EMPTY} Draft */
/** @typedef {{draft: Draft, change: (changes: Partial<Draft>) => void}} Editing */

/** A run writes under these names, and each was chosen for the parts of the form that are listed with it. */
const CHOSEN_FOR = {
  recipe: ["url", "goal", "settings"],
  save_login: ["url", "goal", "settings", "parameters", "rows", "secrets", "login"],
};
export const WRITTEN_NAMES = Object.keys(CHOSEN_FOR);

/**
 * Drops an inherited name once the job is another, whose run would overwrite what is stored under that name.
 * @param {Draft} draft
 * @param {Partial<Draft>} changes
 * @returns {Draft}
 */
function changed(draft, changes) {
  const inherited = draft.inherited.filter((name) => !(name in changes));
  const next = { ...draft, inherited, ...changes };
  const partOf = (/** @type {any} */ from, /** @type {string} */ part) =>
    JSON.stringify(part === "settings" ? from.settings[from.goal] : from[part]);
  const outdated = Object.entries(CHOSEN_FOR).filter(
    ([name, parts]) => inherited.includes(name) && parts.some((part) => partOf(draft, part) !== partOf(next, part)),
  );
  return { ...next, ...Object.fromEntries(outdated.map(([name]) => [name, ""])) };
}

/** @param {Draft} draft */
function store(draft) {
  const keyed = { ...draft, key: crypto.getRandomValues(new Uint32Array(4)).join("-") };
  sessionStorage.setItem(STORED, JSON.stringify(keyed));
  return keyed;
}

/** @returns {Editing} */
export function useDraft() {
  const stored = () => /** @type {Draft} */ ({ ...EMPTY, ...JSON.parse(sessionStorage.getItem(STORED) ?? "{}") });
  const [draft, setDraft] = useState(stored);
  return { draft, change: (changes) => setDraft(store(changed(stored(), changes))) };
}

/**
 * @param {any} job
 * @param {any[]} plugins
 */
export function draftFromJob(job, plugins) {
  const draft = { ...structuredClone(EMPTY), allow: job.allow.join(" ") };
  const choose = (/** @type {any} */ { digest, name, settings }) => {
    // A bundled plugin has another digest in each release.
    const plugin =
      plugins.find((known) => known.digest === digest) ??
      plugins.find((known) => known.bundled && known.manifest.name === name);
    const chosen = plugin?.digest ?? digest;
    draft.settings[chosen] = settingsAsTexts(plugin, settings);
    const shown = readSettings(plugin, draft.settings[chosen]);
    const lost = Object.keys(settings).find(
      (key) => JSON.stringify(shown[key]) !== JSON.stringify(settings[key] ?? undefined),
    );
    if (lost) throw new Error(`the form cannot hold the setting ${lost} of ${name}, which only the API can give`);
    return chosen;
  };
  draft.goal = choose(job.goal);
  draft.policies = job.policies.map(choose);
  if (new Set(draft.policies).size < draft.policies.length) {
    throw new Error("the run has one policy twice, which only the API can ask for");
  }
  draft.monitored = draft.policies.filter((_, index) => job.policies[index].monitor);
  draft.limits = Object.fromEntries(Object.entries(job.limits).map(([name, value]) => [name, String(value)]));
  const { url, parameters, secrets, uploads, strict_network, reuse_downloads, screenshots } = job;
  const names = { recipe: job.recipe ?? "", login: job.login ?? "", save_login: job.save_login ?? "" };
  draft.inherited = WRITTEN_NAMES;
  store({ ...draft, ...names, url, parameters, secrets, uploads, strict_network, reuse_downloads, screenshots });
}

/** @param {Draft} draft */
function namesInBraces(draft) {
  const settings = [draft.goal, ...draft.policies].flatMap((digest) => Object.values(draft.settings[digest] ?? {}));
  const names = [draft.url, ...settings].flatMap((text) => [...text.matchAll(PLACEHOLDER)].map((found) => found[1]));
  return [...new Set(names)];
}

/**
 * Those that were ticked, and the stored ones that are named in braces.
 * @param {Draft} draft
 * @param {{name: string}[]} stored
 */
export function secretNames(draft, stored) {
  const named = namesInBraces(draft).filter((name) => stored.some((secret) => secret.name === name));
  return [...new Set([...draft.secrets, ...named])];
}

/**
 * The names in braces that are no secret's.
 * @param {Draft} draft
 */
export function parameterNames(draft) {
  return namesInBraces(draft).filter((name) => !draft.secrets.includes(name));
}

/**
 * @param {Draft} draft
 * @param {any[]} plugins
 */
export function requestOf(draft, plugins) {
  const settingsFor = (/** @type {string} */ digest) =>
    readSettings(
      plugins.find((plugin) => plugin.digest === digest),
      draft.settings[digest],
    );
  const { url, goal, secrets, uploads, strict_network, reuse_downloads, screenshots } = draft;
  const names = parameterNames(draft);
  const isBatch = draft.rows !== "" && names.length > 0;
  const run = {
    ...{ url, goal, secrets, uploads, strict_network, reuse_downloads, screenshots },
    settings: settingsFor(goal),
    policies: draft.policies.map((policy) => ({
      policy,
      settings: settingsFor(policy),
      monitor: draft.monitored.includes(policy),
    })),
    allow: draft.allow.split(/[\s,]+/).filter(Boolean),
    limits: Object.fromEntries(Object.entries(draft.limits).filter(([, text]) => text.trim())),
    parameters: isBatch ? {} : Object.fromEntries(names.map((name) => [name, draft.parameters[name] ?? ""])),
    recipe: draft.recipe.trim() || undefined,
    login: draft.login || undefined,
    save_login: draft.save_login.trim() || undefined,
  };
  if (!isBatch) return { path: "runs", view: "run", body: run };
  const pace = { jobs: Number(draft.jobs) || undefined, max_failures: Number(draft.max_failures) || undefined };
  return { path: "batches", view: "batch", body: { run, rows: draft.rows, again: draft.again, ...pace } };
}

// A form's content. It outlasts other views and a reload, so that nothing which was chosen is lost unseen.
import { useState } from "preact/hooks";
import { newKey, type RunRequest, type Schema } from "../api";
import { policiesOf } from "../run/request";
import { readSettings, settingsAsTexts, type Texts } from "./settings";

type Known = Schema<"Plugins">;

/** The names that drafts are stored under. */
export const NEW_RUN = "run";
export const NEW_JOB = "job/";

const PLACEHOLDER = /\{\{\s*([\p{L}\p{N}_.-][\p{L}\p{N}_. -]*?)\s*\}\}/gu;

export const EMPTY = {
  /** Of a job. */
  name: "",
  url: "",
  /** Plugins go by their digests. */
  goal: "",
  policies: [] as string[],
  monitored: [] as string[],
  settings: {} as Record<string, Texts>,
  parameters: {} as Texts,
  limits: {} as Texts,
  secrets: [] as string[],
  uploads: [] as string[],
  allow: "",
  strict_network: false,
  reuse_downloads: false,
  hand_over: false,
  screenshots: true,
  rehearse: false,
  permit: undefined as RunRequest["permit"],
  recipe: "",
  login: "",
  save_login: "",
  /** Those of `recipe` and `save_login` that were given for an earlier run, and not for this one. */
  inherited: [] as string[],
  /** What to know about the run that it was copied from. */
  notes: [] as string[],
  /** Sending the same draft twice gives one run, even if the first answer was lost. */
  key: "",
};

export type Draft = typeof EMPTY;
export type Editing = { draft: Draft; change: (changes: Partial<Draft>) => void };

/** A run writes under these names, and each was chosen for the parts of the form that are listed with it. */
const CHOSEN_FOR: Record<string, (keyof Draft)[]> = {
  recipe: ["url", "goal", "settings"],
  save_login: ["url", "goal", "settings", "parameters", "secrets", "login"],
};
export const WRITTEN_NAMES = Object.keys(CHOSEN_FOR);

/** Drops an inherited name once the job is another, whose run would overwrite what is stored under that name. */
function changed(draft: Draft, changes: Partial<Draft>): Draft {
  const inherited = draft.inherited.filter((name) => !(name in changes));
  const next = { ...draft, inherited, ...changes };
  const partOf = (from: Draft, part: keyof Draft) =>
    JSON.stringify(part === "settings" ? from.settings[from.goal] : from[part]);
  const outdated = Object.entries(CHOSEN_FOR).filter(
    ([name, parts]) => inherited.includes(name) && parts.some((part) => partOf(draft, part) !== partOf(next, part)),
  );
  return { ...next, ...Object.fromEntries(outdated.map(([name]) => [name, ""])) };
}

export function storeDraft(form: string, draft: Draft) {
  const keyed = { ...draft, key: newKey() };
  sessionStorage.setItem(form, JSON.stringify(keyed));
  return keyed;
}

export function useDraft(form: string, start: Draft) {
  const stored = (): Draft => ({ ...EMPTY, ...(JSON.parse(sessionStorage.getItem(form) ?? "null") ?? start) });
  const [draft, setDraft] = useState(stored);
  const change = (changes: Partial<Draft>) => setDraft(storeDraft(form, changed(stored(), changes)));
  const forget = () => {
    sessionStorage.removeItem(form);
    setDraft(start);
  };
  return { draft, change, forget };
}

export function pluginFor(reference: string, { plugins, names }: Known) {
  const digest = Object.hasOwn(names, reference) ? names[reference] : reference;
  return plugins.find((known) => known.digest === digest || (known.bundled && known.manifest.name === digest));
}

/** Throws if the form would lose a part of it. */
export function draftOf(request: RunRequest, known: Known): Draft {
  const settings: Draft["settings"] = {};
  const choose = (reference: string, given: Record<string, unknown> = {}) => {
    const plugin = pluginFor(reference, known);
    const chosen = plugin?.digest ?? reference;
    settings[chosen] = settingsAsTexts(plugin, given);
    const shown = readSettings(plugin, settings[chosen]);
    const lost = Object.keys(given).find(
      (key) => JSON.stringify(shown[key]) !== JSON.stringify(given[key] ?? undefined),
    );
    if (lost) throw new Error(`the form cannot hold the setting ${lost}, which only the API can give`);
    return chosen;
  };
  const chosen = policiesOf(request);
  const policies = chosen.map(({ policy, settings }) => choose(policy, settings));
  if (new Set(policies).size < policies.length)
    throw new Error("it has one policy twice, which only the API can ask for");
  const { url = "", parameters = {}, secrets = [], uploads = [], permit } = request;
  const { strict_network = false, reuse_downloads = false, screenshots = false, rehearse = false } = request;
  return {
    ...EMPTY,
    ...{ url, parameters, secrets, uploads, permit, strict_network, reuse_downloads, screenshots, rehearse },
    hand_over: request.hand_over ?? false,
    ...{ recipe: request.recipe ?? "", login: request.login ?? "", save_login: request.save_login ?? "" },
    goal: choose(request.goal ?? "", request.settings),
    settings,
    policies,
    monitored: policies.filter((_, at) => chosen[at].monitor),
    limits: Object.fromEntries(Object.entries(request.limits ?? {}).map(([name, value]) => [name, String(value)])),
    allow: request.allow?.join(" ") ?? "",
    inherited: WRITTEN_NAMES,
  };
}

/** The names in braces, in all the texts that a value holds. */
export function namesInBraces(value: unknown): string[] {
  if (typeof value === "string") return [...value.matchAll(PLACEHOLDER)].map((found) => found[1]);
  return value && typeof value === "object" ? [...new Set(Object.values(value).flatMap(namesInBraces))] : [];
}

function placeholdersOf(draft: Draft) {
  return namesInBraces([draft.url, [draft.goal, ...draft.policies].map((digest) => draft.settings[digest])]);
}

/** Those that were ticked, and the stored ones that are named in braces. */
export function secretNames(draft: Draft, stored: { name: string }[]) {
  const named = placeholdersOf(draft).filter((name) => stored.some((secret) => secret.name === name));
  return [...new Set([...draft.secrets, ...named])];
}

export function parameterNames(draft: Draft) {
  return placeholdersOf(draft).filter((name) => !draft.secrets.includes(name));
}

export function requestOf(draft: Draft, known: Known): RunRequest {
  const settingsFor = (digest: string) => readSettings(pluginFor(digest, known), draft.settings[digest]);
  // A name outlasts a new release of the plugin.
  const refer = (digest: string) => {
    const names = [...Object.keys(known.names), pluginFor(digest, known)?.manifest.name ?? ""];
    return names.find((name) => pluginFor(name, known)?.digest === digest) ?? digest;
  };
  const { url, secrets, uploads, strict_network, reuse_downloads, screenshots, rehearse, permit } = draft;
  return {
    ...{ url, secrets, uploads, strict_network, reuse_downloads, screenshots, rehearse, permit },
    hand_over: draft.hand_over,
    goal: refer(draft.goal),
    settings: settingsFor(draft.goal),
    policies: draft.policies.map((digest) => ({
      policy: refer(digest),
      settings: settingsFor(digest),
      monitor: draft.monitored.includes(digest),
    })),
    allow: draft.allow.split(/[\s,]+/).filter(Boolean),
    limits: Object.fromEntries(Object.entries(draft.limits).filter(([, text]) => text.trim())),
    parameters: Object.fromEntries(parameterNames(draft).map((name) => [name, draft.parameters[name] ?? ""])),
    recipe: draft.recipe.trim() || undefined,
    login: draft.login || undefined,
    save_login: draft.save_login.trim() || undefined,
  };
}

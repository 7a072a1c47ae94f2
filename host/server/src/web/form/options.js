// The parts of the form below the goal.
import { Check, Field } from "../parts.js";
import { html } from "../vendor/preact.js";
import { titleOf } from "../views/plugins.js";
import { parameterNames } from "./draft.js";
import { SettingFields } from "./settings.js";

const COMMON_LIMITS = ["max_steps", "timeout", "max_cost", "approval_timeout"];

/** @typedef {import("./draft.js").Draft} Draft */
/** @typedef {import("./draft.js").Editing} Editing */

/**
 * The properties that tie a control to one part of the draft.
 * @param {Editing} editing
 * @param {keyof Draft} part
 */
export function bound({ draft, change }, part) {
  const onValue = (/** @type {unknown} */ value) => change({ [part]: value });
  return typeof draft[part] === "boolean" ? { checked: draft[part], onValue } : { value: draft[part], onValue };
}

/**
 * @param {Editing} editing
 * @param {"policies" | "monitored" | "secrets" | "uploads"} part
 * @param {string} member
 */
function membership({ draft, change }, part, member) {
  const others = draft[part].filter((other) => other !== member);
  const onValue = (/** @type {boolean} */ isIn) => change({ [part]: isIn ? [...others, member] : others });
  return { checked: draft[part].includes(member), onValue };
}

/**
 * What was chosen and has since been deleted stays in sight.
 * @param {string[][]} choices
 * @param {string[]} chosen
 */
export function withDeleted(choices, chosen) {
  const gone = chosen.filter((value) => value && !choices.some(([known]) => known === value));
  return [...choices, ...gone.map((value) => [value, `${value.slice(0, 30)} (deleted)`])];
}

/** @param {{name: string}[]} things */
function byName(things) {
  return things.map(({ name }) => [name, name]);
}

/** @param {{editing: Editing, plugin: any}} props */
export function PluginSettings({ editing: { draft, change }, plugin }) {
  const onTexts = (/** @type {Record<string, string>} */ texts) =>
    change({ settings: { ...draft.settings, [plugin.digest]: texts } });
  return html`<${SettingFields} key=${plugin.digest} plugin=${plugin} texts=${draft.settings[plugin.digest]} onTexts=${onTexts} />`;
}

/** @param {{editing: Editing, plugins: any[], imposed: string[]}} props */
export function Policies({ editing, plugins, imposed }) {
  const policies = plugins.filter((plugin) => plugin.kind === "policy");
  const choices = policies.map((plugin) => [plugin.digest, titleOf(plugin)]);
  const chosen = policies.filter((plugin) => editing.draft.policies.includes(plugin.digest));
  return html`<fieldset>
    <legend>Policies</legend>
    ${imposed.length > 0 && html`<p class="soft">The operator adds ${imposed.join(", ")} to every run.</p>`}
    ${withDeleted(choices, editing.draft.policies).map(
      ([digest, title]) =>
        html`<${Check} key=${digest} label=${title} ...${membership(editing, "policies", digest)} />`,
    )}
    ${chosen.map(
      (plugin) => html`<fieldset class="inner" key=${plugin.digest}>
        <legend>${titleOf(plugin)}</legend>
        <p class="soft">${plugin.manifest.description}</p>
        <${PluginSettings} editing=${editing} plugin=${plugin} />
        <${Check} label="Only record its verdicts" ...${membership(editing, "monitored", plugin.digest)} />
      </fieldset>`,
    )}
  </fieldset>`;
}

/** @param {{editing: Editing, files: {name: string}[]}} props */
export function Parameters({ editing, files }) {
  const { draft, change } = editing;
  const names = parameterNames(draft);
  if (names.length === 0) return null;
  const sources = withDeleted([["", "Typed here, for one run"], ...byName(files)], [draft.rows]);
  const field = (/** @type {string} */ name) =>
    html`<${Field} key=${name} label=${name} required value=${draft.parameters[name] ?? ""}
      onValue=${(/** @type {string} */ text) => change({ parameters: { ...draft.parameters, [name]: text } })} />`;
  const pace = html`<${Field} label="Rows at a time" type="number" min="1" max="64" placeholder="1" ...${bound(editing, "jobs")} />
    <${Field} label="Stop after failures in a row" type="number" min="1" placeholder="5" ...${bound(editing, "max_failures")} />
    <${Check} label="Also do rows that another batch has done" checked=${draft.again}
      onValue=${(/** @type {boolean} */ again) => change({ again })} />`;
  return html`<fieldset>
    <legend>Parameters</legend>
    <${Field} label="Values from" choices=${sources} ...${bound(editing, "rows")}
      help="A sheet from Files starts a batch, with a run for each row. It needs the columns ${names.join(", ")}." />
    <div class="grid">${draft.rows ? pace : names.map(field)}</div>
  </fieldset>`;
}

/** @param {{editing: Editing, part: "secrets" | "uploads", title: string, things: {name: string}[], view: string}} props */
function Picks({ editing, part, title, things, view }) {
  const choices = withDeleted(byName(things), editing.draft[part]);
  return html`<fieldset>
    <legend>${title}</legend>
    ${choices.length === 0 && html`<p class="soft">You have none. <a href="#${view}">Store one</a>; this form is kept.</p>`}
    ${choices.map(([name, text]) => html`<${Check} key=${name} label=${text} ...${membership(editing, part, name)} />`)}
  </fieldset>`;
}

/**
 * A folded part says when something in it is set.
 * @param {{title: string, values: unknown[], children: unknown}} props
 */
function Folded({ title, values, children }) {
  const set = values.flat().filter(Boolean).length;
  return html`<details><summary>${title}${set > 0 && html` <span class="state">${set} set</span>`}</summary>${children}</details>`;
}

/** @param {{editing: Editing, secrets: any[], logins: any[], files: any[], recipes: any[]}} props */
export function Access({ editing, secrets, logins, files, recipes }) {
  const { draft } = editing;
  return html`<${Folded} title="Signing in" values=${[draft.secrets, draft.login, draft.save_login]}>
      <${Picks} editing=${editing} part="secrets" title="Secrets that it may use" things=${secrets} view="secrets" />
      <div class="grid">
        <${Field} label="Start with a saved login" ...${bound(editing, "login")}
          choices=${withDeleted([["", "None"], ...byName(logins)], [draft.login])} />
        <${Field} label="Save the login as" help="It is saved if the run ends as done." ...${bound(editing, "save_login")} />
      </div>
    <//>
    <${Folded} title="Recipe and files" values=${[draft.recipe, draft.uploads, draft.reuse_downloads]}>
      <${Field} label="Recipe" list="recipes" ...${bound(editing, "recipe")}
        help="The first run learns the job under this name, and later ones repeat it without the model. Name it again for a changed job." />
      <datalist id="recipes">${recipes.map(({ name }) => html`<option value=${name} />`)}</datalist>
      <${Picks} editing=${editing} part="uploads" title="Files that it may upload" things=${files} view="files" />
      <${Check} label="Let it upload what it downloads" ...${bound(editing, "reuse_downloads")} />
    <//>
    <${Folded} title="Network" values=${[draft.allow, draft.strict_network]}>
      <${Field} label="Other origins that it may visit" placeholder="https://example.com *.example.org" ...${bound(editing, "allow")} />
      <${Check} label="Load images and scripts from those origins alone" ...${bound(editing, "strict_network")} />
    <//>`;
}

/** @param {{editing: Editing, guide: {name: string, help: string, value: string | null}[]}} props */
export function Limits({ editing, guide }) {
  const { draft, change } = editing;
  const fields = (/** @type {boolean} */ isCommon) =>
    guide
      .filter(({ name }) => COMMON_LIMITS.includes(name) === isCommon)
      .map(
        ({ name, help, value }) => html`<${Field} key=${name} label=${name} help=${help} placeholder=${value ?? "none"}
          value=${draft.limits[name] ?? ""}
          onValue=${(/** @type {string} */ text) => change({ limits: { ...draft.limits, [name]: text } })} />`,
      );
  const rare = Object.entries(draft.limits).filter(([name]) => !COMMON_LIMITS.includes(name));
  return html`<fieldset>
    <legend>Limits</legend>
    <p class="soft">You can lower each of the server's.</p>
    <div class="grid">${fields(true)}</div>
    <${Folded} title="More limits" values=${rare.map(([, text]) => text)}><div class="grid">${fields(false)}</div><//>
  </fieldset>`;
}

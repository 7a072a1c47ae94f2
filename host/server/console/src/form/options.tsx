// The parts of the form below the goal.
import type { ComponentChildren } from "preact";
import type { Plugin, Schema } from "../api";
import { labelOf } from "../format";
import { Check, type Choice, Field } from "../parts/controls";
import { titleOf } from "../views/plugins";
import { type Draft, type Editing, parameterNames } from "./draft";
import { SettingFields, type Texts } from "./settings";

const COMMON_LIMITS = ["max_steps", "timeout", "max_cost", "approval_timeout"];

type PartOf<Type> = { [Part in keyof Draft]: Draft[Part] extends Type ? Part : never }[keyof Draft];
type Named = { name: string }[];
export type Stored = { secrets: Named; logins: Named; files: Named; recipes: Named };

/** These three tie a control to one part of the draft. */
export function text({ draft, change }: Editing, part: PartOf<string>) {
  return { value: draft[part], onValue: (value: string) => change({ [part]: value }) };
}

export function flag({ draft, change }: Editing, part: PartOf<boolean>) {
  return { checked: draft[part], onValue: (value: boolean) => change({ [part]: value }) };
}

function membership({ draft, change }: Editing, part: PartOf<string[]>, member: string) {
  const others = draft[part].filter((other) => other !== member);
  const onValue = (isIn: boolean) => change({ [part]: isIn ? [...others, member] : others });
  return { checked: draft[part].includes(member), onValue };
}

/** What was chosen and has since been deleted stays in sight. */
export function withDeleted(choices: Choice[], chosen: string[]) {
  const gone = chosen.filter((value) => value && !choices.some(([known]) => known === value));
  return [...choices, ...gone.map((value): Choice => [value, `${value.slice(0, 30)} (deleted)`])];
}

export const namesOf = (things: Named) => things.map(({ name }): Choice => [name, name]);
export const titlesOf = (plugins: Plugin[]) => plugins.map((plugin): Choice => [plugin.digest, titleOf(plugin)]);

export function PluginSettings({ editing: { draft, change }, plugin }: { editing: Editing; plugin: Plugin }) {
  const onTexts = (texts: Texts) => change({ settings: { ...draft.settings, [plugin.digest]: texts } });
  return <SettingFields key={plugin.digest} plugin={plugin} texts={draft.settings[plugin.digest]} onTexts={onTexts} />;
}

export function Policies({ editing, plugins, imposed }: { editing: Editing; plugins: Plugin[]; imposed: string[] }) {
  const policies = plugins.filter((plugin) => plugin.kind === "policy");
  const chosen = policies.filter((plugin) => editing.draft.policies.includes(plugin.digest));
  return (
    <fieldset>
      <legend>Policies</legend>
      {imposed.length > 0 && <p class="soft">The operator adds {imposed.join(", ")} to every run.</p>}
      {withDeleted(titlesOf(policies), editing.draft.policies).map(([digest, title]) => (
        <Check key={digest} label={title} {...membership(editing, "policies", digest)} />
      ))}
      {chosen.map((plugin) => (
        <fieldset class="inner" key={plugin.digest}>
          <legend>{titleOf(plugin)}</legend>
          <p class="soft">{plugin.manifest.description}</p>
          <PluginSettings editing={editing} plugin={plugin} />
          <Check label="Only record its verdicts" {...membership(editing, "monitored", plugin.digest)} />
        </fieldset>
      ))}
    </fieldset>
  );
}

export function Parameters({ editing: { draft, change } }: { editing: Editing }) {
  const names = parameterNames(draft);
  if (names.length === 0) return null;
  const field = (name: string) => (
    <Field
      key={name}
      label={name}
      value={draft.parameters[name] ?? ""}
      onValue={(value) => change({ parameters: { ...draft.parameters, [name]: value } })}
    />
  );
  return (
    <fieldset>
      <legend>Values</legend>
      <div class="grid">{names.map(field)}</div>
      <small>To take them from the rows of a sheet, save this as a job.</small>
    </fieldset>
  );
}

type PicksProps = { editing: Editing; part: "secrets" | "uploads"; title: string; things: Named; view: string };

function Picks({ editing, part, title, things, view }: PicksProps) {
  const choices = withDeleted(namesOf(things), editing.draft[part]);
  return (
    <fieldset>
      <legend>{title}</legend>
      {choices.length === 0 && (
        <p class="soft">
          You have none. <a href={`#${view}`}>Store one</a>; this form is kept.
        </p>
      )}
      {choices.map(([name, label]) => (
        <Check key={name} label={label} {...membership(editing, part, name)} />
      ))}
    </fieldset>
  );
}

/** A folded part says when something in it is set. */
function Folded({ title, values, children }: { title: string; values: unknown[]; children: ComponentChildren }) {
  const set = values.flat().filter(Boolean).length;
  return (
    <details>
      <summary>
        {title} {set > 0 && <span class="state">{set} set</span>}
      </summary>
      {children}
    </details>
  );
}

export function Access({ editing, stored, recipeHelp }: { editing: Editing; stored: Stored; recipeHelp: string }) {
  const { draft } = editing;
  const logins = withDeleted([["", "None"], ...namesOf(stored.logins)], [draft.login]);
  return (
    <>
      <Folded title="Signing in" values={[draft.secrets, draft.login, draft.save_login, draft.hand_over]}>
        <Picks
          editing={editing}
          part="secrets"
          title="Secrets that it may use"
          things={stored.secrets}
          view="secrets"
        />
        <div class="grid">
          <Field label="Start with a saved login" choices={logins} {...text(editing, "login")} />
          <Field
            label="Save the login as"
            help="It is saved if the run ends as done."
            {...text(editing, "save_login")}
          />
        </div>
        <Check label="Let it ask me to take over, as for a CAPTCHA" {...flag(editing, "hand_over")} />
      </Folded>
      <Folded title="Recipe and files" values={[draft.recipe, draft.uploads, draft.reuse_downloads]}>
        <Field label="Recipe" input={{ list: "recipes" }} help={recipeHelp} {...text(editing, "recipe")} />
        <datalist id="recipes">
          {stored.recipes.map(({ name }) => (
            <option key={name} value={name} />
          ))}
        </datalist>
        <Picks editing={editing} part="uploads" title="Files that it may upload" things={stored.files} view="files" />
        <Check label="Let it upload what it downloads" {...flag(editing, "reuse_downloads")} />
      </Folded>
      <Folded title="Network" values={[draft.allow, draft.strict_network]}>
        <Field
          label="Other origins that it may visit"
          placeholder="https://example.com *.example.org"
          {...text(editing, "allow")}
        />
        <Check label="Load images and scripts from those origins alone" {...flag(editing, "strict_network")} />
      </Folded>
    </>
  );
}

export function Limits({ editing: { draft, change }, guide }: { editing: Editing; guide: Schema<"ExplainedLimit">[] }) {
  const field = ({ name, help, value }: Schema<"ExplainedLimit">) => (
    <Field
      key={name}
      label={labelOf(name)}
      help={help}
      placeholder={value ?? "none"}
      value={draft.limits[name] ?? ""}
      onValue={(typed) => change({ limits: { ...draft.limits, [name]: typed } })}
    />
  );
  const fields = (isCommon: boolean) => (
    <div class="grid">{guide.filter(({ name }) => COMMON_LIMITS.includes(name) === isCommon).map(field)}</div>
  );
  return (
    <Folded title="Limits" values={Object.values(draft.limits)}>
      <p class="soft">You can lower each of the server's.</p>
      {fields(true)}
      <details>
        <summary>More limits</summary>
        {fields(false)}
      </details>
    </Folded>
  );
}

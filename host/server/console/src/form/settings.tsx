// A plugin's settings as fields, made from its schema. Each is held as the text that was typed.
import type { Plugin } from "../api";
import { labelOf } from "../format";
import { type Choice, Field, type FieldProps } from "../parts/controls";

/** Stands for all settings, where the schema names none. */
const WHOLE = "";
/** A stranger's schema may refer to itself. */
const MAX_DEPTH = 4;

export type Texts = Record<string, string>;

type JsonSchema = {
  $ref?: unknown;
  $defs?: Record<string, JsonSchema>;
  anyOf?: unknown;
  oneOf?: unknown;
  type?: string | string[];
  enum?: unknown[];
  const?: unknown;
  default?: unknown;
  description?: unknown;
  properties?: Record<string, JsonSchema | null>;
  additionalProperties?: unknown;
  required?: unknown;
};

type Setting = { name: string; types: string[]; choices: unknown[]; isRequired: boolean; schema: JsonSchema };

function alternatives(schema: JsonSchema | null, root: JsonSchema, depth = 0): JsonSchema[] {
  const named = typeof schema?.$ref === "string" && root.$defs?.[schema.$ref.replace("#/$defs/", "")];
  const inner = named ? [named] : (schema?.anyOf ?? schema?.oneOf);
  if (!Array.isArray(inner) || depth > MAX_DEPTH) return [schema ?? {}];
  return inner.slice(0, 12).flatMap((one) => alternatives(one, root, depth + 1));
}

function settingsOf(plugin?: Plugin): Setting[] {
  const root = (plugin?.manifest.settings ?? {}) as JsonSchema;
  if (!root.properties && root.additionalProperties !== false) {
    return [{ name: WHOLE, types: ["object"], choices: [], isRequired: false, schema: {} }];
  }
  return Object.entries(root.properties ?? {}).map(([name, schema]) => {
    const forms = alternatives(schema, root).filter((form) => form.type !== "null");
    const types = forms.flatMap((form) => form.type ?? []).filter((type) => type !== "null");
    const listed = forms.map((form) => form.enum ?? (form.const === undefined ? undefined : [form.const]));
    const isFlag = types.length === 1 && types[0] === "boolean";
    const choices = isFlag ? [true, false] : listed.every(Array.isArray) ? listed.flat() : [];
    const isRequired = Array.isArray(root.required) && root.required.includes(name);
    return { name, types, choices: choices.filter((choice) => choice !== null), isRequired, schema: schema ?? {} };
  });
}

export function settingNames(plugin: Plugin) {
  return settingsOf(plugin).map(({ name }) => name);
}

function isText({ types, choices }: Setting) {
  return choices.length === 0 && types.length > 0 && types.every((type) => type === "string");
}

function parse(setting: Setting, text: string): unknown {
  if (isText(setting)) return text;
  try {
    return JSON.parse(text);
  } catch {
    const looksLikeJson = /^\s*[[{]/.test(text);
    if (!looksLikeJson && setting.types.includes("string")) return text;
    if (!looksLikeJson && setting.types.includes("array")) return text.trim().split(/\s*\n\s*/);
    throw new Error(`${labelOf(setting.name || "settings")} must be valid JSON`);
  }
}

export function readSettings(plugin: Plugin | undefined, texts: Texts = {}) {
  const filled = settingsOf(plugin).filter(({ name }) => Object.hasOwn(texts, name) && texts[name] !== "");
  const values = Object.fromEntries(filled.map((setting) => [setting.name, parse(setting, texts[setting.name])]));
  return (values[WHOLE] ?? values) as Record<string, unknown>;
}

export function settingsAsTexts(plugin: Plugin | undefined, values: Record<string, unknown>): Texts {
  const textOf = (setting: Setting) => {
    const value = setting.name === WHOLE ? values : values[setting.name];
    return isText(setting) ? String(value ?? "") : (JSON.stringify(value ?? undefined) ?? "");
  };
  return Object.fromEntries(settingsOf(plugin).map((setting) => [setting.name, textOf(setting)]));
}

function controlFor(setting: Setting): Partial<FieldProps> {
  const { types, choices, isRequired, schema } = setting;
  const shown = typeof schema.default === "string" ? schema.default : JSON.stringify(schema.default ?? undefined);
  if (choices.length > 0) {
    const listed = choices.map((choice): Choice => [JSON.stringify(choice), String(choice)]);
    return { choices: [["", shown ? `${shown} (default)` : ""], ...listed] };
  }
  if (isText(setting)) return { isLong: isRequired, placeholder: shown };
  if (types.length > 0 && types.every((type) => type === "number" || type === "integer")) {
    return { input: { type: "number", step: "any" }, placeholder: shown };
  }
  return { isLong: true, placeholder: types.includes("array") ? "One on each line, or JSON" : "JSON" };
}

type Props = { plugin: Plugin; texts?: Texts; onTexts: (texts: Texts) => void };

export function SettingFields({ plugin, texts = {}, onTexts }: Props) {
  const field = (setting: Setting) => (
    <Field
      key={setting.name}
      label={labelOf(setting.name || "settings")}
      help={String(setting.schema.description ?? "")}
      required={setting.isRequired}
      value={Object.hasOwn(texts, setting.name) ? texts[setting.name] : ""}
      onValue={(text) => onTexts({ ...texts, [setting.name]: text })}
      {...controlFor(setting)}
    />
  );
  const settings = settingsOf(plugin);
  const required = settings.filter((setting) => setting.isRequired);
  const optional = settings.filter((setting) => !setting.isRequired);
  if (required.length === 0 || optional.length === 0) return <>{settings.map(field)}</>;
  return (
    <>
      {required.map(field)}
      <details>
        <summary>More settings</summary>
        {optional.map(field)}
      </details>
    </>
  );
}

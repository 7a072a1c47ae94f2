// A plugin's settings as fields, made from its schema. Each is held as the text that was typed.
import { Field } from "../parts.js";
import { html } from "../vendor/preact.js";

/** Stands for all settings, where the schema names none. */
const WHOLE = "";
/** A stranger's schema may refer to itself. */
const MAX_DEPTH = 4;

/** @typedef {{name: string, types: string[], choices: unknown[], isRequired: boolean, schema: any}} Setting */

/**
 * @param {any} schema
 * @param {any} root
 * @returns {any[]}
 */
function alternatives(schema, root, depth = 0) {
  const named = typeof schema?.$ref === "string" && root.$defs?.[schema.$ref.replace("#/$defs/", "")];
  const inner = named ? [named] : (schema?.anyOf ?? schema?.oneOf);
  if (!Array.isArray(inner) || depth > MAX_DEPTH) return [schema ?? {}];
  return inner.slice(0, 12).flatMap((one) => alternatives(one, root, depth + 1));
}

/**
 * @param {any} plugin
 * @returns {Setting[]}
 */
function settingsOf(plugin) {
  const root = plugin?.manifest.settings ?? {};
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
    return { name, types, choices: choices.filter((choice) => choice !== null), isRequired, schema };
  });
}

/** @param {Setting} setting */
function isText({ types, choices }) {
  return choices.length === 0 && types.length > 0 && types.every((type) => type === "string");
}

/**
 * @param {Setting} setting
 * @param {string} text
 */
function parse(setting, text) {
  if (isText(setting)) return text;
  try {
    return JSON.parse(text);
  } catch {
    const looksLikeJson = /^\s*[[{]/.test(text);
    if (!looksLikeJson && setting.types.includes("string")) return text;
    if (!looksLikeJson && setting.types.includes("array")) return text.trim().split(/\s*\n\s*/);
    throw new Error(`${setting.name ? `The setting ${setting.name}` : "The settings"} must be valid JSON`);
  }
}

/**
 * @param {any} plugin
 * @param {Record<string, string>} texts
 */
export function readSettings(plugin, texts = {}) {
  const filled = settingsOf(plugin).filter(({ name }) => Object.hasOwn(texts, name) && texts[name] !== "");
  const values = Object.fromEntries(filled.map((setting) => [setting.name, parse(setting, texts[setting.name])]));
  return values[WHOLE] ?? values;
}

/**
 * @param {any} plugin
 * @param {Record<string, unknown>} values
 */
export function settingsAsTexts(plugin, values) {
  const textOf = (/** @type {Setting} */ setting) => {
    const value = setting.name === WHOLE ? values : values[setting.name];
    return isText(setting) ? String(value ?? "") : (JSON.stringify(value ?? undefined) ?? "");
  };
  return Object.fromEntries(settingsOf(plugin).map((setting) => [setting.name, textOf(setting)]));
}

/** @param {Setting} setting */
function controlFor(setting) {
  const { types, choices, isRequired, schema } = setting;
  const preset = schema?.default ?? undefined;
  const shown = typeof preset === "string" ? preset : JSON.stringify(preset);
  if (choices.length > 0) {
    const listed = choices.map((choice) => [JSON.stringify(choice), String(choice)]);
    return { choices: [["", shown ? `${shown} (default)` : ""], ...listed] };
  }
  if (isText(setting)) return { tag: isRequired ? "textarea" : "input", placeholder: shown };
  if (types.length > 0 && types.every((type) => type === "number" || type === "integer")) {
    return { type: "number", step: "any", placeholder: shown };
  }
  return { tag: "textarea", placeholder: types.includes("array") ? "One on each line, or JSON" : "JSON" };
}

/** @param {{plugin: any, texts?: Record<string, string>, onTexts: (texts: Record<string, string>) => void}} props */
export function SettingFields({ plugin, texts = {}, onTexts }) {
  const field = (/** @type {Setting} */ setting) => {
    const { name, isRequired, schema } = setting;
    return html`<${Field} key=${name} label=${name || "Settings"} help=${String(schema?.description ?? "")}
      required=${isRequired} value=${Object.hasOwn(texts, name) ? texts[name] : ""} ...${controlFor(setting)}
      onValue=${(/** @type {string} */ text) => onTexts({ ...texts, [name]: text })} />`;
  };
  const settings = settingsOf(plugin);
  const required = settings.filter((setting) => setting.isRequired);
  const optional = settings.filter((setting) => !setting.isRequired).map(field);
  if (required.length === 0 || optional.length === 0) return settings.map(field);
  return html`${required.map(field)}<details><summary>More settings</summary>${optional}</details>`;
}

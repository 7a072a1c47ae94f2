// The form that starts a run. Its fields come from the plugins' settings schemas.
import { get, make, reported, request } from "./api.js";

/** @typedef {{digest: string, kind: string, bundled: boolean, manifest: {name: string, description: string, settings: any}}} Plugin */

/**
 * One setting's field, and a function that reads it: undefined if it was left empty.
 * @param {string} name
 * @param {any} schema
 * @param {boolean} required
 */
function field(name, schema, required) {
  const types = [schema?.type ?? []].flat();
  const choices = Array.isArray(schema?.enum) ? schema.enum : types.includes("boolean") ? [true, false] : null;
  const isNumber = types.includes("number") || types.includes("integer");
  const isJson = !choices && !isNumber && !types.includes("string");
  const hasDefault = schema?.default !== undefined && schema.default !== null;
  const placeholder = hasDefault && !isJson ? String(schema.default) : isJson ? "JSON" : "";
  const options = (choices ?? []).map(
    (/** @type {unknown} */ choice) => new Option(String(choice), JSON.stringify(choice)),
  );
  const input = choices
    ? make("select", { required }, new Option(hasDefault ? `${placeholder} (default)` : "", ""), ...options)
    : isJson
      ? make("textarea", { required, placeholder })
      : make("input", { required, placeholder, type: isNumber ? "number" : "text", step: "any" });
  const read = () => {
    try {
      return input.value === "" ? undefined : choices || isNumber || isJson ? JSON.parse(input.value) : input.value;
    } catch {
      throw new Error(`The setting ${name} takes JSON.`);
    }
  };
  return {
    name,
    read,
    element: make("div", {}, make("label", {}, name, input), make("small", {}, String(schema?.description ?? ""))),
  };
}

/** @param {Plugin} plugin */
function settingsOf(plugin) {
  const schema = plugin.manifest.settings ?? {};
  const required = Array.isArray(schema.required) ? schema.required : [];
  const fields = Object.entries(schema.properties ?? {}).map(([name, property]) =>
    field(name, property, required.includes(name)),
  );
  return {
    element: make("div", {}, make("small", {}, plugin.manifest.description), ...fields.map(({ element }) => element)),
    read: () => Object.fromEntries(fields.map(({ name, read }) => [name, read()])),
  };
}

/** @param {Plugin} plugin */
function title(plugin) {
  return plugin.bundled ? plugin.manifest.name : `${plugin.manifest.name} (${plugin.digest.slice(7, 15)})`;
}

/** @param {string} text */
function checkbox(text) {
  const box = make("input", { type: "checkbox" });
  return { box, label: make("label", { className: "choice" }, box, ` ${text}`) };
}

/** @param {Plugin} plugin */
function policyChoice(plugin) {
  const [{ box, label }, settings, holder] = [checkbox(title(plugin)), settingsOf(plugin), make("div")];
  box.onchange = () => holder.replaceChildren(...(box.checked ? [settings.element] : []));
  return { label, holder, read: () => (box.checked ? [{ policy: plugin.digest, settings: settings.read() }] : []) };
}

/** @param {HTMLElement} main */
export async function showForm(main) {
  /** @type {[{plugins: Plugin[]}, {secrets: {name: string}[]}]} */
  const [{ plugins }, { secrets }] = await Promise.all([get("plugins"), get("secrets")]);
  const goals = plugins.filter((plugin) => plugin.kind === "goal");
  const goal = make("select", {}, ...goals.map((plugin) => new Option(title(plugin), plugin.digest)));
  let settings = settingsOf(goals[0]);
  goal.onchange = () => {
    const chosen = settingsOf(goals[goal.selectedIndex]);
    settings.element.replaceWith(chosen.element);
    settings = chosen;
  };
  const url = make("input", { type: "url", required: true, placeholder: "https://" });
  const allow = make("input", { placeholder: "https://example.com *.example.org" });
  const policies = plugins.filter((plugin) => plugin.kind === "policy").map(policyChoice);
  const secretBoxes = secrets.map(({ name }) => ({ name, ...checkbox(name) }));
  const upload = make("input", { type: "file", accept: ".wasm" });
  upload.onchange = reported(async () => {
    await request("plugins", "POST", upload.files?.[0]);
    await showForm(main);
  });
  const onsubmit = reported(async () => {
    const accepted = await request("runs", "POST", {
      goal: goal.value,
      url: url.value,
      settings: settings.read(),
      policies: policies.flatMap((policy) => policy.read()),
      allow: allow.value.split(/[\s,]+/).filter(Boolean),
      secrets: secretBoxes.filter(({ box }) => box.checked).map(({ name }) => name),
      screenshots: true,
    });
    location.hash = `run/${(await accepted.json()).id}`;
  });
  const more = [make("label", {}, "Other origins that it may visit", allow), ...secretBoxes.map(({ label }) => label)];
  main.replaceChildren(
    make(
      "form",
      { className: "card", onsubmit },
      make("h2", {}, "New run"),
      make("label", {}, "Start URL", url),
      make("label", {}, "Goal", goal),
      settings.element,
      make("p", {}, make("br"), make("strong", {}, "Policies")),
      make("div", {}, ...policies.map(({ label }) => label), ...policies.map(({ holder }) => holder)),
      make(
        "details",
        {},
        make("summary", {}, "Origins, secrets and uploads"),
        ...more,
        make("label", {}, "Upload a plugin", upload),
      ),
      make("button", { className: "main" }, "Start"),
    ),
  );
}

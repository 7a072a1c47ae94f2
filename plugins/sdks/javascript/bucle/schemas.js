// Values checked against JSON Schemas.

/** @typedef {any} Json */
/** @typedef {Record<string, Json>} Schema */

const KEPT_WHEN_STRICT = ["type", "description", "properties", "items", "enum", "const", "anyOf"];

/**
 * Each keyword with the type that it applies to, its test, and what it asks for.
 * @type {[string, string, (value: Json, bound: Json) => boolean, string][]}
 */
const BOUNDS = [
  ["minimum", "number", (value, bound) => value >= bound, "be at least {}"],
  ["maximum", "number", (value, bound) => value <= bound, "be at most {}"],
  ["minLength", "string", (value, bound) => [...value].length >= bound, "have at least {} characters"],
  ["maxLength", "string", (value, bound) => [...value].length <= bound, "have at most {} characters"],
  ["pattern", "string", (value, bound) => new RegExp(bound).test(value), "match {}"],
  ["minItems", "array", (value, bound) => value.length >= bound, "have at least {} items"],
  ["maxItems", "array", (value, bound) => value.length <= bound, "have at most {} items"],
];

/**
 * A closed object with these properties. Each is required unless it has a `default`.
 * @param {Schema} shape Names with their schemas, or a whole schema, which is left as it is.
 * @returns {Schema}
 */
export function objectSchema(shape) {
  if (typeof shape.type === "string") return shape;
  const required = Object.keys(shape).filter((name) => !("default" in shape[name]));
  return { type: "object", properties: shape, required, additionalProperties: false };
}

/**
 * What strict endpoints accept: closed objects, every property required, no bounds.
 * @param {Schema} schema
 * @returns {Schema}
 */
export function strict(schema) {
  const kept = Object.fromEntries(Object.entries(schema).filter(([keyword]) => KEPT_WHEN_STRICT.includes(keyword)));
  if (kept.items) kept.items = strict(kept.items);
  if (kept.anyOf) kept.anyOf = kept.anyOf.map(strict);
  if (!kept.properties) return kept;
  const properties = Object.fromEntries(Object.entries(kept.properties).map(([name, inner]) => [name, strict(inner)]));
  return { ...kept, properties, required: Object.keys(properties), additionalProperties: false };
}

/** @param {Json} value */
function typesOf(value) {
  if (value === null) return ["null"];
  if (Array.isArray(value)) return ["array"];
  return Number.isInteger(value) ? ["number", "integer"] : [typeof value];
}

/**
 * The first way in which a value does not fit.
 * @param {Json} value
 * @param {Schema} schema
 * @param {string} place
 * @returns {string | undefined}
 */
export function faultIn(value, schema, place) {
  const types = typesOf(value);
  if (schema.type && ![schema.type].flat().some((type) => types.includes(type))) {
    return `${place} must be of type ${schema.type}`;
  }
  const choices = schema.enum ?? ("const" in schema ? [schema.const] : [value]);
  if (!choices.includes(value)) return `${place} must be one of ${JSON.stringify(choices)}`;
  const faults = schema.anyOf?.map((/** @type {Schema} */ choice) => faultIn(value, choice, place));
  if (faults?.every(Boolean)) return faults[0];
  for (const [keyword, type, holds, wish] of BOUNDS) {
    if (keyword in schema && types.includes(type) && !holds(value, schema[keyword])) {
      return `${place} must ${wish.replace("{}", () => schema[keyword])}`;
    }
  }
  if (Array.isArray(value)) {
    return value.map((item, index) => faultIn(item, schema.items ?? {}, `${place}[${index}]`)).find(Boolean);
  }
  return types.includes("object") ? faultInObject(value, schema, place) : undefined;
}

/**
 * @param {Record<string, Json>} value
 * @param {Schema} schema
 * @param {string} place
 */
function faultInObject(value, schema, place) {
  const { properties = {}, required = [], additionalProperties = true } = schema;
  const missing = required.find((/** @type {string} */ name) => !Object.hasOwn(value, name));
  if (missing) return `${place} lacks \`${missing}\``;
  const faults = Object.entries(value).map(([name, item]) => {
    const inner = Object.hasOwn(properties, name) ? properties[name] : additionalProperties;
    if (inner === false) return `${place} cannot have \`${name}\``;
    return inner === true ? undefined : faultIn(item, inner, `${place}.${name}`);
  });
  return faults.find(Boolean);
}

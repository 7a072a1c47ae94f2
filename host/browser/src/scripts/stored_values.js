// Values of IndexedDB as JSON, in the notation of Playwright's storage state.

const MAX_STORED_DEPTH = 32;
/** @type {Record<string, any>} */
const TYPED_ARRAYS = {
  i8: Int8Array,
  ui8: Uint8Array,
  ui8c: Uint8ClampedArray,
  i16: Int16Array,
  ui16: Uint16Array,
  i32: Int32Array,
  ui32: Uint32Array,
  f32: Float32Array,
  f64: Float64Array,
  bi64: BigInt64Array,
  bui64: BigUint64Array,
};
/** @type {Record<string, unknown>} */
const SPECIAL_VALUES = {
  undefined: undefined,
  null: null,
  NaN: Number.NaN,
  Infinity: Number.POSITIVE_INFINITY,
  "-Infinity": Number.NEGATIVE_INFINITY,
  "-0": -0,
};

/** @param {Uint8Array} bytes */
function toBase64(bytes) {
  return btoa(Array.from(bytes, (byte) => String.fromCharCode(byte)).join(""));
}

/** @param {string} text */
function fromBase64(text) {
  return Uint8Array.from(atob(text), (letter) => letter.charCodeAt(0)).buffer;
}

/**
 * Throws for what has no notation, such as a key that cannot be exported, a file or a cycle.
 * @param {any} value
 * @param {{id: number}} counter Numbers lists and objects.
 * @returns {unknown}
 */
function encodeStored(value, counter = { id: 0 }, depth = 0) {
  if (depth > MAX_STORED_DEPTH) throw new Error("nested too deeply");
  const special = Object.keys(SPECIAL_VALUES).find((name) => Object.is(SPECIAL_VALUES[name], value));
  if (special) return { v: special };
  if (typeof value === "bigint") return { bi: String(value) };
  if (typeof value !== "object") return value;
  if (value instanceof Date) return { d: value.toISOString() };
  if (value instanceof RegExp) return { r: { p: value.source, f: value.flags } };
  if (value instanceof ArrayBuffer) return { ab: { b: toBase64(new Uint8Array(value)) } };
  const kind = Object.keys(TYPED_ARRAYS).find((name) => value instanceof TYPED_ARRAYS[name]);
  if (kind) return { ta: { b: toBase64(new Uint8Array(value.buffer, value.byteOffset, value.byteLength)), k: kind } };
  counter.id += 1;
  const id = counter.id;
  const inner = (/** @type {unknown} */ part) => encodeStored(part, counter, depth + 1);
  if (Array.isArray(value)) return { a: Array.from(value, inner), id };
  if (Object.getPrototypeOf(value) !== Object.prototype) throw new Error("no notation");
  return { o: Object.entries(value).map(([k, v]) => ({ k, v: inner(v) })), id };
}

/**
 * @param {any} encoded
 * @param {Map<number, unknown>} seen
 * @returns {any}
 */
function decodeStored(encoded, seen = new Map()) {
  if (typeof encoded !== "object" || encoded === null) return encoded;
  if (Array.isArray(encoded)) return decodeTagged(encoded, seen);
  if ("ref" in encoded) return seen.get(encoded.ref);
  if ("v" in encoded) return SPECIAL_VALUES[encoded.v];
  if ("bi" in encoded) return BigInt(encoded.bi);
  if ("d" in encoded) return new Date(encoded.d);
  if ("r" in encoded) return new RegExp(encoded.r.p, encoded.r.f);
  if ("ab" in encoded) return fromBase64(encoded.ab.b);
  if ("ta" in encoded) return new TYPED_ARRAYS[encoded.ta.k](fromBase64(encoded.ta.b));
  /** @type {any} */
  const whole = "a" in encoded ? [] : {};
  seen.set(encoded.id, whole);
  for (const item of encoded.a ?? []) whole.push(decodeStored(item, seen));
  for (const { k, v } of "a" in encoded ? [] : encoded.o) whole[k] = decodeStored(v, seen);
  return whole;
}

/**
 * Newer releases of Playwright write a container as a list that begins with a letter. They read both notations.
 * @param {any[]} tagged
 * @param {Map<number, unknown>} seen
 */
function decodeTagged([tag, ...parts], seen) {
  /** @type {Record<string, any>} */
  const containers = { a: [], o: {}, m: new Map(), s: new Set() };
  const whole = containers[tag];
  seen.set(seen.size + 1, whole);
  const items = parts.map((part) => decodeStored(part, seen));
  for (const [place, item] of items.entries()) {
    if (tag === "a") whole.push(item);
    else if (tag === "s") whole.add(item);
    else if (place % 2 === 0) continue;
    else if (tag === "m") whole.set(items[place - 1], item);
    else whole[items[place - 1]] = item;
  }
  return whole;
}

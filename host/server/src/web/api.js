// Talks to the server, as the tenant who is signed in.

const TOKEN = "token";
/** All that a token can hold. A header could not carry much else. */
const PLAIN = /^[\x21-\x7e]+$/;
const WRONG_TOKEN = "That is a wrong token. Copy it again, with nothing around it.";
/** In place of a status, where there was no answer. */
export const UNREACHABLE = 0;

export class ApiError extends Error {
  /**
   * @param {string} message
   * @param {number} status
   */
  constructor(message, status) {
    super(message);
    this.status = status;
  }
}

/** @param {unknown} error */
export function asApiError(error) {
  return error instanceof ApiError ? error : new ApiError("The server cannot be reached.", UNREACHABLE);
}

export function isSignedIn() {
  return PLAIN.test(sessionStorage.getItem(TOKEN) ?? "");
}

/** @param {string} token */
export async function signIn(token) {
  if (!PLAIN.test(token)) throw new Error(WRONG_TOKEN);
  await request("tenant", { token });
  sessionStorage.setItem(TOKEN, token);
  dispatchEvent(new CustomEvent("session", { detail: "" }));
}

/** @param {string} [reason] */
export function signOut(reason = "") {
  sessionStorage.clear();
  dispatchEvent(new CustomEvent("session", { detail: reason }));
}

/**
 * @param {string} path
 * @param {{method?: string, body?: unknown, headers?: Record<string, string>, signal?: AbortSignal, token?: string}} [options]
 */
export async function request(path, { body, headers, token, ...options } = {}) {
  const bearer = token ?? sessionStorage.getItem(TOKEN);
  const response = await fetch(`v1/${path}`, {
    ...options,
    headers: { ...headers, authorization: `Bearer ${bearer}` },
    body: body === undefined || body instanceof File ? body : JSON.stringify(body),
  }).catch((error) => Promise.reject(asApiError(error)));
  if (response.ok) return response;
  if (response.status === 401) {
    if (bearer === sessionStorage.getItem(TOKEN)) signOut("Your token no longer works. Sign in with a new one.");
    throw new ApiError(WRONG_TOKEN, response.status);
  }
  const problem = await response.json().catch(() => ({}));
  throw new ApiError(problem.detail ?? `The server answered ${response.status}.`, response.status);
}

/**
 * @param {string} method
 * @param {string} path
 * @param {unknown} [body]
 */
export function send(method, path, body) {
  return request(path, { method, body });
}

/**
 * A link cannot carry the token, so the file is fetched first.
 * @param {string} path
 * @param {string} name
 */
export async function save(path, name) {
  const link = document.createElement("a");
  link.href = URL.createObjectURL(await (await request(path)).blob());
  link.download = name;
  link.click();
  setTimeout(() => URL.revokeObjectURL(link.href), 60_000);
}

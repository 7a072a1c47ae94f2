// The typed client. Its types are generated from the server's OpenAPI document.
import createClient from "openapi-fetch";
import type { components, paths } from "./schema";
import { Signal } from "./signal";

export type Schema<Name extends keyof components["schemas"]> = components["schemas"][Name];
export type Run = Schema<"RunView">;
export type Batch = Schema<"BatchView">;
export type Plugin = Schema<"PluginInfo">;
export type RunRequest = Schema<"RunRequest">;
export type SavedJob = Schema<"JobVersion">;

/** In place of a status, where there was no answer. */
export const UNREACHABLE = 0;
/** A proxy may have put the server under a path. */
export const BASE = new URL(".", location.href).href;

export class ApiError extends Error {
  constructor(
    message: string,
    readonly status: number,
  ) {
    super(message);
  }
}

export function asApiError(error: unknown) {
  return error instanceof ApiError ? error : new ApiError("The server cannot be reached.", UNREACHABLE);
}

/** Whether the server refused because the site may have this already. */
export function isRepeat(error: unknown): error is ApiError {
  return error instanceof ApiError && error.status === 409 && error.message.includes('"again"');
}

/** Undefined until the server has said. The reason tells why a session has ended. */
export const session = new Signal<{ isOpen: boolean; reason?: string } | undefined>(undefined);

async function checkedFetch(request: Request) {
  const response = await fetch(request).catch((error) => Promise.reject(asApiError(error)));
  if (response.ok) return response;
  if (response.status === 401 && session.value?.isOpen !== false) {
    session.set({ isOpen: false, reason: session.value && "Your session has ended. Sign in again." });
  }
  const problem: Partial<Schema<"Problem">> = await response.json().catch(() => ({}));
  throw new ApiError(problem.detail ?? `The server answered ${response.status}.`, response.status);
}

/** Each call throws an ApiError unless it succeeds. */
export const api = createClient<paths>({ baseUrl: BASE, fetch: checkedFetch });

export async function body<T>(call: Promise<{ data?: T }>) {
  return (await call).data as T;
}

export const byId = (id: string) => ({ params: { path: { id } } });
export const byName = (name: string) => ({ params: { path: { name } } });

/** For a route that takes a file's bytes. */
export function bytesOf(content: Blob | string) {
  return { body: "", bodySerializer: () => content, headers: { "content-type": "application/octet-stream" } };
}

export async function signIn(token: string) {
  const wrong = new Error("That is a wrong token. Copy it again, with nothing around it.");
  // A header could not carry much else.
  if (!/^[\x21-\x7e]+$/.test(token)) throw wrong;
  await api
    .POST("/v1/session", { headers: { authorization: `Bearer ${token}` } })
    .catch((error) => Promise.reject(error.status === 401 ? wrong : error));
  session.set({ isOpen: true });
}

export async function signOut() {
  await api.DELETE("/v1/session");
  session.set({ isOpen: false });
}

/** It is fetched first, so that a refusal is shown and not saved. */
export async function save(call: Promise<{ data?: Blob }>, name: string) {
  const link = document.createElement("a");
  link.href = URL.createObjectURL((await body(call)) ?? new Blob());
  link.download = name;
  link.click();
  setTimeout(() => URL.revokeObjectURL(link.href), 60_000);
}

/** A request with this key starts one run or batch, however often it is sent. */
export function newKey() {
  return crypto.getRandomValues(new Uint32Array(4)).join("-");
}

// State that comes from the server. It is polled: a browser gives all its tabs six connections to share.
import { asApiError, request, UNREACHABLE } from "./api.js";
import { useEffect, useRef, useState } from "./vendor/preact.js";

const RETRY_MS = 2000;
const PATIENCE_MS = 15_000;
export const LIVE_MS = 1000;

/** @typedef {import("./api.js").ApiError} ApiError */
/** @typedef {{data: any, error?: ApiError, reload: () => void}} Resource */

/**
 * Repeats `step` while its component is shown, and after errors that may pass. Returns the error while it lasts.
 * @param {(signal: AbortSignal) => Promise<number | undefined>} step gives the pause before the next time, if any
 * @param {unknown[]} inputs
 */
export function useRepeated(step, inputs) {
  const [error, setError] = useState(/** @type {ApiError | undefined} */ (undefined));
  useEffect(() => {
    const leaving = new AbortController();
    let timer = 0;
    const repeat = async () => {
      const outcome = await step(leaving.signal).then(
        (pause) => ({ pause, failure: undefined }),
        (thrown) => ({ pause: RETRY_MS, failure: asApiError(thrown) }),
      );
      if (leaving.signal.aborted) return;
      setError(outcome.failure);
      const status = outcome.failure?.status ?? UNREACHABLE;
      const isFinal = status >= 400 && status < 500 && status !== 429;
      if (outcome.pause !== undefined && !isFinal) timer = setTimeout(repeat, outcome.pause);
    };
    repeat();
    return () => {
      leaving.abort();
      clearTimeout(timer);
    };
  }, inputs);
  return error;
}

/**
 * A server that has stopped answering must show as much as one that is down.
 * @param {AbortSignal} signal
 */
export function impatient(signal) {
  return AbortSignal.any([signal, AbortSignal.timeout(PATIENCE_MS)]);
}

/**
 * @param {string} path
 * @param {(data: any) => boolean} [isLive] whether to keep reading it
 * @returns {Resource}
 */
export function useResource(path, isLive) {
  const [loaded, setLoaded] = useState({ path, data: undefined });
  const [version, setVersion] = useState(0);
  const error = useRepeated(
    async (signal) => {
      const data = await (await request(path, { signal: isLive ? impatient(signal) : signal })).json();
      if (!signal.aborted) setLoaded({ path, data });
      return isLive?.(data) ? LIVE_MS : undefined;
    },
    [path, version],
  );
  return { data: loaded.path === path ? loaded.data : undefined, error, reload: () => setVersion((last) => last + 1) };
}

export const always = () => true;

/**
 * Does one thing at a time, so that a double click counts once.
 * @returns {[boolean, (work: () => Promise<unknown>) => Promise<void>]}
 */
export function useTurn() {
  const isTaken = useRef(false);
  const [isBusy, setBusy] = useState(false);
  const take = async (/** @type {() => Promise<unknown>} */ work) => {
    if (isTaken.current) return;
    isTaken.current = true;
    setBusy(true);
    await work().finally(() => {
      isTaken.current = false;
      setBusy(false);
    });
  };
  return [isBusy, take];
}

/**
 * @param {string} name
 * @param {(event: any) => void} listener
 */
export function useWindowEvent(name, listener) {
  useEffect(() => {
    addEventListener(name, listener);
    return () => removeEventListener(name, listener);
  }, []);
}

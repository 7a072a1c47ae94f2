// State that comes from the server.
import { useEffect, useRef, useState } from "preact/hooks";
import { type ApiError, asApiError, UNREACHABLE } from "./api";
import { changes } from "./updates";

const RETRY_MS = 2000;
const PATIENCE_MS = 60_000;

export type Resource<T> = { data?: T; error?: ApiError };

type Options<T> = {
  /** Such data is not read again. */
  isFinal?: (data: T) => boolean;
  /** Shows the last inputs' data until the new has come. */
  keepsStale?: boolean;
};

/** Reads when its inputs change, when the server tells of a change, and after an error that may pass. */
export function useResource<T>(
  load: (signal: AbortSignal) => Promise<T>,
  inputs: unknown[] = [],
  { isFinal, keepsStale }: Options<T> = {},
): Resource<T> {
  const key = JSON.stringify(inputs);
  const [state, setState] = useState<Resource<T> & { key: string }>({ key });
  useEffect(() => {
    const leaving = new AbortController();
    let [timer, isReading, isOutdated] = [0, false, false];
    const read = async () => {
      clearTimeout(timer);
      isOutdated = isReading;
      if (isReading) return;
      isReading = true;
      const signal = AbortSignal.any([leaving.signal, AbortSignal.timeout(PATIENCE_MS)]);
      const { data, error }: Resource<T> = await load(signal).then(
        (data) => ({ data }),
        (thrown) => ({ error: asApiError(thrown) }),
      );
      isReading = false;
      if (leaving.signal.aborted) return;
      const mayPass = error && (error.status === UNREACHABLE || error.status === 429 || error.status >= 500);
      setState((last) => ({ key, error, data: mayPass && last.key === key ? last.data : data }));
      if (data !== undefined && isFinal?.(data)) stopListening();
      else if (mayPass) timer = setTimeout(read, RETRY_MS);
      else if (isOutdated) read();
    };
    const stopListening = changes.listen(read);
    read();
    return () => {
      leaving.abort();
      stopListening();
      clearTimeout(timer);
    };
  }, [key]);
  return state.key === key || keepsStale ? state : {};
}

/** Does one thing at a time, so that a double click counts once. */
export function useTurn() {
  const isTaken = useRef(false);
  const [isBusy, setBusy] = useState(false);
  const take = async (work: () => Promise<unknown>) => {
    if (isTaken.current) return;
    isTaken.current = true;
    setBusy(true);
    await work().finally(() => {
      isTaken.current = false;
      setBusy(false);
    });
  };
  return [isBusy, take] as const;
}

/** The value, once it has stayed the same for a moment. */
export function useSettled<T>(value: T, pause = 200) {
  const [settled, setSettled] = useState(value);
  useEffect(() => {
    const timer = setTimeout(() => setSettled(value), pause);
    return () => clearTimeout(timer);
  }, [value]);
  return settled;
}

// A value outside the components, which they can follow.
import { useEffect, useState } from "preact/hooks";

export class Signal<T> {
  #listeners = new Set<() => void>();

  constructor(public value: T) {}

  set(value: T) {
    this.value = value;
    for (const listener of [...this.#listeners]) listener();
  }

  /** Returns what stops the listening. */
  listen(listener: () => void) {
    this.#listeners.add(listener);
    return () => void this.#listeners.delete(listener);
  }
}

export function useSignal<T>(signal: Signal<T>) {
  const [, setSeen] = useState(signal.value);
  useEffect(() => {
    const follow = () => setSeen(() => signal.value);
    follow();
    return signal.listen(follow);
  }, [signal]);
  return signal.value;
}

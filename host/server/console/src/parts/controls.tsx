// Buttons, forms and fields.
import type { ComponentChildren } from "preact";
import { useId, useState } from "preact/hooks";
import { sentence } from "../format";
import { useTurn } from "../hooks";
import { Signal, useSignal } from "../signal";
import { noteChange } from "../updates";
import { Problem } from "./layout";

const failures = new Signal<{ task: string; error: unknown }[]>([]);

function report(task: string, error?: unknown) {
  failures.set([...failures.value.filter((other) => other.task !== task), ...(error ? [{ task, error }] : [])]);
}

/** What buttons could not do. Each stays until it is dismissed or done, also if its button has gone. */
export function Failures() {
  const shown = useSignal(failures).map(({ task, error }) => (
    <div class="problem row" key={task}>
      <p role="alert">
        <strong>{task} failed.</strong> {sentence(error)}
      </p>
      <button type="button" onClick={() => report(task)}>
        Dismiss
      </button>
    </div>
  ));
  return <>{shown}</>;
}

type ButtonProps = {
  label: string;
  /** What it acts on, where a view has several alike. */
  of?: string;
  /** A question to confirm first. */
  ask?: string | false;
  look?: "main" | "small";
  /** Takes the error, in place of the list of failures. */
  onError?: (error: unknown) => void;
  act: () => unknown;
};

/** The second click of a double click does nothing, since another button may have come under the pointer. */
export function Button({ label, of, ask, look, onError, act }: ButtonProps) {
  const [isBusy, take] = useTurn();
  const task = of ? `${label} ${of}` : label;
  const work = async () => {
    if (ask && !confirm(ask)) return;
    try {
      await act();
      report(task);
      noteChange();
    } catch (error) {
      (onError ?? ((thrown) => report(task, thrown)))(error);
    }
  };
  const onClick = (event: MouseEvent) => event.detail < 2 && take(work);
  return (
    <button type="button" class={look} aria-label={of && task} aria-disabled={isBusy} onClick={onClick}>
      {label}
    </button>
  );
}

export type Entries = {
  text: (name: string) => string;
  file: (name: string) => File;
  /** The label of the button that was pressed. */
  button: string;
};

type FormProps = {
  label: string;
  /** Further buttons that send the form. */
  also?: string[];
  /** It may give a sentence that says what was done. The fields are emptied then. */
  act: (entries: Entries) => Promise<unknown>;
  beside?: ComponentChildren;
  children?: ComponentChildren;
};

export function Form({ label, also = [], act, beside, children }: FormProps) {
  const [isBusy, take] = useTurn();
  const [result, setResult] = useState<{ done?: string; error?: unknown }>({});
  const onSubmit = (event: SubmitEvent) => {
    event.preventDefault();
    const form = event.currentTarget as HTMLFormElement;
    const sent = new FormData(form);
    const entries: Entries = {
      text: (name) => String(sent.get(name) ?? ""),
      file: (name) => sent.get(name) as File,
      button: event.submitter?.textContent ?? label,
    };
    take(async () => {
      try {
        const done = await act(entries);
        if (typeof done === "string") form.reset();
        setResult(typeof done === "string" ? { done } : {});
        noteChange();
      } catch (error) {
        setResult({ error });
      }
    });
  };
  return (
    <form onSubmit={onSubmit}>
      {children}
      <Problem error={result.error} />
      <div class="row submit">
        {[label, ...also].map((text) => (
          <button key={text} type="submit" class={text === label ? "main" : undefined} aria-disabled={isBusy}>
            {text}
          </button>
        ))}
        {beside}
        <span role="status" class={isBusy ? "soft" : "done"}>
          {isBusy ? "Working…" : result.done}
        </span>
      </div>
    </form>
  );
}

/** A value and its text. */
export type Choice = [string, string];

export type FieldProps = {
  label: string;
  help?: string;
  choices?: Choice[];
  isLong?: boolean;
  onValue?: (value: string) => void;
  name?: string;
  value?: string;
  defaultValue?: string;
  required?: boolean;
  readonly?: boolean;
  placeholder?: string;
  /** The attributes that only an `input` has. */
  input?: Record<string, string | number | boolean>;
};

export function Field({ label, help, choices, isLong, onValue, input, ...own }: FieldProps) {
  const id = useId();
  const onInput = (event: Event) => onValue?.((event.currentTarget as HTMLInputElement).value);
  const shared = { id, "aria-describedby": help ? `${id}-help` : undefined, onInput, ...own };
  const option = ([value, text]: Choice) => (
    <option key={value} value={value}>
      {text}
    </option>
  );
  const typed = isLong ? <textarea {...shared} /> : <input {...shared} {...input} />;
  return (
    <div class="field">
      <label for={id}>{label}</label>
      {choices ? <select {...shared}>{choices.map(option)}</select> : typed}
      {help && <small id={`${id}-help`}>{help}</small>}
    </div>
  );
}

type CheckProps = { label: string; name?: string; checked?: boolean; onValue?: (isChecked: boolean) => void };

export function Check({ label, onValue, ...own }: CheckProps) {
  return (
    <label class="check">
      <input type="checkbox" onChange={(event) => onValue?.(event.currentTarget.checked)} {...own} /> {label}
    </label>
  );
}

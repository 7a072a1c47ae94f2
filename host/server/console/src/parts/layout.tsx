// What the views are made of. Text only ever goes in as text.
import { type ComponentChildren, Fragment } from "preact";
import { useEffect, useRef } from "preact/hooks";
import { type Run, UNREACHABLE } from "../api";
import { sentence } from "../format";
import type { Resource } from "../hooks";

type Titled = { title: string; children?: ComponentChildren };

/** It takes the focus, which tells a keyboard and a screen reader that the view has changed. */
export function Heading({ title, children }: Titled) {
  const heading = useRef<HTMLHeadingElement>(null);
  useEffect(() => heading.current?.focus({ preventScroll: true }), []);
  return (
    <div class="heading">
      <h1 tabindex={-1} ref={heading}>
        {title}
      </h1>
      {children}
    </div>
  );
}

export function Card({ title, children }: Partial<Titled>) {
  return (
    <section class="card">
      {title && <h2>{title}</h2>}
      {children}
    </section>
  );
}

export function Problem({ error }: { error: unknown }) {
  if (!error) return null;
  return (
    <p class="problem" role="alert">
      {sentence(error)}
    </p>
  );
}

type LoadedProps<Data extends unknown[]> = {
  from: [...{ [At in keyof Data]: Resource<Data[At]> }];
  children: (...data: Data) => ComponentChildren;
};

/** Shows the last known data beside an error. That the server is down is said once, among the notices. */
export function Loaded<Data extends unknown[]>({ from, children }: LoadedProps<Data>) {
  const error = from.find((resource) => resource.error)?.error;
  const data = from.map((resource) => resource.data);
  if (!data.includes(undefined)) {
    return (
      <>
        <Problem error={error?.status !== UNREACHABLE && error} />
        {children(...(data as Data))}
      </>
    );
  }
  if (error) return <Problem error={error} />;
  return (
    <p class="soft" role="status">
      Loading…
    </p>
  );
}

export type Columns<Row> = Record<string, (row: Row) => ComponentChildren>;
type TableProps<Row> = { empty?: ComponentChildren; rows: Row[]; columns: Columns<Row>; keyOf: (row: Row) => string };

/** On a narrow screen each row becomes a block, with the headings as labels. */
export function Table<Row>({ empty, rows, columns, keyOf }: TableProps<Row>) {
  if (rows.length === 0) return <p class="empty">{empty}</p>;
  const cells = (row: Row) =>
    Object.entries(columns).map(([heading, cell]) => (
      <td key={heading} data-label={heading}>
        <div>{cell(row)}</div>
      </td>
    ));
  return (
    <table class="stacking">
      <Headings names={Object.keys(columns)} />
      <tbody>
        {rows.map((row) => (
          <tr key={keyOf(row)}>{cells(row)}</tr>
        ))}
      </tbody>
    </table>
  );
}

export function Headings({ names }: { names: string[] }) {
  const heading = (name: string) => <th scope="col">{name}</th>;
  return (
    <thead>
      <tr>{names.map(heading)}</tr>
    </thead>
  );
}

/** Leaves out those that have no value. */
export function Facts({ facts }: { facts: Record<string, ComponentChildren> }) {
  const known = Object.entries(facts).filter(([, value]) => value && !(Array.isArray(value) && value.length === 0));
  return (
    <dl>
      {known.map(([name, value]) => (
        <Fragment key={name}>
          <dt>{name}</dt>
          <dd>{value}</dd>
        </Fragment>
      ))}
    </dl>
  );
}

export function paragraphs(lines: string[] = []) {
  return lines.map((line, at) => <p key={at}>{line}</p>);
}

export function State({ run: { status, code } }: { run: Run }) {
  const isPlain = !code || code === status;
  return <span class={`state ${status}`}>{isPlain ? status : `${status}: ${code}`}</span>;
}

type PagerProps = { next?: string | null; isFirst: boolean; onPage: (before: string | undefined) => void };

export function Pager({ next, isFirst, onPage }: PagerProps) {
  return (
    <p class="row">
      {!isFirst && (
        <button type="button" onClick={() => onPage(undefined)}>
          First page
        </button>
      )}
      {next && (
        <button type="button" onClick={() => onPage(next)}>
          Next page
        </button>
      )}
    </p>
  );
}

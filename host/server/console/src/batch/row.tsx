// One row, as it was when it was opened. Each request names its run, so none acts on a later one.
import { useEffect, useRef, useState } from "preact/hooks";
import { api, byId, type Schema } from "../api";
import { listed } from "../format";
import { unlessRepeated } from "../job/starting";
import { Button, type Entries, Field, Form } from "../parts/controls";
import { Facts, Problem, paragraphs } from "../parts/layout";
import { linkTo } from "../routes";
import { RowStatus } from "./states";

type Line = Schema<"SheetLine">;
/** With no line, it closes. */
type Props = { line: Line; columns: Schema<"SheetColumn">[]; onLine: (line?: Line) => void };

const REPEATABLE: Line["state"][] = ["not-done", "left", "rehearsed", "skipped"];

function Correction({ line, columns, onLine }: Props) {
  const used = columns.flatMap(({ heading, parameter }, at) =>
    parameter ? [{ heading, parameter, cell: line.cells[at] }] : [],
  );
  const rerun = async ({ text }: Entries) => {
    const typed = used.map((column) => ({ ...column, value: text(column.heading).replaceAll("\r\n", "\n") }));
    const changed = typed.filter(({ value, cell }) => value !== cell);
    const parameters = Object.fromEntries(changed.map(({ parameter, value }) => [parameter, value]));
    const named = `Row ${line.row}: ${listed(Object.fromEntries(typed.map(({ heading, value }) => [heading, value])))}`;
    const send = (again: boolean) =>
      api.POST("/v1/runs/{id}/rerun", { ...byId(line.run), body: { parameters, again } });
    if (await unlessRepeated(named, send)) onLine();
  };
  return (
    <Form label="Run this row" act={rerun}>
      {used.map(({ heading, cell }) => (
        <Field key={heading} label={heading} name={heading} defaultValue={cell} isLong={cell.includes("\n")} />
      ))}
    </Form>
  );
}

function Doubt({ line, onLine }: Props) {
  const [error, setError] = useState<unknown>();
  const settle = (saved: boolean) => async () => {
    await api.POST("/v1/runs/{id}/settle", { ...byId(line.run), body: { saved } });
    onLine(saved ? undefined : { ...line, state: "not-done", wrote: "no" });
  };
  const question = `Row ${line.row} (${line.cells.filter(Boolean).join(", ")}) is not at the site, and may be entered again?`;
  return (
    <div class="note">
      <p>This row did not end as done, and may have been saved all the same. Look for it at the site.</p>
      <Problem error={error} />
      <div class="row">
        {line.state !== "saved" && <Button label="The site has it" onError={setError} act={settle(true)} />}
        <Button label="The site does not have it" ask={question} onError={setError} act={settle(false)} />
      </div>
    </div>
  );
}

export function RowDialog(props: Props) {
  const { line, columns, onLine } = props;
  const dialog = useRef<HTMLDialogElement>(null);
  useEffect(() => {
    const opener = document.activeElement as HTMLElement | null;
    dialog.current?.showModal();
    return () => void setTimeout(() => opener?.focus());
  }, []);
  const isRepeatable = REPEATABLE.includes(line.state);
  const cells = columns.map(({ heading, parameter }, at) => [heading, !(parameter && isRepeatable) && line.cells[at]]);
  const facts = {
    Status: <RowStatus state={line.state} />,
    Message: line.message,
    Answer: line.output,
    Wrote: line.wrote && paragraphs([line.wrote, ...line.writes]),
    Run: <a href={linkTo("run", line.run)}>its steps and pictures</a>,
  };
  return (
    <dialog ref={dialog} class="card" aria-labelledby="row-title" onClose={() => onLine()}>
      <div class="heading spread">
        <h2 id="row-title">{`Row ${line.row}, on line ${line.line}`}</h2>
        <button type="button" onClick={() => onLine()}>
          Close
        </button>
      </div>
      <Facts facts={facts} />
      <Facts facts={Object.fromEntries(cells)} />
      {(line.state === "in-doubt" || line.state === "saved") && <Doubt {...props} />}
      {isRepeatable && <Correction {...props} />}
    </dialog>
  );
}

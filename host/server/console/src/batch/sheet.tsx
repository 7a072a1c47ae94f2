// A batch's rows under its sheet's own columns. Only those near the screen are read and drawn.
import { useState } from "preact/hooks";
import { api, body, type Schema } from "../api";
import { count } from "../format";
import { useResource, useSettled } from "../hooks";
import { type Choice, Field } from "../parts/controls";
import { Card, Headings, Loaded } from "../parts/layout";
import { RowDialog } from "./row";
import { RowStatus, STATES } from "./states";

/** As in the style sheet, in pixels. */
const ROW_HEIGHT = 40;
/** Three such stretches are drawn, and the screen is in the middle one. */
const STRETCH = 40;

type Line = Schema<"SheetLine">;
type Page = Schema<"SheetPage"> & { offset: number };

/** A cell shows only its start, and the site's own words come last in a message. */
function gistOf({ message, output }: Line) {
  return /the site says .*/.exec(message)?.[0] ?? (message || output);
}

function Rows({
  page,
  onScroll,
  onOpen,
}: {
  page: Page;
  onScroll: (row: number) => void;
  onOpen: (line: Line) => void;
}) {
  const { columns, rows, matching, offset } = page;
  if (matching === 0) return <p class="empty">No row fits.</p>;
  const row = (line: Line, at: number) => (
    <tr key={line.row} aria-rowindex={offset + at + 2}>
      <td>
        <button type="button" class="small" onClick={() => onOpen(line)}>
          Row {line.row}
        </button>
      </td>
      <td>
        <RowStatus state={line.state} />
      </td>
      {[...line.cells, line.wrote, gistOf(line)].map((cell, column) => (
        <td key={column}>{cell}</td>
      ))}
    </tr>
  );
  const below = Math.max(0, matching - offset - rows.length);
  return (
    <section
      class="scrolling sheet"
      tabindex={0}
      aria-label="Rows"
      onScroll={(event) => onScroll(event.currentTarget.scrollTop / ROW_HEIGHT)}
    >
      <div style={{ paddingBlock: `${offset * ROW_HEIGHT}px ${below * ROW_HEIGHT}px` }}>
        <table aria-rowcount={matching + 1}>
          <Headings names={["Row", "Status", ...columns.map(({ heading }) => heading), "Wrote", "Message"]} />
          <tbody>{rows.map(row)}</tbody>
        </table>
      </div>
    </section>
  );
}

export function Sheet({ id }: { id: string }) {
  const [state, setState] = useState("");
  const [words, setWords] = useState("");
  const [opened, setOpened] = useState<Line>();
  const [place, setPlace] = useState({ filter: "", offset: 0 });
  const wanted = { state: (state || undefined) as Line["state"] | undefined, q: useSettled(words).trim() || undefined };
  const filter = JSON.stringify(wanted);
  const offset = useSettled(place.filter === filter ? place.offset : 0, 30);
  const read = async (signal: AbortSignal): Promise<Page> => {
    const params = { path: { id }, query: { ...wanted, offset, limit: 3 * STRETCH } };
    return { ...(await body(api.GET("/v1/batches/{id}/sheet", { params, signal }))), offset };
  };
  const page = useResource(read, [filter, offset], { keepsStale: true });
  const counts = page.data?.counts ?? {};
  const present = Object.entries(STATES).filter(([name]) => counts[name] || name === state);
  const choices = present.map(([name, [word]]): Choice => [name, `${word} (${counts[name] ?? 0})`]);
  const onScroll = (row: number) => {
    const nearest = Math.max(0, Math.floor(row / STRETCH) - 1) * STRETCH;
    setPlace((last) => (last.filter === filter && last.offset === nearest ? last : { filter, offset: nearest }));
  };
  return (
    <Card title={page.data ? count(page.data.matching, "row") : "Rows"}>
      <div class="grid filters">
        <Field
          label="Search"
          input={{ type: "search" }}
          placeholder="Words in its cells"
          value={words}
          onValue={setWords}
        />
        <Field label="Status" choices={[["", "any"], ...choices]} value={state} onValue={setState} />
      </div>
      <Loaded from={[page]}>
        {(shown) => (
          <>
            <Rows key={filter} page={shown} onScroll={onScroll} onOpen={setOpened} />
            {opened && <RowDialog line={opened} columns={shown.columns} onLine={setOpened} />}
          </>
        )}
      </Loaded>
    </Card>
  );
}

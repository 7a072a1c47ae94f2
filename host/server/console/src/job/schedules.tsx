import { api, byId, type SavedJob, type Schema } from "../api";
import { moment } from "../format";
import { Button, Check, type Entries, Field, Form } from "../parts/controls";
import { type Columns, Loaded, Table } from "../parts/layout";
import { useSchedules } from "../resources";
import { linkTo } from "../routes";
import { chosenSheet, parametersOf, SheetFields } from "./starting";

type Schedule = Schema<"Schedule">;

const runOf = ({ request }: Schedule) => request.run ?? request.batch?.run;

function Actions({ schedule: { id, paused } }: { schedule: Schedule }) {
  const own = byId(id);
  return (
    <div class="row">
      <Button
        label={paused ? "Resume" : "Pause"}
        act={() => api.POST(`/v1/schedules/{id}/${paused ? "resume" : "pause"}`, own)}
      />
      <Button
        label="Run now"
        ask="Run it now, besides its moments?"
        act={() => api.POST("/v1/schedules/{id}/run", own)}
      />
      <Button
        label="Delete"
        of="the schedule"
        ask="Delete this schedule?"
        act={() => api.DELETE("/v1/schedules/{id}", own)}
      />
    </div>
  );
}

const COLUMNS: Columns<Schedule> = {
  What: (schedule) =>
    [runOf(schedule)?.job ?? runOf(schedule)?.goal, schedule.request.batch?.rows].filter(Boolean).join(", for "),
  Moments: ({ request }) => `${request.cron} in ${request.timezone}`,
  Next: ({ next_at }) => (next_at ? moment(next_at) : "paused"),
  Last: ({ last_started, note, request }) => {
    const kind = request.batch ? "batch" : "run";
    return [last_started && <a href={linkTo(kind, last_started)}>{kind}</a>, note && <p class="stopped">{note}</p>];
  },
  Actions: (schedule) => <Actions schedule={schedule} />,
};

export function ScheduleList({ job }: { job?: string }) {
  const own = (all: Schedule[]) => all.filter((schedule) => !job || runOf(schedule)?.job === job);
  const empty = job ? "It has no schedule." : "You have no schedules. Set one on a job's page.";
  return (
    <Loaded from={[useSchedules()]}>
      {(all) => <Table rows={own(all)} columns={COLUMNS} keyOf={({ id }) => id} empty={empty} />}
    </Loaded>
  );
}

export function NewSchedule({ job }: { job: SavedJob }) {
  const takesRows = parametersOf(job).length > 0;
  const add = async (entries: Entries) => {
    const rows = takesRows ? await chosenSheet(entries) : "";
    if (rows === undefined) return;
    const run = { job: job.name };
    const notify = entries.text("change") ? "change" : "always";
    const what = rows ? { batch: { run, rows, skip_done: true } } : ({ run, notify } as const);
    await api.POST("/v1/schedules", {
      body: { cron: entries.text("cron"), timezone: entries.text("timezone"), ...what },
    });
    return "The schedule is set.";
  };
  return (
    <details>
      <summary>Add a schedule</summary>
      <Form label="Set the schedule" act={add}>
        <div class="grid">
          <Field
            label="Moments"
            name="cron"
            required
            placeholder="0 6 * * 1-5"
            help="Minute, hour, day, month and weekday. 0 6 * * 1-5 is six o'clock from Monday to Friday."
          />
          <Field
            label="Time zone"
            name="timezone"
            required
            defaultValue={Intl.DateTimeFormat().resolvedOptions().timeZone}
          />
        </div>
        {takesRows ? (
          <>
            <SheetFields />
            <small>Each time it reads the stored file anew, and enters the rows that it has not done.</small>
          </>
        ) : (
          <Check label="Tell webhooks only when its records change" name="change" />
        )}
      </Form>
    </details>
  );
}

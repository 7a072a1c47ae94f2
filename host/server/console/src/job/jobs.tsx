import type { SavedJob } from "../api";
import { moment, plain } from "../format";
import { Card, type Columns, Heading, Loaded, Table } from "../parts/layout";
import { useJobs } from "../resources";
import { linkTo } from "../routes";
import { ScheduleList } from "./schedules";

const COLUMNS: Columns<SavedJob> = {
  Name: ({ name }) => <a href={linkTo("job", name)}>{name}</a>,
  What: ({ run }) => <p class="short">{plain(run.settings?.instruction ?? run.goal)}</p>,
  Site: ({ run }) => run.url,
  Changed: (job) => <span class="whole">{moment(job.stored_at)}</span>,
};

export function Jobs() {
  const empty =
    "You have no jobs. A job is something that you do again and again, such as entering the rows of a sheet.";
  return (
    <>
      <Heading title="Jobs">
        <a class="button" href="#edit">
          New job
        </a>
      </Heading>
      <Card>
        <Loaded from={[useJobs()]}>
          {(jobs) => <Table rows={jobs} columns={COLUMNS} keyOf={({ name }) => name} empty={empty} />}
        </Loaded>
      </Card>
      <Card title="Schedules">
        <ScheduleList />
      </Card>
    </>
  );
}

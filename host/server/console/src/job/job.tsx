// A saved job: how to run it, what it has learnt, and what it has done.
import { api, body, byName, type SavedJob } from "../api";
import { BatchList } from "../batch/batches";
import { moment } from "../format";
import { useResource } from "../hooks";
import { Button } from "../parts/controls";
import { Card, Heading, Loaded } from "../parts/layout";
import { go, linkTo } from "../routes";
import { RequestFacts } from "../run/request";
import { RunList } from "../run/runs";
import { Permit, PermitInWords } from "./permit";
import { Recipe } from "./recipe";
import { NewSchedule, ScheduleList } from "./schedules";
import { OneRow, parametersOf, saveVersion, WholeSheet } from "./starting";

function Earlier({ latest, earlier }: { latest: SavedJob; earlier: SavedJob[] }) {
  if (earlier.length === 0) return null;
  return (
    <details>
      <summary>Earlier versions of the job and its permit</summary>
      {earlier.map(({ version, stored_at, run }) => (
        <details class="inner" key={version}>
          <summary>{`Version ${version}, of ${moment(stored_at)}`}</summary>
          <RequestFacts request={run} />
          {run.permit && <PermitInWords permit={run.permit} />}
          <Button label="Restore" of={`version ${version} of the job`} act={() => saveVersion(latest, run)} />
        </details>
      ))}
    </details>
  );
}

function Parts({ job, earlier }: { job: SavedJob; earlier: SavedJob[] }) {
  const { name, run } = job;
  const remove = () => api.DELETE("/v1/jobs/{name}", byName(name)).then(() => go("jobs"));
  return (
    <>
      <Card>
        <RequestFacts request={run} />
        <div class="row">
          <a class="button" href={linkTo("edit", name)}>
            Change
          </a>
          <Button
            label="Delete"
            ask={`Delete the job ${name}? Its runs and its recipe stay, and its schedules fail.`}
            act={remove}
          />
        </div>
        <Earlier latest={job} earlier={earlier} />
      </Card>
      <div class="grid">
        <OneRow job={job} />
        {parametersOf(job).length > 0 && <WholeSheet job={job} />}
      </div>
      <div class="grid">
        {run.recipe && <Recipe name={run.recipe} goal={run.goal} />}
        <Permit job={job} />
      </div>
      <Card title="Batches">
        <BatchList job={name} empty="It has run no sheet." />
      </Card>
      <Card title="Runs">
        <RunList query={{ job: name, limit: 5 }} empty="It has not run." />
      </Card>
      <Card title="Schedules">
        <ScheduleList job={name} />
        <NewSchedule job={job} />
      </Card>
    </>
  );
}

export function Job({ subject: name }: { subject: string }) {
  const versions = useResource((signal) => body(api.GET("/v1/jobs/{name}", { ...byName(name), signal })));
  return (
    <>
      <Heading title={name} />
      <Loaded from={[versions]}>{({ jobs: [job, ...earlier] }) => <Parts job={job} earlier={earlier} />}</Loaded>
    </>
  );
}

// The frame around the views, and the way between them.
import { type FunctionComponent, render } from "preact";
import { useEffect, useState } from "preact/hooks";
import { api, body, session, signOut } from "./api";
import { Batch } from "./batch/batch";
import { Batches } from "./batch/batches";
import { EditJob, NewRun } from "./form/run-form";
import { count } from "./format";
import { useResource } from "./hooks";
import { Job } from "./job/job";
import { Jobs } from "./job/jobs";
import { Button, Failures } from "./parts/controls";
import { Loaded, Problem } from "./parts/layout";
import { useAccount } from "./resources";
import { readRoute } from "./routes";
import { Run } from "./run/run";
import { Runs } from "./run/runs";
import { useSignal } from "./signal";
import { followUpdates, isCutOff } from "./updates";
import { Account } from "./views/account";
import { Approvals, useApprovals } from "./views/approvals";
import { Files } from "./views/files";
import { Plugins } from "./views/plugins";
import { Secrets } from "./views/secrets";
import { SignIn } from "./views/sign-in";
import { Webhooks } from "./views/webhooks";

type View = { name: string; Page: FunctionComponent<{ subject: string }>; title?: string; under?: string };

const VIEWS: View[] = [
  { name: "jobs", Page: Jobs, title: "Jobs" },
  { name: "job", Page: Job, under: "jobs" },
  { name: "edit", Page: EditJob, under: "jobs" },
  { name: "batches", Page: Batches, title: "Batches" },
  { name: "batch", Page: Batch, under: "batches" },
  { name: "runs", Page: Runs, title: "Runs" },
  { name: "run", Page: Run, under: "runs" },
  { name: "new", Page: NewRun, title: "New run" },
  { name: "approvals", Page: Approvals, title: "Approvals" },
  { name: "secrets", Page: Secrets, title: "Secrets" },
  { name: "files", Page: Files, title: "Files" },
  { name: "plugins", Page: Plugins, title: "Plugins" },
  { name: "webhooks", Page: Webhooks, title: "Webhooks" },
  { name: "spending", Page: Account, title: "Account" },
];

/** It always takes the same room, so that nothing moves when it changes. */
function Waiting() {
  const waiting = useApprovals().data?.length ?? 0;
  useEffect(() => {
    document.title = waiting ? `${count(waiting, "approval")} waiting · Bucle` : "Bucle";
  }, [waiting]);
  return (
    <span class={waiting ? "badge" : "badge none"} role="status">
      {waiting > 0 && Math.min(waiting, 99)}
    </span>
  );
}

function Console() {
  const [hash, setHash] = useState(location.hash);
  useEffect(followUpdates, []);
  useEffect(() => {
    const follow = () => {
      setHash(location.hash);
      scrollTo(0, 0);
    };
    addEventListener("hashchange", follow);
    return () => removeEventListener("hashchange", follow);
  }, []);
  const { view, subject } = readRoute(hash);
  const current = VIEWS.find(({ name }) => name === view) ?? VIEWS[0];
  const link = ({ name, title }: View) => (
    <a href={`#${name}`} aria-current={name === (current.under ?? current.name) ? "page" : undefined}>
      {title}
      {name === "approvals" && <Waiting />}
    </a>
  );
  const outage = "The server cannot be reached. What you see may be out of date; trying again.";
  return (
    <>
      <header>
        <span class="brand">Bucle</span>
        <nav aria-label="Main">{VIEWS.filter(({ title }) => title).map(link)}</nav>
        <div class="row who">
          <span class="soft">{useAccount().data?.name}</span>
          <Button label="Sign out" act={signOut} />
        </div>
      </header>
      <aside class="notices" aria-label="Notices">
        <Problem error={useSignal(isCutOff) && outage} />
        <Failures />
      </aside>
      <main>
        {/* With its key, a view that has been left is gone, and so is whatever it was waiting for. */}
        <current.Page key={hash} subject={subject} />
      </main>
    </>
  );
}

/** No script can read the cookie, so the server has to say whether there is one. */
function Opening() {
  const asked = useResource((signal) =>
    body(api.GET("/v1/tenant", { signal })).then(() => session.set({ isOpen: true })),
  );
  return (
    <main>
      <Loaded from={[asked]}>{(_) => null}</Loaded>
    </main>
  );
}

function App() {
  const state = useSignal(session);
  if (!state) return <Opening />;
  return state.isOpen ? <Console /> : <SignIn reason={state.reason} />;
}

render(<App />, document.body);

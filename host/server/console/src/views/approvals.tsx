// What waits for a decision. A card keeps its place and its size until the view is left, so none moves under the pointer.
import { useEffect, useRef, useState } from "preact/hooks";
import { api, body, byId, type Schema } from "../api";
import { clock, listed } from "../format";
import { useResource } from "../hooks";
import { Button } from "../parts/controls";
import { Card, Heading, Loaded } from "../parts/layout";
import { linkTo } from "../routes";

type Approval = Schema<"OpenApproval"> & { deadline: number };

/** The server counts whole seconds. */
const SLACK_MS = 1500;

export function useApprovals() {
  return useResource(async (signal): Promise<Approval[]> => {
    const { approvals } = await body(api.GET("/v1/approvals", { signal }));
    return approvals.map((open) => ({ ...open, deadline: Date.now() + open.seconds_left * 1000 }));
  });
}

function Countdown({ deadline }: { deadline: number }) {
  const [now, setNow] = useState(Date.now);
  useEffect(() => {
    const timer = setInterval(() => setNow(Date.now()), 500);
    return () => clearInterval(timer);
  }, []);
  return <span role="timer">{clock(Math.max(0, Math.round((deadline - now) / 1000)))} left</span>;
}

function Question({ approval, isOpen }: { approval: Approval; isOpen: boolean }) {
  const { id, step, number, action, origin, why, deadline, run } = approval;
  const [ending, setEnding] = useState("");
  useEffect(() => {
    const why = Date.now() > deadline - SLACK_MS ? "Timed out, so it was not done." : "It no longer waits.";
    if (!isOpen) setEnding((given) => given || why);
  }, [isOpen]);
  const answer = (approve: boolean) => async () => {
    await api.POST("/v1/runs/{id}/approval", { ...byId(id), body: { step, number, approve } });
    setEnding(approve ? "You approved it." : "You denied it.");
  };
  const isAsking = isOpen && !ending;
  return (
    <section class={isAsking ? "card asking" : "card asked"}>
      <h2>A run wants to {action}</h2>
      <p>
        <strong>{[run?.instruction ?? run?.goal, listed(run?.parameters)].filter(Boolean).join(" · ")}</strong>
      </p>
      <p class="lines">
        {origin && `On ${origin}. `}
        {why}
      </p>
      <p class="soft">
        <a href={linkTo("run", id)}>Its run</a>, where you can see its browser, started on {run?.url}
        {run?.batch && (
          <>
            , as <a href={linkTo("batch", run.batch.id)}>row {run.batch.row} of a batch</a>
          </>
        )}
        .
      </p>
      <div class="row answer">
        {isAsking ? (
          <>
            <Button label="Approve" look="main" act={answer(true)} />
            <Button label="Deny" act={answer(false)} />
            <Countdown deadline={deadline} />
          </>
        ) : (
          <strong role="status">{ending}</strong>
        )}
      </div>
    </section>
  );
}

function Questions({ open }: { open: Approval[] }) {
  const seen = useRef(new Map<string, Approval>()).current;
  for (const approval of open) seen.set(`${approval.id}/${approval.step}/${approval.number}`, approval);
  if (seen.size > 0) {
    return (
      <>
        {[...seen].map(([key, approval]) => (
          <Question key={key} approval={approval} isOpen={open.includes(approval)} />
        ))}
      </>
    );
  }
  return (
    <Card>
      <p class="empty">No run is waiting for you.</p>
    </Card>
  );
}

export function Approvals() {
  return (
    <div class="narrow">
      <Heading title="Approvals" />
      <Loaded from={[useApprovals()]}>{(open) => <Questions open={open} />}</Loaded>
    </div>
  );
}

// What a run or a saved job is asked to do.
import type { RunRequest, Schema } from "../api";
import { labelOf, plain } from "../format";
import { Facts, paragraphs } from "../parts/layout";

/** A bundled plugin has another digest in each release, so `refer` decides between that and its name. */
export function requestOfRun(job: Schema<"Job">, refer: (choice: Schema<"Choice">) => string): RunRequest {
  const { goal, policies, saved_job, teach, ...rest } = job;
  const chosen = policies.map((choice) => ({
    policy: refer(choice),
    settings: choice.settings,
    monitor: choice.monitor,
  }));
  return { ...rest, goal: refer(goal), settings: goal.settings, policies: chosen };
}

export function policiesOf(request: RunRequest) {
  return (request.policies ?? []).map((given) => (typeof given === "string" ? { policy: given } : given));
}

function lines(values: object = {}) {
  return Object.entries(values).map(([name, value]) => `${name}: ${plain(value)}`);
}

export function RequestFacts({ request }: { request: RunRequest }) {
  const { instruction, ...settings } = request.settings ?? {};
  const policies = policiesOf(request).flatMap(({ policy, monitor, settings }) => [
    `${policy}${monitor ? " (only recorded)" : ""}`,
    ...lines(settings),
  ]);
  const facts = {
    Instruction: plain(instruction),
    Site: request.url,
    Goal: request.goal,
    Settings: paragraphs(lines(settings)),
    Values: paragraphs(lines(request.parameters)),
    Policies: policies.length > 0 ? paragraphs(policies) : "none of your own",
    Permit: Boolean(request.permit) && "in force",
    Limits: paragraphs(Object.entries(request.limits ?? {}).map(([name, value]) => `${labelOf(name)}: ${value}`)),
    "Other origins": request.allow?.join(", "),
    Network: request.strict_network && "strict",
    Secrets: request.secrets?.join(", "),
    Login: request.login,
    "Saves the login as": request.save_login,
    "Hand-over": request.hand_over && "it may ask you to take over",
    Recipe: request.recipe,
    Uploads: [...(request.uploads ?? []), ...(request.reuse_downloads ? ["its own downloads"] : [])].join(", "),
  };
  return <Facts facts={facts} />;
}

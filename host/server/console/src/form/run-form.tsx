// The form for a single run, and for a job that is saved.
import type { ComponentChildren } from "preact";
import { api, body, byName, type RunRequest, type SavedJob, type Schema } from "../api";
import { useResource } from "../hooks";
import { Button, Check, Field, Form } from "../parts/controls";
import { Card, Heading, Loaded, Problem } from "../parts/layout";
import { useAccount, useItems, usePlugins, useSecrets } from "../resources";
import { go } from "../routes";
import {
  type Draft,
  draftOf,
  type Editing,
  EMPTY,
  NEW_JOB,
  NEW_RUN,
  pluginFor,
  requestOf,
  secretNames,
  useDraft,
  WRITTEN_NAMES,
} from "./draft";
import {
  Access,
  flag,
  Limits,
  Parameters,
  PluginSettings,
  Policies,
  type Stored,
  text,
  titlesOf,
  withDeleted,
} from "./options";

const USUAL_GOAL = "task";

type Context = { account: Schema<"Account">; known: Schema<"Plugins">; stored: Stored };

function Page({ title, children }: { title: string; children: (context: Context) => ComponentChildren }) {
  return (
    <div class="narrow">
      <Heading title={title} />
      <Card>
        <Loaded
          from={[useAccount(), usePlugins(), useSecrets(), useItems("logins"), useItems("files"), useItems("recipes")]}
        >
          {(account, known, secrets, logins, files, recipes) =>
            children({ account, known, stored: { secrets, logins, files, recipes } })
          }
        </Loaded>
      </Card>
    </div>
  );
}

function useEditing(form: string, start: Draft, { known, stored }: Context) {
  const { draft: typed, ...changing } = useDraft(form, start);
  const chosen = { ...typed, goal: typed.goal || (pluginFor(USUAL_GOAL, known)?.digest ?? "") };
  return { ...changing, draft: { ...chosen, secrets: secretNames(chosen, stored.secrets) } };
}

function Fields({ editing, context, isJob }: { editing: Editing; context: Context; isJob: boolean }) {
  const { draft, change } = editing;
  const { account, known, stored } = context;
  const goals = known.plugins.filter((plugin) => plugin.kind === "goal");
  const goal = pluginFor(draft.goal, known);
  const recipeHelp = isJob
    ? "The first run learns the job under this name, which is the job's own unless you give another."
    : "The first run learns the job under this name, and later ones repeat it without the model.";
  return (
    <>
      {draft.notes.map((note) => (
        <p key={note} class="note" role="note">
          {note}
        </p>
      ))}
      <Field
        label="Start URL"
        required
        placeholder="https://"
        input={{ inputmode: "url" }}
        help="Here and in settings, {{name}} stands for a value, a column of a sheet, or a stored secret."
        {...text(editing, "url")}
      />
      <Field
        label="Goal"
        choices={withDeleted(titlesOf(goals), [draft.goal])}
        help={goal?.manifest.description}
        {...text(editing, "goal")}
      />
      {goal && <PluginSettings editing={editing} plugin={goal} />}
      {!isJob && <Parameters editing={editing} />}
      <Policies editing={editing} plugins={known.plugins} imposed={account.imposed_policies} />
      <Access editing={editing} stored={stored} recipeHelp={recipeHelp} />
      <Limits editing={editing} guide={account.limit_guide} />
      <Check label="Take a screenshot in every step" {...flag(editing, "screenshots")} />
      {!isJob && <Check label="Only rehearse: stop at the first write" {...flag(editing, "rehearse")} />}
      {draft.permit && <Check label="Keep to the permit" checked onValue={() => change({ permit: undefined })} />}
    </>
  );
}

function RunForm({ context }: { context: Context }) {
  const editing = useEditing(NEW_RUN, EMPTY, context);
  const { draft, change, forget } = editing;
  const start = async () => {
    const from = location.hash;
    const params = { header: { "Idempotency-Key": draft.key } };
    const { id } = await body(api.POST("/v1/runs", { params, body: requestOf(draft, context.known) }));
    // The next press of Start is another run.
    change({ goal: draft.goal, inherited: WRITTEN_NAMES, notes: ["This is the run that you started last."] });
    if (location.hash === from) go("run", id);
    // The second click of a double click must find this still busy.
    await new Promise((resolve) => setTimeout(resolve, 500));
  };
  return (
    <Form label="Start" act={start} beside={<Button label="Clear the form" act={forget} />}>
      <Fields editing={editing} context={context} isJob={false} />
    </Form>
  );
}

export function NewRun() {
  return <Page title="New run">{(context) => <RunForm context={context} />}</Page>;
}

function JobForm({ context, saved, start }: { context: Context; saved?: SavedJob; start: Draft }) {
  const editing = useEditing(saved ? `${NEW_JOB}${saved.name}/${saved.version}` : NEW_JOB, start, context);
  const { draft, forget } = editing;
  const saveIt = async () => {
    const name = saved?.name ?? draft.name.trim();
    const given = requestOf(draft, context.known);
    const recipe = given.recipe ?? (given.goal === USUAL_GOAL ? name : undefined);
    const run: RunRequest = { ...given, recipe, parameters: saved?.run.parameters, rehearse: saved?.run.rehearse };
    await api.PUT("/v1/jobs/{name}", {
      params: { path: { name }, query: { replaces: saved?.version ?? 0 } },
      body: run,
    });
    forget();
    go("job", name);
  };
  return (
    <Form
      label="Save the job"
      act={saveIt}
      beside={<Button label={saved ? "Undo the changes" : "Clear the form"} act={forget} />}
    >
      {!saved && <Field label="Name" required placeholder="Add a customer" {...text(editing, "name")} />}
      <Fields editing={editing} context={context} isJob />
    </Form>
  );
}

function SavedJobForm({ context, name }: { context: Context; name: string }) {
  const versions = useResource((signal) => body(api.GET("/v1/jobs/{name}", { ...byName(name), signal })), [], {
    isFinal: () => true,
  });
  const form = ({ jobs: [saved] }: Schema<"Jobs">) => {
    try {
      return (
        <JobForm context={context} saved={saved} start={{ ...draftOf(saved.run, context.known), inherited: [] }} />
      );
    } catch (error) {
      return <Problem error={error} />;
    }
  };
  return <Loaded from={[versions]}>{form}</Loaded>;
}

export function EditJob({ subject: name }: { subject: string }) {
  return (
    <Page title={name ? `Change ${name}` : "New job"}>
      {(context) =>
        name ? <SavedJobForm context={context} name={name} /> : <JobForm context={context} start={EMPTY} />
      }
    </Page>
  );
}

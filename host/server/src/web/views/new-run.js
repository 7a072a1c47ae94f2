import { request } from "../api.js";
import { requestOf, secretNames, useDraft, WRITTEN_NAMES } from "../form/draft.js";
import { Access, bound, Limits, Parameters, PluginSettings, Policies, withDeleted } from "../form/options.js";
import { useResource } from "../hooks.js";
import { Card, Check, Field, Form, Heading, Loaded } from "../parts.js";
import { html } from "../vendor/preact.js";
import { titleOf } from "./plugins.js";

const DEFAULT_GOAL = "task";

/** @param {{account: any, plugins: any[], secrets: any[], logins: any[], files: any[], recipes: any[]}} props */
function RunForm({ account, plugins, ...stored }) {
  const { draft: typed, change } = useDraft();
  const goals = plugins.filter((plugin) => plugin.kind === "goal");
  const usual = goals.find((plugin) => plugin.bundled && plugin.manifest.name === DEFAULT_GOAL);
  const chosen = { ...typed, goal: typed.goal || usual.digest };
  const draft = { ...chosen, secrets: secretNames(chosen, stored.secrets) };
  const editing = { draft, change };
  const goal = goals.find((plugin) => plugin.digest === draft.goal);
  const choices = goals.map((plugin) => [plugin.digest, titleOf(plugin)]);
  const start = async () => {
    const { path, view, body } = requestOf(draft, plugins);
    const from = location.hash;
    const accepted = await request(path, { method: "POST", body, headers: { "idempotency-key": draft.key } });
    const { id } = await accepted.json();
    // The next press of Start is another run.
    change({ goal: draft.goal, inherited: WRITTEN_NAMES });
    if (location.hash === from) location.assign(`#${view}/${id}`);
    // The second click of a double click must find this still busy.
    await new Promise((resolve) => setTimeout(resolve, 500));
  };
  return html`<${Form} label="Start" act=${start}>
    <${Field} label="Start URL" required inputmode="url" placeholder="https://" ...${bound(editing, "url")}
      help="Here and in settings, {{name}} stands for a parameter, a column of a sheet, or a stored secret." />
    <${Field} label="Goal" choices=${withDeleted(choices, [draft.goal])} help=${goal?.manifest.description}
      ...${bound(editing, "goal")} />
    ${goal && html`<${PluginSettings} editing=${editing} plugin=${goal} />`}
    <${Parameters} editing=${editing} files=${stored.files} />
    <${Policies} editing=${editing} plugins=${plugins} imposed=${account.imposed_policies} />
    <${Limits} editing=${editing} guide=${account.limit_guide} />
    <${Access} editing=${editing} ...${stored} />
    <${Check} label="Take a screenshot in every step" ...${bound(editing, "screenshots")} />
  <//>`;
}

export function NewRun() {
  const resources = [
    useResource("tenant"),
    useResource("plugins"),
    useResource("secrets"),
    useResource("logins"),
    useResource("files"),
    useResource("recipes"),
  ];
  const show = (/** @type {any[]} */ ...[account, { plugins }, { secrets }, logins, files, recipes]) =>
    html`<${RunForm} account=${account} plugins=${plugins} secrets=${secrets} logins=${logins.items}
      files=${files.items} recipes=${recipes.items} />`;
  return html`<div class="narrow">
    <${Heading} title="New run" />
    <${Card}><${Loaded} from=${resources} show=${show} /><//>
  </div>`;
}

// The frame around the views, and the way between them.
import { isSignedIn, signOut } from "./api.js";
import { Approvals } from "./approvals.js";
import { useResource, useWindowEvent } from "./hooks.js";
import { Failures } from "./parts.js";
import { html, render, useState } from "./vendor/preact.js";
import { Account } from "./views/account.js";
import { Batch, Batches } from "./views/batches.js";
import { Files } from "./views/items.js";
import { NewRun } from "./views/new-run.js";
import { Plugins } from "./views/plugins.js";
import { Run } from "./views/run.js";
import { Runs } from "./views/runs.js";
import { Secrets } from "./views/secrets.js";
import { SignIn } from "./views/sign-in.js";
import { Webhooks } from "./views/webhooks.js";

/** @type {{name: string, View: unknown, title?: string, under?: string}[]} */
const VIEWS = [
  { name: "new", View: NewRun, title: "New run" },
  { name: "runs", View: Runs, title: "Runs" },
  { name: "run", View: Run, under: "runs" },
  { name: "batches", View: Batches, title: "Batches" },
  { name: "batch", View: Batch, under: "batches" },
  { name: "plugins", View: Plugins, title: "Plugins" },
  { name: "secrets", View: Secrets, title: "Secrets" },
  { name: "files", View: Files, title: "Files" },
  { name: "webhooks", View: Webhooks, title: "Webhooks" },
  { name: "spending", View: Account, title: "Account" },
];

function Console() {
  const [hash, setHash] = useState(location.hash);
  useWindowEvent("hashchange", () => {
    setHash(location.hash);
    scrollTo(0, 0);
  });
  const account = useResource("tenant");
  const [name, ...given] = hash.slice(1).split("/");
  // A link from elsewhere must not steer a request to another route.
  const [id, page] = given.map((part) => part.replace(/[^0-9a-f]/g, ""));
  const current = VIEWS.find((view) => view.name === name && (id || !view.under)) ?? VIEWS[0];
  const link = (/** @type {(typeof VIEWS)[0]} */ view) =>
    html`<a href="#${view.name}" aria-current=${view.name === (current.under ?? current.name) ? "page" : undefined}
      >${view.title}</a>`;
  // With its key, a view that has been left is gone, and so is whatever it was waiting for.
  return html`<header>
      <span class="brand">Bucle</span>
      <nav aria-label="Main">${VIEWS.filter((view) => view.title).map(link)}</nav>
      <div class="row who"><span class="soft">${account.data?.name}</span>
        <button onClick=${() => signOut()}>Sign out</button></div>
    </header>
    <aside class="notices" aria-label="Notices"><${Approvals} /><${Failures} /></aside>
    <main><${current.View} key=${hash} id=${id} page=${page} /></main>`;
}

function App() {
  const [session, setSession] = useState({ reason: "" });
  useWindowEvent("session", ({ detail }) => setSession({ reason: detail }));
  return isSignedIn() ? html`<${Console} />` : html`<${SignIn} reason=${session.reason} />`;
}

render(html`<${App} />`, document.body);

// What the console does when something goes wrong.
import assert from "node:assert/strict";
import {
  api,
  button,
  context,
  ends,
  field,
  go,
  goal,
  gone,
  inspect,
  page,
  play,
  see,
  server,
  signIn,
  site,
  token,
} from "./stage.js";

/** The page's WebSocket. */
const line = { isCut: false };

async function wrongTokens() {
  await page.goto(server);
  for (const wrong of [`“${token}”`, "bucle_0"]) {
    await field("Token").fill(wrong);
    await button("Sign in").click();
    await see("wrong token");
    await page.reload();
  }
}

async function theFormIsKeptAndStartsOneRun() {
  await go("New run");
  await field("Start URL").fill(site);
  await field("no-payments").check();
  await go("Plugins");
  await field("Plugin file").setInputFiles(goal);
  await button("Upload").click();
  await see("Uploaded the goal probe-goal.");
  await go("New run");
  await page.reload();
  assert.ok((await field("no-payments").isChecked()) && (await field("Start URL").inputValue()) === site);
  await field("Goal").selectOption({ index: 0 });
  await field("Script").fill(JSON.stringify(Array(2).fill(["click", "button"])));
  // The first answer is lost on its way back.
  await page.route("**/v1/runs", (route) => route.fetch().then(() => route.abort()), { times: 1 });
  await button("Start").click();
  await see("The server cannot be reached.");
  await button("Start").dblclick();
  await ends("waiting");
  await see('click button "Pay <i>now"');
  assert.equal((await api("runs")).runs.length, 1);
}

async function errorsStay() {
  const refusal = { status: 507, json: { detail: "the disk is full" } };
  await page.route("**/cancel", (route) => route.fulfill(refusal), { times: 1 });
  await button("Cancel").click();
  const [{ id }] = (await api("approvals")).approvals;
  await api(`runs/${id}/approval`, { step: 1, number: 1, approve: false });
  await see("Step 2");
  await see("Cancel failed. The disk is full.");
  line.isCut = true;
  await line.socket.close();
  await see("What you see may be out of date");
  await inspect("outage");
  line.isCut = false;
  await gone("out of date");
  await button("Cancel").click();
  await ends("cancelled");
  await gone("Cancel failed");
}

async function tabsAndListsAreLive() {
  await go("Runs");
  const { digest } = (await api("plugins")).plugins[0];
  const request = { goal: digest, url: site, settings: { script: [["click", "button"]] }, policies: ["no-payments"] };
  const { id } = await api("runs", request);
  await page.getByRole("row", { name: "waiting" }).waitFor();
  const tabs = [];
  for (let number = 0; number < 7; number++) {
    tabs.push(await context.newPage());
    await tabs[number].goto(`${server}/#run/${id}`);
    await ends("waiting", tabs[number]);
  }
  await api(`runs/${id}/approval`, { step: 1, number: 1, approve: false });
  for (const tab of tabs) await see("denied", tab);
  for (const tab of tabs) await tab.close();
  await page.getByRole("row", { name: "done" }).waitFor();
}

async function theLastViewChosenStays() {
  const held = [];
  await page.route("**/v1/plugins", (route) => held.push(route));
  await Promise.all([page.waitForRequest("**/v1/plugins"), go("Plugins")]);
  await see("Loading…");
  await go("Files");
  await Promise.allSettled(held.map((route) => route.continue()));
  await see("You have no files.");
  assert.equal(await page.locator("h1").innerText(), "Files");
}

async function theCookieServesNoOtherPage() {
  assert.equal(
    await page.evaluate(() => document.cookie + JSON.stringify({ ...sessionStorage }).includes("bucle_")),
    "false",
  );
  const store = ([server, url]) =>
    fetch(`${server}/v1/runs`, {
      method: "POST",
      mode: "no-cors",
      credentials: "include",
      body: JSON.stringify({ goal: "first-author", url }),
    }).catch(() => {});
  const other = await context.newPage();
  await other.goto(site);
  await other.evaluate(store, [server, `${site}/forged`]);
  await page.evaluate(store, [server, `${site}/own`]);
  const started = JSON.stringify(await api("runs"));
  assert.deepEqual([started.includes("/own"), started.includes("/forged")], [true, false]);

  await other.goto(server);
  await other.getByRole("button", { name: "Sign out" }).click();
  await see("Your session has ended.");
}

await play(async () => {
  await page.routeWebSocket("**/v1/updates", (socket) => {
    line.socket = socket;
    return line.isCut ? socket.close() : socket.connectToServer();
  });
  await wrongTokens();
  await signIn(page);
  await theFormIsKeptAndStartsOneRun();
  await errorsStay();
  await tabsAndListsAreLive();
  await theLastViewChosenStays();
  await theCookieServesNoOtherPage();
});

// Uses the console as a tenant would. The first argument names a scenario, and the second holds its addresses.

import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import axe from "axe-core";
import { chromium } from "playwright-core";

const { browser: executablePath, server, token, site, goal } = JSON.parse(process.argv[3]);
const DESKTOP = { width: 1280, height: 900 };
const PHONE = { width: 390, height: 800 };

const browser = await chromium.launch({ executablePath, args: ["--disable-background-networking"] });
const context = await browser.newContext({ viewport: DESKTOP });
context.setDefaultTimeout(60_000);
const scriptErrors = [];
context.on("weberror", (error) => scriptErrors.push(error.error()));
context.on("dialog", (dialog) => dialog.accept());
const page = await context.newPage();

const field = (label, tab = page) => tab.getByLabel(label, { exact: true });
const button = (name) => page.getByRole("button", { name, exact: true });
const see = (text, tab = page) => tab.getByText(text).first().waitFor();
const gone = (text) => page.getByText(text).first().waitFor({ state: "hidden" });
const ends = (code, tab = page) => tab.locator(".heading .state", { hasText: code }).waitFor();
const file = (name, content) => ({ name, mimeType: "text/plain", buffer: Buffer.from(content) });

async function go(name) {
  await page.getByRole("navigation").getByRole("link", { name, exact: true }).click();
  await page.getByRole("heading", { level: 1, name, exact: true }).waitFor();
}

async function api(path, body, method = body ? "POST" : "GET") {
  const options = { method, body: JSON.stringify(body), headers: { authorization: `Bearer ${token}` } };
  const answer = await fetch(`${server}/v1/${path}`, options);
  return answer.status === 204 ? undefined : answer.json();
}

async function signIn(tab, hash = "") {
  await tab.goto(`${server}/${hash}`);
  await field("Token", tab).fill(` ${token} `);
  await tab.keyboard.press("Enter");
  await see("Sign out", tab);
}

async function saved(name) {
  const [download] = await Promise.all([page.waitForEvent("download"), button(name).click()]);
  return readFileSync(await download.path(), "utf8");
}

/** At both widths, and in both colour schemes: no rule of axe is broken, and nothing is wider than the screen. */
async function inspect(name) {
  await gone("Loading…");
  await page.evaluate(axe.source);
  for (const [viewport, colorScheme] of [
    [PHONE, "dark"],
    [DESKTOP, "light"],
  ]) {
    await page.setViewportSize(viewport);
    await page.emulateMedia({ colorScheme });
    const { violations } = await page.evaluate(() => window.axe.run());
    const broken = violations.map(({ id, nodes }) => `${name} at ${viewport.width}: ${id} in ${nodes[0].html}`);
    assert.deepEqual(broken, []);
    assert.equal(await page.evaluate(() => document.documentElement.scrollWidth), viewport.width, name);
    const folder = process.env.BUCLE_SCREENSHOTS;
    if (folder) await page.screenshot({ path: `${folder}/${name}-${viewport.width}.png`, fullPage: true });
  }
}

/** Reaches a control with the Tab key alone. */
async function tabTo(control) {
  await control.waitFor();
  for (let presses = 0; presses < 200; presses++) {
    if (await control.evaluate((element) => element === document.activeElement)) return;
    await page.keyboard.press("Tab");
  }
  assert.fail(`the keyboard does not reach ${control}`);
}

async function pressByKeyboard(control, key = "Enter") {
  await tabTo(control);
  await page.keyboard.press(key);
}

async function keepThings() {
  await go("Secrets");
  await see("You have no secrets.");
  await field("Name").fill("PASSWORD");
  await field("Origin").fill(site);
  await field("Value").fill("c4nary-value");
  await button("Store the secret").click();
  await button("Delete PASSWORD").waitFor();
  assert.equal(await field("Value").inputValue(), "");
  await field("Add a login").setInputFiles(file("shop.json", '{"cookies": [], "origins": []}'));
  await button("Store the login").click();
  await button("Delete shop").waitFor();
  await inspect("secrets");

  await go("Files");
  await field("Add a file").setInputFiles(file("pages.csv", "Page\n1\n2\n"));
  await button("Store the file").click();
  assert.equal(await saved("Save pages.csv"), "Page\n1\n2\n");
  await field("Add a recipe").setInputFiles(file("broken.json", "{"));
  await button("Store the recipe").click();
  await see("The recipe is not JSON");
  await inspect("files");

  await go("Plugins");
  await field("Plugin file").setInputFiles(goal);
  await button("Upload").click();
  await page.getByRole("article").filter({ hasText: "probe-goal" }).getByText("have a secret typed").waitFor();
  await inspect("plugins");

  await go("Webhooks");
  await field("Address").fill(`${site}/hook`);
  await button("Add").click();
  assert.match(await field("Signing secret").inputValue(), /^whsec_/);
  await button(`Test ${site}/hook`).click();
  await see("1 attempt; answered 200");
  await inspect("webhooks");
}

async function runByKeyboardAndApproveElsewhere() {
  await pressByKeyboard(page.getByRole("link", { name: "New run" }));
  await tabTo(field("Start URL"));
  await page.keyboard.type(site);
  await tabTo(field("instruction"));
  await page.keyboard.type("Get the price list, and pay.");
  await pressByKeyboard(field("no-payments"), "Space");
  await see("The operator adds no-personal-data");
  await inspect("new-run");
  await pressByKeyboard(button("Start"));
  await see('A run wants to click button "Pay now"');
  await page.getByAltText("The page").waitFor();
  await inspect("run-waiting");
  await go("Account");
  await see(/\d:\d\d left/);
  assert.match(await page.title(), /1 approval waiting/);
  await see("of $5.00");
  await inspect("account");
  await pressByKeyboard(button("Approve"));
  await gone("A run wants");
  await go("Runs");
  await page.getByRole("row", { name: "done" }).getByRole("link").click();
  assert.equal(await saved("Save prices.txt"), "Assam 4.20");
  assert.match(await saved("Save report"), /no-payments/);
}

async function extractOnceAndAsBatch() {
  await go("New run");
  await field("Goal").selectOption({ label: "extract" });
  await field("Start URL").fill(`${site}/?{{page}}`);
  await field("item").fill("li");
  await field("fields").fill('{"name": "b", "price": "i"}');
  await field("paging").selectOption({ label: "none" });
  await field("page").fill("1");
  await field("max_steps").fill("7");
  await button("Start").click();
  await ends("done");
  await page.getByRole("cell", { name: "Ceylon <gold>" }).waitFor();
  for (const text of ["1 step,", "max_steps: 7", "item: li", "no-payments"]) await see(text);
  assert.match(await saved("Save as CSV"), /^"name","price"\n"Assam",/);
  assert.equal(JSON.parse(await saved("Save as JSON")).length, 3);
  await inspect("run");

  await page.evaluate(() => sessionStorage.removeItem("draft"));
  await button("Run again").click();
  assert.ok(await field("no-payments").isChecked());
  assert.equal(await field("max_steps").inputValue(), "7");
  await field("Values from").selectOption("pages.csv");
  await button("Start").click();
  await see("2 done");
  assert.match(await saved("Save results"), /"row":2.*Darjeeling/);
  await inspect("batch");
  await go("Batches");
  await inspect("batches");
  await go("Runs");
  await inspect("runs");
}

async function deleteEverything() {
  await go("Batches");
  await page.getByRole("row", { name: "pages.csv" }).getByRole("link").click();
  await button("Delete").click();
  await see("You have no batches.");
  await go("Runs");
  for (const name of ["extract", "task"]) {
    await page.getByRole("row", { name }).getByRole("link").click();
    await button("Delete").click();
  }
  await see("You have no runs.");
  for (const [view, ...things] of [
    ["Secrets", "PASSWORD", "shop"],
    ["Files", "pages.csv"],
    ["Plugins", "probe-goal"],
    ["Webhooks", site],
  ]) {
    await go(view);
    for (const thing of things) {
      const deleting = page.getByRole("button", { name: `Delete ${thing}` });
      await deleting.click();
      await deleting.waitFor({ state: "detached" });
    }
  }
  assert.equal((await api("tenant")).stored_bytes, 0);
}

async function screens() {
  await page.goto(server);
  await inspect("sign-in");
  await signIn(page, "#runs");
  await see("You have no runs.");
  await inspect("runs-empty");
  await keepThings();
  await runByKeyboardAndApproveElsewhere();
  await extractOnceAndAsBatch();
  await deleteEverything();
}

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
  await field("script").fill(JSON.stringify(Array(2).fill(["click", "button"])));
  // The first answer is lost on its way back.
  await page.route("**/v1/runs", (route) => route.fetch().then(() => route.abort()), { times: 1 });
  await button("Start").click();
  await see("The server cannot be reached.");
  await button("Start").dblclick();
  await ends("waiting");
  await see('A run wants to click button "Pay <i>now"');
  assert.equal((await api("runs")).runs.length, 1);
}

async function errorsStay() {
  const refusal = { status: 507, json: { detail: "the disk is full" } };
  await page.route("**/cancel", (route) => route.fulfill(refusal), { times: 1 });
  await button("Cancel").click();
  await button("Deny").click();
  await see("Step 2");
  await see("Cancel failed. The disk is full.");
  await page.route("**/v1/**", (route) => route.abort());
  await see("What you see may be out of date");
  await inspect("outage");
  await page.unroute("**/v1/**");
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
    await signIn(tabs[number], `#run/${id}`);
    await ends("waiting", tabs[number]);
  }
  await button("Deny").click();
  for (const tab of tabs) await see("not approved", tab);
  await page.getByRole("row", { name: "done" }).waitFor();
}

async function theLastViewChosenStays() {
  const held = [];
  await page.route("**/v1/plugins", (route) => held.push(route));
  await Promise.all([page.waitForRequest("**/v1/plugins"), go("Plugins")]);
  await see("Loading…");
  await go("Files");
  await Promise.allSettled(held.map((route) => route.continue()));
  await page.waitForResponse("**/v1/approvals");
  assert.equal(await page.locator("h1").innerText(), "Files");
}

async function faults() {
  await wrongTokens();
  await signIn(page);
  await theFormIsKeptAndStartsOneRun();
  await errorsStay();
  await tabsAndListsAreLive();
  await theLastViewChosenStays();
}

const cards = () => page.locator(".asking");

async function twoApprovalsStayApart() {
  const { digest } = (await api("plugins")).plugins.find((plugin) => plugin.manifest.name === "probe-goal");
  const request = { goal: digest, url: `${site}/?{{tea}}`, settings: { script: [["click", "button"]] } };
  const buy = async (tea, approval_timeout) => {
    await api("runs", { ...request, policies: ["no-payments"], parameters: { tea }, limits: { approval_timeout } });
    await cards()
      .filter({ hasText: `tea: ${tea}` })
      .waitFor();
  };
  await buy("Assam", "120s");
  // It is the more urgent, and still comes second.
  await buy("Ceylon", "100s");
  assert.match(await cards().first().innerText(), /Assam/);
  await inspect("two-approvals");

  const { x, y } = await button("Approve").first().boundingBox();
  await page.mouse.click(x + 10, y + 10);
  await page.waitForFunction(() => document.querySelectorAll(".asking").length === 1, null, { polling: "raf" });
  // Neither a hasty second click counts, nor the end of a slow double click.
  await page.mouse.click(x + 10, y + 10);
  await page.locator(".asking .main[aria-disabled=false]").waitFor();
  await page.mouse.down({ clickCount: 2 });
  await page.mouse.up({ clickCount: 2 });
  await button("Deny").click();
  await gone("A run wants");
}

async function start() {
  await button("Start").click();
  await ends("done");
  const job = await api(`runs/${page.url().split("/").pop()}/job`);
  await go("New run");
  return job;
}

async function aStoredSecretIsNotAskedFor() {
  await api("secrets/PIN", { value: "c4nary-value", origin: site }, "PUT");
  await go("New run");
  await field("Start URL").fill(site);
  await field("instruction").fill("Sign in as {{user}} with {{PIN}}.");
  await field("user").fill("ann");
  assert.equal(await page.getByRole("textbox", { name: "PIN" }).count(), 0);
  const { secrets, parameters } = await start();
  assert.deepEqual([secrets, parameters], [["PIN"], { user: "ann" }]);
}

async function anotherJobOverwritesNothing() {
  const written = ({ recipe, save_login }) => [recipe, save_login];
  for (const title of ["Signing in", "Recipe and files"]) await page.locator("summary", { hasText: title }).click();
  await field("Recipe").fill("sign-in");
  await field("Save the login as").fill("ann");
  assert.deepEqual(written(await start()), ["sign-in", "ann"]);
  await field("user").fill("bob");
  assert.deepEqual(written(await start()), ["sign-in", null]);
  await field("instruction").fill("Look around.");
  assert.deepEqual(written(await start()), [null, null]);
}

async function mistakes() {
  await signIn(page, "#plugins");
  await field("Plugin file").setInputFiles(goal);
  await button("Upload").click();
  await see("Uploaded the goal probe-goal.");
  await twoApprovalsStayApart();
  await aStoredSecretIsNotAskedFor();
  await anotherJobOverwritesNothing();
}

try {
  await { screens, faults, mistakes }[process.argv[2]]();
  assert.deepEqual(scriptErrors, []);
} catch (error) {
  console.error(scriptErrors, await page.locator("body").innerText());
  throw error;
} finally {
  await browser.close();
}

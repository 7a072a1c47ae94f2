// What keeps a hasty person from harm.
import assert from "node:assert/strict";
import {
  api,
  button,
  ends,
  field,
  go,
  goal,
  inspect,
  page,
  play,
  questions,
  see,
  server,
  signIn,
  site,
  unfold,
} from "./stage.js";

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
  await go("Approvals");
  await buy("Assam", "120s");
  // It is the more urgent, and still comes second.
  await buy("Ceylon", "100s");
  assert.match(await cards().first().innerText(), /Assam/);
  await inspect("two-approvals");

  const { x, y } = await button("Approve").first().boundingBox();
  const second = await cards().last().boundingBox();
  await page.mouse.click(x + 10, y + 10);
  await see("You approved it.");
  await page.mouse.click(x + 10, y + 10);
  assert.deepEqual(await cards().boundingBox(), second);
  await button("Deny").click();
  await see("You denied it.");
  await buy("Sencha", "6s");
  await see("Timed out, so it was not done.");
  await inspect("approvals-answered");
  await page.getByRole("link", { name: "Its run" }).last().click();
  await see("timed out, with no answer");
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
  await field("Instruction").fill("Sign in as {{user}} with {{PIN}}.");
  await field("user").fill("ann");
  assert.equal(await page.getByRole("textbox", { name: "PIN" }).count(), 0);
  const { secrets, parameters } = await start();
  assert.deepEqual([secrets, parameters], [["PIN"], { user: "ann" }]);
}

async function anotherJobOverwritesNothing() {
  const written = ({ recipe, save_login }) => [recipe, save_login];
  for (const title of ["Signing in", "Recipe and files"]) await unfold(title);
  await field("Recipe").fill("sign-in");
  await field("Save the login as").fill("ann");
  assert.deepEqual(written(await start()), ["sign-in", "ann"]);
  await field("user").fill("bob");
  assert.deepEqual(written(await start()), ["sign-in", null]);
  await field("Instruction").fill("Look around.");
  assert.deepEqual(written(await start()), [null, null]);
}

async function aPasswordInTheUrlIsNotDroppedInSilence() {
  const { id } = await api("runs", { goal: "first-author", url: site.replace("//", "//ann:c4nary@") });
  await page.goto(`${server}/#run/${id}`);
  await button("Run again").click();
  await see("The start URL had a user and password");
}

async function aLoginInUseIsNamed() {
  await api("jobs/Look", { goal: "first-author", url: site, login: "ann" }, "PUT");
  await go("Secrets");
  questions.refusals = 1;
  await Promise.all([page.waitForEvent("dialog"), button("Delete ann").click()]);
  assert.match(questions.texts.at(-1), /in use by the job Look/);
  assert.equal((await api("logins")).items.length, 1);
}

await play(async () => {
  await signIn(page, "#plugins");
  await field("Plugin file").setInputFiles(goal);
  await button("Upload").click();
  await see("Uploaded the goal probe-goal.");
  await twoApprovalsStayApart();
  await aStoredSecretIsNotAskedFor();
  await anotherJobOverwritesNothing();
  await aPasswordInTheUrlIsNotDroppedInSilence();
  await aLoginInUseIsNamed();
});

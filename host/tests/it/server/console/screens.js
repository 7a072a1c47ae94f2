// Each screen's main job.
import assert from "node:assert/strict";
import {
  api,
  button,
  DESKTOP,
  ends,
  field,
  file,
  go,
  goal,
  gone,
  inspect,
  PHONE,
  page,
  play,
  pressByKeyboard,
  saved,
  see,
  server,
  signIn,
  site,
  tabTo,
  unfold,
} from "./stage.js";

async function keepThings() {
  await go("Secrets");
  await see("You have no secrets.");
  await field("Name").fill("PASSWORD");
  await field("Origin").fill(site);
  await field("Value").fill("c4nary-value");
  await button("Store the secret").click();
  await button("Delete PASSWORD").waitFor();
  assert.equal(await field("Value").inputValue(), "");
  await field("Add a login").setInputFiles(file("shop.json", "[]"));
  await button("Store the login").click();
  await see("That login holds no cookie");
  await field("Add a login").setInputFiles(file("shop.txt", "127.0.0.1\tFALSE\t/\tFALSE\t0\tsid\t1\n"));
  await button("Store the login").click();
  await button("Delete shop").waitFor();
  await inspect("secrets");

  await go("Files");
  await field("Add a file").setInputFiles(file("pages.csv", "Page\n1\n2\n"));
  await button("Store the file").click();
  assert.equal(await saved("Save pages.csv"), "Page\n1\n2\n");
  await field("Add a recipe").setInputFiles(file("broken.json", "{}"));
  await button("Store the recipe").click();
  await see("That is no recipe for task");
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
  await button("Send again").click();
}

async function runByKeyboardAndApproveElsewhere() {
  await pressByKeyboard(page.getByRole("link", { name: "New run" }));
  await tabTo(field("Start URL"));
  await page.keyboard.type(site);
  await tabTo(field("Instruction"));
  await page.keyboard.type("Get the price list, and pay.");
  await pressByKeyboard(field("no-payments"), "Space");
  await see("The operator adds no-personal-data");
  await inspect("new-run");
  await pressByKeyboard(button("Start"));
  await ends("waiting");
  await page.getByAltText("The page").waitFor();
  await inspect("run-waiting");
  await go("Account");
  assert.match(await page.title(), /1 approval waiting/);
  await see("of $5.00");
  await inspect("account");
  await pressByKeyboard(page.getByRole("link", { name: "Approvals" }));
  await see('A run wants to click button "Pay now"');
  await see(/\d:\d\d left/);
  await pressByKeyboard(button("Approve"));
  await see("You approved it.");
  await go("Runs");
  await page.getByRole("row", { name: "done" }).getByRole("link").click();
  assert.equal(await saved("Save prices.txt"), "Assam 4.20");
  assert.match(await saved("Save report", /^task 20\d\d-.*\.html$/), /no-payments/);
  await page.setViewportSize(PHONE);
  await button("Show Step 1").click();
  const { y } = await page.locator(".inline-screen img").boundingBox();
  assert.ok(y > 0 && y < PHONE.height);
  await page.setViewportSize(DESKTOP);
  await go("Webhooks");
  await page.getByRole("row", { name: "run.ended" }).getByRole("link").click();
  await ends("done");
}

async function extractOnceAndAsBatch() {
  await go("New run");
  await field("Goal").selectOption({ label: "extract" });
  await field("Start URL").fill(`${site}/?{{page}}`);
  await field("Item").fill("li");
  await field("Fields").fill('{"name": "b", "price": "i"}');
  await field("Paging").selectOption({ label: "none" });
  await field("page").fill("1");
  await unfold("Limits");
  await field("Max steps").fill("7");
  await button("Start").click();
  await ends("done");
  await page.getByRole("cell", { name: "Ceylon <gold>" }).waitFor();
  for (const text of ["1 step,", "Max steps: 7", "item: li", "no-payments"]) await see(text);
  assert.match(await saved("Save as CSV"), /^"name","price"\n"Assam",/);
  assert.equal(JSON.parse(await saved("Save as JSON")).length, 3);
  await inspect("run");

  await page.evaluate(() => sessionStorage.removeItem("run"));
  await button("Run again").click();
  assert.ok(await field("no-payments").isChecked());
  assert.equal(await field("Max steps").inputValue(), "7");
  await button("Clear the form").click();
  await page.waitForFunction(() => document.querySelector("input").value === "");
  await page.goBack();
  await button("Save as a job").click();
  await field("Name").fill("Prices");
  await button("Save the job").click();
  await field("Or a stored file").first().selectOption("pages.csv");
  await button("Run the sheet").click();
  await see("2 of 2 rows done");
  assert.match(await saved("Save with records", /^pages results\.jsonl$/), /"row":2.*Darjeeling/);
  await go("Batches");
  await inspect("batches");
  await go("Runs");
  await inspect("runs");
  await field("Search").fill("PRICE list");
  await gone("page: 1");
  await see("Get the price list");
  await field("Status").selectOption("failed");
  await see("No run fits.");
}

async function deleteEverything() {
  await go("Jobs");
  await page.getByRole("link", { name: "Prices" }).click();
  await button("Delete").click();
  await see("You have no jobs.");
  await go("Batches");
  await page.getByRole("row", { name: "pages.csv" }).getByRole("link").click();
  await button("Delete").click();
  await see("You have no batches.");
  await go("Runs");
  for (const name of ["extract", "Get the price list"]) {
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
  assert.equal(await field("Signing secret").count(), 0);
  assert.equal((await api("tenant")).stored_bytes, 0);
}

await play(async () => {
  await page.goto(server);
  await inspect("sign-in");
  await signIn(page);
  for (const view of ["Jobs", "Batches", "Runs", "Approvals"]) {
    await go(view);
    await inspect(`${view.toLowerCase()}-empty`);
  }
  await keepThings();
  await runByKeyboardAndApproveElsewhere();
  await extractOnceAndAsBatch();
  await deleteEverything();
});

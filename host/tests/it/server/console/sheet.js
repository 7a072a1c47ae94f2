// A job from its first row to a finished sheet.
import assert from "node:assert/strict";
import {
  button,
  ends,
  field,
  file,
  go,
  inspect,
  page,
  play,
  pressByKeyboard,
  questions,
  saved,
  see,
  server,
  signIn,
  site,
  tabTo,
  unfold,
} from "./stage.js";

const SHEET = "Note;Name;Country\nknown;Acme;Norway\n=1+1;Bo;Norway\n;Cy;Norway\nlast;Di;Norway\n";

const openJob = () => page.goto(`${server}/#job/Add%20a%20customer`);
const rowOf = (name) => page.getByRole("row", { name });

async function oneRow(name, country) {
  await openJob();
  await field("name").fill(name);
  await field("country").fill(country);
  await button("Run").click();
}

async function teach() {
  await page.getByRole("link", { name: "New job" }).click();
  await field("Name").fill("Add a customer");
  await field("Start URL").fill(site);
  await field("Instruction").fill("Add the customer {{name}} from {{country}}.");
  await inspect("new-job");
  await button("Save the job").click();
  await see("It has none yet.");
  await inspect("job-new");
  await oneRow("Acme", "Norway");
  await ends("done");

  questions.refusals = 1;
  await Promise.all([page.waitForEvent("dialog"), oneRow("Acme", "Norway")]);
  assert.match(questions.texts.at(-1), /name: Acme, country: Norway/);
}

async function changeTheRecipe() {
  await button("Remove step 1").click();
  await button("Remove step 3").waitFor({ state: "detached" });
  await unfold("Earlier versions of the recipe");
  await unfold("Version 1");
  await button("Restore version 1 of the recipe").click();
  await button("Remove step 3").waitFor();
  await unfold("Map a choice");
  await field("Where the sheet says").fill("UK");
  await field("Choose the option").fill("United Kingdom");
  await button("Map").click();
  await see('UK is "United Kingdom"');
  await button("Use this permit").click();
  await button("Drop the permit").click();
  await button("Use this permit").waitFor();
  await oneRow("Ed", "uk");
  await ends("done");
  await see("no model call");
  await openJob();
  await unfold("Earlier versions of the job");
  await unfold(/^Version 2/);
  await button("Restore version 2 of the job").click();
  await button("Drop the permit").waitFor();
  await see("It may write POST");
}

async function sendSheet(label) {
  await openJob();
  await field("Sheet").first().setInputFiles(file("customers.csv", SHEET));
  await button(label).click();
}

async function runTheSheet() {
  await sendSheet("Rehearse the sheet");
  await see("4 of 4 rows tried");
  await rowOf(/Row 4 rehearsed/).waitFor();
  await sendSheet("Run the sheet");
  await see("1 of these rows, on line 2.");
  await inspect("job");
  await button("Leave those out").click();
  await rowOf(/Row 4 done last Di/).waitFor();
  await rowOf(/Row 1 done elsewhere known Acme/).waitFor();
  await rowOf(/Row 2 not done .* no the site says "That name is too short"/).waitFor();
  await inspect("batch");
}

async function correctByKeyboard() {
  await field("Status").selectOption("not-done");
  await rowOf("Row 4").waitFor({ state: "detached" });
  await pressByKeyboard(button("Row 2"));
  await see("failed (422); country = Norway; name = Bo");
  await inspect("row");
  await tabTo(field("Name"));
  await page.keyboard.type("Bob");
  await page.keyboard.press("Enter");
  await see("No row fits.");
  await field("Status").selectOption("");
  await rowOf(/Row 2 done =1\+1 Bob/).waitFor();

  await button("Row 3").click();
  assert.equal(await button("Run this row").count(), 0);
  await inspect("row-in-doubt");
  await button("The site does not have it").click();
  await button("Run this row").click();
  assert.match(questions.texts.at(-1), /Row 3 \(Cy, Norway\)/);
  await see("3 of 3 rows done");
  assert.match(
    await saved("Save as CSV", /^customers results\.csv$/),
    /^"Note","Name","Country","status".*\n.*\n"'=1\+1","Bob"/,
  );
  assert.match(await saved("Save as xlsx", /\.xlsx$/), /^PK/);

  await unfold("Replace the sheet");
  await field("Sheet").setInputFiles(file("more.csv", `${SHEET.replace("Bo;", "Bob;")};Fay;Norway\n`));
  await button("Run with this sheet").click();
  await rowOf(/Row 5 done Fay/).waitFor();
}

async function schedule() {
  await openJob();
  await unfold("Add a schedule");
  await field("Moments").fill("tomorrow");
  await field("Or a stored file").last().selectOption("more.csv");
  await button("Set the schedule").click();
  await page.getByRole("alert").waitFor();
  await field("Moments").fill("0 0 29 2 *");
  await button("Set the schedule").click();
  await button("Pause").click();
  await button("Resume").waitFor();
  await button("Run now").click();
  await rowOf("0 0 29 2 *").getByRole("link").waitFor();
  await go("Jobs");
  await inspect("jobs");
  await rowOf("0 0 29 2 *").getByRole("link").click();
  await rowOf(/Row 5 done elsewhere/).waitFor();
  await go("Batches");
  await inspect("batches");
}

await play(async () => {
  await signIn(page);
  await teach();
  await changeTheRecipe();
  await runTheSheet();
  await correctByKeyboard();
  await schedule();
});

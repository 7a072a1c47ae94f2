// With no model: a person signs in to Django's admin and teaches a job, both in the live view, and runs a sheet.
import {
  browser,
  button,
  DESKTOP,
  ends,
  field,
  file,
  go,
  inspect,
  page,
  play,
  see,
  server,
  signIn,
  site,
  unfold,
} from "./stage.js";

const PASSWORD = "correct-horse-9";
const FORM = `${site}/admin/shop/customer/add/`;
const SHEET = "Name,Email\nAda,ada@example.test\nBo,bo@example\nCy,cy@example.test\nDi,di at example.test\n";

const picture = page.getByRole("img", { name: "The run's page, live" });
const rowOf = (name) => page.getByRole("row", { name });
const arrives = (url) => page.locator(".address").getByText(url, { exact: true }).waitFor();

/** A window of the same size tells where a person would see the controls. */
const twin = await browser.newPage({ viewport: DESKTOP });

async function clickInPicture(selector) {
  const { x, y, width, height } = await twin.locator(selector).boundingBox();
  const scale = (await picture.boundingBox()).width / DESKTOP.width;
  await picture.click({ position: { x: (x + width / 2) * scale, y: (y + height / 2) * scale } });
}

async function typeLogin(tab) {
  await tab.keyboard.type("ann");
  await tab.keyboard.press("Tab");
  await tab.keyboard.type(PASSWORD);
  await tab.keyboard.press("Enter");
}

async function saveALogin() {
  await go("Secrets");
  await field("Address of the site").fill(FORM);
  await field("Save the login as").fill("shop");
  await button("Open the site").click();
  await see("The run wants to hand the browser over to you: sign in.");
  await twin.goto(FORM);
  await clickInPicture("#id_username");
  await inspect("live-sign-in");
  await typeLogin(page);
  await arrives(FORM);
  await button("I have finished").click();
  await ends("done");
  await typeLogin(twin);
  await twin.locator("#id_email").waitFor();
}

async function teach() {
  await go("Jobs");
  await page.getByRole("link", { name: "New job" }).click();
  await field("Name").fill("Customers");
  await field("Start URL").fill(FORM);
  await field("Instruction").fill("Add {{name}} with the address {{email}}.");
  await unfold("Signing in");
  await field("Start with a saved login").selectOption("shop");
  await button("Save the job").click();
  await field("name").fill("Eve");
  await field("email").fill("eve@example.test");
  await button("Teach it").click();
  await see("email: eve@example.test, name: Eve");
  await clickInPicture("#id_name");
  await page.keyboard.type("Eve");
  await clickInPicture("#id_email");
  await page.keyboard.type("eve@example.test");
  await page.waitForTimeout(1500);
  await inspect("live");
  await clickInPicture("[name=_save]");
  await arrives(`${site}/admin/shop/customer/`);
  await button("I have finished").click();
  await ends("done");
}

async function sendSheet(label) {
  await page.goto(`${server}/#job/Customers`);
  await field("Sheet").first().setInputFiles(file("customers.csv", SHEET));
  await button(label).click();
}

async function correct(row, email) {
  await button(`Row ${row}`).click();
  await field("Email").fill(email);
  await button("Run this row").click();
  await rowOf(new RegExp(`Row ${row} done`)).waitFor();
}

await play(async () => {
  await signIn(page);
  await saveALogin();
  await teach();
  await page.goto(`${server}/#job/Customers`);
  await button("Use this permit").click();
  await button("Drop the permit").waitFor();
  await sendSheet("Rehearse the sheet");
  await see("4 of 4 rows tried");
  await sendSheet("Run the sheet");
  await rowOf(/Row 2 not done .*Enter a valid email address/).waitFor();
  await rowOf(/Row 4 not done/).waitFor();
  await correct(2, "bo@example.test");
  await correct(4, "di@example.test");
  await see("4 of 4 rows done");
});

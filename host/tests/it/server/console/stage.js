// A browser on the console, for the scenarios beside this file. Their one argument holds the addresses.

import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import axe from "axe-core";
import { chromium } from "playwright-core";

export const { browser: executablePath, server, token, site, goal } = JSON.parse(process.argv[2]);
export const DESKTOP = { width: 1280, height: 900 };
export const PHONE = { width: 390, height: 800 };

export const browser = await chromium.launch({ executablePath, args: ["--disable-background-networking"] });
export const context = await browser.newContext({ viewport: DESKTOP });
context.setDefaultTimeout(Number(process.env.BUCLE_PATIENCE_MS ?? 60_000));
const scriptErrors = [];
context.on("weberror", (error) => scriptErrors.push(error.error()));
/** The questions that were asked. Each is confirmed, unless `refusals` is above zero. */
export const questions = { texts: [], refusals: 0 };
context.on("dialog", (dialog) => {
  questions.texts.push(dialog.message());
  return questions.refusals && questions.refusals-- ? dialog.dismiss() : dialog.accept();
});
export const page = await context.newPage();

export const field = (label, tab = page) => tab.getByLabel(label, { exact: true });
export const button = (name) => page.getByRole("button", { name, exact: true });
export const see = (text, tab = page) => tab.getByText(text).first().waitFor();
export const gone = (text) => page.getByText(text).first().waitFor({ state: "hidden" });
export const ends = (code, tab = page) => tab.locator(".heading .state", { hasText: code }).waitFor();
export const file = (name, content) => ({ name, mimeType: "text/plain", buffer: Buffer.from(content) });

export async function go(name) {
  await page
    .getByRole("navigation")
    .getByRole("link", { name: new RegExp(`^${name}`) })
    .click();
  await page.getByRole("heading", { level: 1, name, exact: true }).waitFor();
}

export async function api(path, body, method = body ? "POST" : "GET") {
  const options = { method, body: JSON.stringify(body), headers: { authorization: `Bearer ${token}` } };
  const answer = await fetch(`${server}/v1/${path}`, options);
  return answer.status === 204 ? undefined : answer.json();
}

export async function signIn(tab, hash = "") {
  await tab.goto(`${server}/${hash}`);
  await field("Token", tab).fill(` ${token} `);
  await tab.keyboard.press("Enter");
  await see("Sign out", tab);
}

export async function saved(name, fileName = /./) {
  const [download] = await Promise.all([page.waitForEvent("download"), button(name).click()]);
  assert.match(download.suggestedFilename(), fileName);
  return readFileSync(await download.path(), "utf8");
}

/** At both widths, and in both colour schemes: no rule of axe is broken, and nothing is wider than the screen. */
export async function inspect(name) {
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
export async function tabTo(control) {
  await control.waitFor();
  for (let presses = 0; presses < 200; presses++) {
    if (await control.evaluate((element) => element === document.activeElement)) return;
    await page.keyboard.press("Tab");
  }
  assert.fail(`the keyboard does not reach ${control}`);
}

export async function pressByKeyboard(control, key = "Enter") {
  await tabTo(control);
  await page.keyboard.press(key);
}

export const unfold = (title) => page.locator("summary", { hasText: title }).first().click();

export async function play(scenario) {
  try {
    await scenario();
    assert.deepEqual(scriptErrors, []);
  } catch (error) {
    console.error(scriptErrors, (await page.locator("body").innerText()).slice(0, 5000));
    throw error;
  } finally {
    await browser.close();
  }
}

// In Firefox: a run is started and watched, and its write is read and approved. Playwright needs a build of its own.
import assert from "node:assert/strict";
import { once } from "node:events";
import { createServer } from "node:net";
import puppeteer from "puppeteer-core";

const { browser: executablePath, server, token, site } = JSON.parse(process.argv[2]);

/** What Firefox would fetch for itself goes to a proxy that hangs up. Loopback goes round it. */
const deadEnd = createServer((socket) => socket.destroy()).listen(0, "127.0.0.1");
await once(deadEnd.unref(), "listening");
const extraPrefsFirefox = {
  "network.proxy.type": 1,
  "network.proxy.http": "127.0.0.1",
  "network.proxy.http_port": deadEnd.address().port,
  "network.proxy.ssl": "127.0.0.1",
  "network.proxy.ssl_port": deadEnd.address().port,
  "network.proxy.allow_bypass": false,
  "network.proxy.failover_direct": false,
};
const browser = await puppeteer.launch({ browser: "firefox", executablePath, extraPrefsFirefox, timeout: 120_000 });
const page = await browser.newPage();
page.setDefaultTimeout(Number(process.env.BUCLE_PATIENCE_MS ?? 60_000));
const errors = [];
page.on("pageerror", (error) => errors.push(error));

const field = (label) => page.locator(`::-p-xpath(//*[@id=//label[.="${label}"]/@for])`);
const click = (text) => page.locator(`::-p-xpath((//a|//button|//label)[normalize-space()="${text}"])`).click();
const see = (pattern) => page.waitForFunction((source) => document.body.textContent.match(source), {}, pattern);

try {
  await page.goto(`${server}/#new`);
  await field("Token").fill(token);
  await page.keyboard.press("Enter");
  await field("Start URL").fill(site);
  await field("Instruction").fill("Order the tea.");
  await click("ask-first");
  await click("Start");
  await click("Watch it live");
  await page.waitForFunction((url) => document.querySelector(".address")?.textContent.includes(url), {}, site);
  await click("Answer");
  await see("tea.*Assam");
  await click("Approve");
  await click("Its run");
  await page.waitForSelector(".heading .state.done");
  assert.deepEqual(errors, []);
} catch (error) {
  console.error(errors, await page.evaluate(() => document.body.textContent));
  throw error;
} finally {
  await browser.close();
}

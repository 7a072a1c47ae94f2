// Opens a page in Playwright with a saved login, and prints its text. With a further file, saves the login there.

import { chromium } from "playwright-core";

const [executablePath, storageState, url, saved] = process.argv.slice(2);
const browser = await chromium.launch({ executablePath, args: ["--disable-background-networking"] });
const page = await browser.newPage({ storageState });
await page.goto(url);
// biome-ignore lint/performance/useDomNodeTextContent: the page's own script has that word too
await page.waitForFunction(() => !document.body.innerText.includes("waiting"));
console.log(await page.innerText("body"));
if (saved) await page.context().storageState({ path: saved, indexedDB: true });
await browser.close();

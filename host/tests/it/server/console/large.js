// Large batches and runs, and a console that is left alone.
import assert from "node:assert/strict";
import { api, button, field, go, page, play, see, server, signIn, site, token } from "./stage.js";

async function tenThousandRows() {
  const rows = Array.from({ length: 10_000 }, (_, at) => `firm${at + 1}\n`).join("");
  const headers = { authorization: `Bearer ${token}` };
  await fetch(`${server}/v1/files/firms.csv`, { method: "PUT", headers, body: `name\n${rows}` });
  const { id } = await api("batches", { run: { goal: "first-author", url: `${site}/?{{name}}` }, rows: "firms.csv" });
  await signIn(page, `#batch/${id}`);
  await button("Row 1").waitFor();
  await fetch(`${server}/v1/batches/${id}/cancel`, { method: "POST", headers });
  await button("Delete").waitFor();
  const sheet = page.getByRole("region", { name: "Rows" });
  for (const row of [5000, 10_000]) {
    await sheet.evaluate((element, top) => element.scrollTo(0, top), (row - 1) * 40);
    await button(`Row ${row}`).waitFor();
    const [outer, inner] = [await sheet.boundingBox(), await button(`Row ${row}`).boundingBox()];
    assert.ok(inner.y > outer.y && inner.y < outer.y + outer.height, `row ${row} is out of sight`);
    assert.ok((await page.getByRole("row").count()) <= 121);
  }
  await field("Search").fill("FIRM7777");
  await button("Row 7777").waitFor();
}

async function aThousandSteps() {
  const [{ id }] = (await api("runs?limit=1")).runs;
  const step = (_, at) => `id: ${at + 1}\nevent: proposal\ndata: {"step": ${at + 1}, "action": "scroll"}\n\n`;
  const body = `${Array.from({ length: 1000 }, step).join("")}id: 2000\nevent: end\ndata: {}\n\n`;
  await page.route("**/events*", (route) => route.fulfill({ body }));
  await page.goto(`${server}/#run/${id}`);
  await see("Step 1000");
  assert.equal(await page.getByRole("listitem").count(), 1000);
}

async function idleThenTold() {
  await go("Files");
  await see("firms.csv");
  await page.waitForTimeout(2000);
  const requests = [];
  page.on("request", (request) => requests.push(request.url()));
  // Longer than the server's heartbeat.
  await page.waitForTimeout(11_000);
  assert.deepEqual(requests, []);
  await api("files/news.json", {}, "PUT");
  await see("news.json");
}

await play(async () => {
  await tenThousandRows();
  await aThousandSteps();
  await idleThenTold();
});

// Each screen, when the server cannot answer for it.
import { inspect, page, play, see, server, signIn } from "./stage.js";

const LISTS = ["jobs", "batches", "runs", "new", "approvals", "secrets", "files", "plugins", "webhooks", "spending"];
const SINGLES = ["job/a", "edit/a", "batch/a", "run/a"];

await play(async () => {
  await signIn(page);
  await page.route("**/v1/**", (route) => route.fulfill({ status: 503, json: { detail: "the database is away" } }));
  for (const view of [...LISTS, ...SINGLES]) {
    await page.goto(`${server}/#${view}`);
    await see("The database is away.");
    await inspect(`${view.split("/")[0]}-failing`);
  }
  await page.unrouteAll();
  await see("There is no such run");
});

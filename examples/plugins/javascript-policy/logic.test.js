import assert from "node:assert/strict";
import test from "node:test";
import { mentions } from "./logic.js";

test("letter case does not matter", () => {
  assert.ok(mentions("Delete account", "delete"));
  assert.ok(!mentions("Save", "delete"));
});

import assert from "node:assert/strict";
import test from "node:test";
import { firstLine } from "./logic.js";

test("blank lines do not count", () => {
  assert.equal(firstLine("\n  \n Hello\nworld"), "Hello");
});

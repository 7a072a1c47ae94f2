#!/usr/bin/env node
// Starts the binary for this system, and stands for it.
import { spawn } from "node:child_process";
import { constants } from "node:os";
import { installedProgram } from "../dist/program.js";

/** @param {unknown} error */
function fail(error) {
  console.error(`error: ${error instanceof Error ? error.message : error}`);
  process.exit(2);
}

try {
  const child = spawn(installedProgram(), process.argv.slice(2), { stdio: "inherit" });
  // A terminal's Ctrl-C reaches the binary by itself, and a second one would cut a batch's rows off.
  const isAtTerminal = process.stdin.isTTY || process.stderr.isTTY || process.platform === "win32";
  process.on("SIGINT", () => isAtTerminal || child.kill("SIGINT"));
  process.on("SIGTERM", () => child.kill("SIGTERM"));
  child.on("error", fail);
  child.on("exit", (status, signal) => process.exit(status ?? 128 + constants.signals[signal ?? "SIGTERM"]));
} catch (error) {
  fail(error);
}

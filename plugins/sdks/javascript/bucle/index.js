// Write goals and policies for Bucle: make `goal({…})` or `policy({…})` the default export of plugin.js.

export { Action } from "./action.js";
export { Chat, UnusableReplies } from "./chat.js";
export * as delegate from "./delegate.js";
export { PluginError } from "./host.js";
export * as jobMemory from "./job-memory.js";
export * as memory from "./memory.js";
export { Outflow, Request } from "./outflow.js";
export { Element, Page, Screenshot } from "./page.js";
export { goal, policy } from "./plugin.js";
export * as run from "./run.js";
export { Verdict } from "./verdict.js";

// Runs goals and batches with Bucle, on this machine or on a server. Plugins are written with another library.
export type { BatchOptions, Escalation, Event, Options, Outcome, Receipt, Row, RunRequest } from "./client.js";
export { BucleError, Client, Result } from "./client.js";
export { Local } from "./local.js";
export { Server } from "./server.js";

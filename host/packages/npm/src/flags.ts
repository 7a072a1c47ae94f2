// A request as flags of the command line.
import { writeFile } from "node:fs/promises";
import { join, parse } from "node:path";
import { BucleError, type RunRequest, type Schemas } from "./client.js";

const FLAGS: Record<string, string> = {
  url: "url",
  allow: "allow",
  strict_network: "strict-network",
  secrets: "secret",
  screenshots: "screenshots",
  recipe: "recipe",
  login: "login",
  save_login: "save-login",
  uploads: "upload",
  reuse_downloads: "reuse-downloads",
  rehearse: "rehearse",
  hand_over: "headed",
};

function pairs(before: string, values: object = {}) {
  const given = Object.entries(values).filter(([, value]) => value !== undefined);
  return given.map(([key, value]) => `${before}${key}=${typeof value === "string" ? value : JSON.stringify(value)}`);
}

function policyFlags(given: Schemas["PolicyRequest"]) {
  const { policy, settings, monitor } = typeof given === "string" ? { policy: given } : given;
  // A file is taken to be called after its policy.
  const { name } = parse(policy.split("@")[0]);
  return [`--${monitor ? "monitor" : "policy"}=${policy}`, ...pairs(`--policy-set=${name}.`, settings)];
}

/** Permits go into the folder. */
export async function flagsOf(request: RunRequest, folder: string) {
  const { goal, settings, parameters, limits = {}, policies = [], permit, save_permit, ...rest } = request;
  const flags = [...pairs("--set=", settings), ...pairs("--param=", parameters), ...policies.flatMap(policyFlags)];
  for (const [name, value] of Object.entries(limits)) {
    if (value !== null && value !== undefined) flags.push(`--${name.replaceAll("_", "-")}=${value}`);
  }
  if (permit) {
    await writeFile(join(folder, "permit.json"), JSON.stringify(permit));
    flags.push(`--permit=${join(folder, "permit.json")}`);
  }
  if (save_permit) flags.push(`--save-permit=${join(folder, "saved.json")}`);
  for (const [name, value] of Object.entries(rest).filter(([, value]) => value)) {
    if (!Object.hasOwn(FLAGS, name)) throw new BucleError(`a run on this machine takes no \`${name}\``);
    flags.push(...[value].flat().map((one) => (one === true ? `--${FLAGS[name]}` : `--${FLAGS[name]}=${one}`)));
  }
  return goal ? [...flags, "--", goal] : flags;
}

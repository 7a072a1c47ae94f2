import { createRequire } from "node:module";

/** The binary comes in a package of its own, one for each system. */
export function installedProgram() {
  const name = `bucle-${process.platform}-${process.arch}`;
  try {
    return createRequire(import.meta.url).resolve(`${name}/bucle${process.platform === "win32" ? ".exe" : ""}`);
  } catch {
    throw new Error(
      `Bucle's binary for this system is missing; install the file ${name}-VERSION.tgz beside this package`,
    );
  }
}

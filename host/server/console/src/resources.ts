// The lists that several views read.
import { api, body } from "./api";
import { useResource } from "./hooks";

export const useAccount = () => useResource((signal) => body(api.GET("/v1/tenant", { signal })));
export const usePlugins = () => useResource((signal) => body(api.GET("/v1/plugins", { signal })));
export const useSecrets = () => useResource(async (signal) => (await body(api.GET("/v1/secrets", { signal }))).secrets);
export const useJobs = () => useResource(async (signal) => (await body(api.GET("/v1/jobs", { signal }))).jobs);

export function useSchedules() {
  return useResource(async (signal) => (await body(api.GET("/v1/schedules", { signal }))).schedules);
}

export function useItems(kind: "files" | "recipes" | "logins") {
  return useResource(async (signal) => (await body(api.GET(`/v1/${kind}`, { signal }))).items, [kind]);
}

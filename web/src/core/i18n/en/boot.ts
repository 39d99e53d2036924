// Text shown while the rest of the client loads. Only `boot.ts` imports it.

export const boot = {
  loading: "Loading the app…",
  retrying: "The connection is poor. Trying again…",
  failed: "The app could not be loaded",
  reload: "Reload",
} as const;

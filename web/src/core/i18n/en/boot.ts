// What the page says while the rest of the client loads. Only its first script has this.

export const boot = {
  loading: "Loading the app…",
  failed: "The app could not be loaded",
  reload: "Reload",
} as const;

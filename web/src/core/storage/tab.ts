// Per-tab state in `sessionStorage`, which survives a reload. The open conversation is in the URL instead.

type Name =
  | "host"
  | "account"
  | "invitation"
  | "replaceGrant"
  | "request"
  | "approve"
  | "passkey"
  | "github"
  | "mailed"
  | "disconnected"
  | "terminal"
  | "search"
  | "searchWorkspace"
  | `${"folder" | "file" | "edits" | "commit" | "changes" | "holds" | "pull" | "fork" | "start" | "schedule"}.${string}`;

const key = (name: Name) => `daymark.1.${name}`;

export const tab = {
  get: (name: Name) => sessionStorage.getItem(key(name)) ?? undefined,
  set: (name: Name, value: string) => sessionStorage.setItem(key(name), value),
  clear: (name: Name) => sessionStorage.removeItem(key(name)),
};

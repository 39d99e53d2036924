// The actions that a link has asked this tab to perform on the hub. They survive a reload and the redirect to
// GitHub.

import { createStore } from "zustand/vanilla";
import { tab } from "../../core/storage/tab";

interface PendingActions {
  /** The code of a host or a command line that waits for approval. */
  approve?: string;
  /** The secret of a link that adds a passkey. */
  passkey?: string;
  /** The query string of GitHub's OAuth redirect. */
  callback?: string;
}

export const pendingActions = createStore<PendingActions>(() => ({
  approve: tab.get("approve"),
  passkey: tab.get("passkey"),
}));

export function setPendingAction(name: "approve" | "passkey", value?: string): void {
  if (value) tab.set(name, value);
  else tab.clear(name);
  pendingActions.setState({ [name]: value });
}

/** Reads the actions from the URL. They are secrets, so they are removed from the address bar and history. */
export function takePendingActions(): void {
  const { hash, pathname, search } = location;
  const [, name, value] = /^#(approve|passkey)=([\w.-]*)/.exec(hash) ?? [];
  const returned = /[?&](code|error)=/.test(search);
  if (name === "approve" || name === "passkey") setPendingAction(name, value);
  if (returned) pendingActions.setState({ callback: search });
  if (name ?? returned) history.replaceState(null, "", pathname + (name ? "" : hash));
}

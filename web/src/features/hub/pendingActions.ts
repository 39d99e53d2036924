// What a link has sent this tab to do on the hub. It lasts through a reload, and through a visit to GitHub.

import { createStore } from "zustand/vanilla";
import { tab } from "../../core/storage/tab";

interface PendingActions {
  /** The code of a host or a command line that waits for approval. */
  approve?: string;
  /** The secret of a link that adds a passkey. */
  passkey?: string;
  /** The query with which GitHub sent the browser back. */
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

/** Each is a secret, so it leaves the address bar and the tab's history at once. */
export function takePendingActions(): void {
  const { hash, pathname, search } = location;
  const [, name, value] = /^#(approve|passkey)=([\w.-]*)/.exec(hash) ?? [];
  const returned = /[?&](code|error)=/.test(search);
  if (name === "approve" || name === "passkey") setPendingAction(name, value);
  if (returned) pendingActions.setState({ callback: search });
  if (name ?? returned) history.replaceState(null, "", pathname + (name ? "" : hash));
}

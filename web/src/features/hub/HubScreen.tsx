// Routes between the screens that only a hub has. They are loaded together, on demand.

import { useStore } from "zustand";
import { useRoute } from "../../ui/useRoute";
import type { Startup } from "../../core/sync/startup";
import { Account } from "./Account";
import { pendingActions } from "./pendingActions";
import type { Hub } from "../../core/hub/hub";
import { Machines } from "./Machines";
import { PasskeyLink } from "./PasskeyLink";
import { SignIn } from "./SignIn";
import "./hub.css";

export default function HubScreen({ hub, startup }: { hub: Hub; startup: Startup }) {
  const token = useStore(hub.token);
  const { passkey, approve } = useStore(pendingActions);
  const { page } = useRoute();
  if (passkey) return <PasskeyLink key={passkey} hub={hub} link={passkey} />;
  if (!token) return <SignIn hub={hub} />;
  return (
    <main className="shell hub" key={token}>
      {page === "account" && !approve ? <Account hub={hub} /> : <Machines hub={hub} startup={startup} />}
    </main>
  );
}

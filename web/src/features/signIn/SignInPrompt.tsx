// Tells that a conversation's agent is signed out, and opens its sign-in.

import { LogIn } from "lucide-react";
import { lazy, Suspense, useState } from "react";
import { useCan, useFeed } from "../host/hooks";
import { t } from "../../core/i18n";
import type { ChatState } from "../../core/protocol/types";

const SignInSheet = lazy(() => import("./SignInSheet"));

interface Props {
  chat: ChatState;
  /** What people call the agent. */
  agent: string;
}

export function SignInPrompt({ chat, agent }: Props) {
  const allowed = useCan("sign_in.start", "terminal");
  if (!chat.needs_sign_in) return null;
  return (
    <div className="activity">
      <span className="grow soft">{t(allowed ? "agentSignIn.needed" : "agentSignIn.forbidden", { agent })}</span>
      {allowed && <Opener chat={chat} agent={agent} />}
    </div>
  );
}

function Opener({ chat, agent }: Props) {
  const account = { workspace: chat.workspace, agent: chat.agent };
  const { value } = useFeed("sign_in.watch", account);
  const [open, setOpen] = useState(false);
  // An attempt that succeeded belongs to an earlier time, since the agent is signed out now.
  const attempt = value && value.state !== "done" ? value : undefined;
  return (
    <>
      <button className="button small primary" disabled={value === undefined} onClick={() => setOpen(true)}>
        <LogIn />
        {t(attempt?.state === "running" ? "agentSignIn.continue" : "agentSignIn.open")}
      </button>
      {open && (
        <Suspense>
          <SignInSheet account={account} agent={agent} attempt={attempt} onClose={() => setOpen(false)} />
        </Suspense>
      )}
    </>
  );
}

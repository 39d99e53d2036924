// Shows that a conversation's agent is signed out, with a button to sign it in.

import { LogIn } from "lucide-react";
import { lazy, Suspense, useState } from "react";
import { useCan, useFeed } from "../host/hooks";
import { t } from "../../core/i18n";
import type { ChatState } from "../../core/protocol/types";

const SignInSheet = lazy(() => import("./SignInSheet"));

interface Props {
  chat: ChatState;
  /** The agent's display name. */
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
  // Ignore an attempt that succeeded: the agent is signed out now, so that attempt is an old one.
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

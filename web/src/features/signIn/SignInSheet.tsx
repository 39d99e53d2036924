// Runs an agent's own sign-in: the user chooses a method, and then gets a terminal or a link.
// The attempt lives on the host, so closing the sheet or reloading the page does not end it.

import { ExternalLink } from "lucide-react";
import { useChange, useQuery } from "../host/hooks";
import { t } from "../../core/i18n";
import type { SignInAttempt, SignInLink, WorkspaceId } from "../../core/protocol/types";
import { TerminalView } from "../terminal/TerminalView";
import { CopyButton } from "../../ui/Copy";
import { Problem } from "../../ui/Page";
import { Sheet } from "../../ui/Sheet";
import { useAction } from "../../ui/useAction";
import "../terminal/terminal.css";
import "./signIn.css";

/** The initial size only. The terminal resizes to fit the sheet as soon as it is shown. */
const FIRST_SIZE = { cols: 80, rows: 24 };
/** A device code, such as WXYZ-1234, at the end of the agent's message. */
const CODE = /\b[A-Z0-9]{4,}(?:-[A-Z0-9]{4,})+$/;

interface Account {
  workspace: WorkspaceId;
  agent: string;
}

interface Props {
  account: Account;
  agent: string;
  attempt?: SignInAttempt;
  onClose: () => void;
}

export default function SignInSheet({ account, agent, attempt, onClose }: Props) {
  return (
    <Sheet title={t("agentSignIn.title", { agent })} onClose={onClose}>
      {attempt ? <Attempt account={account} attempt={attempt} /> : <Methods account={account} agent={agent} />}
    </Sheet>
  );
}

function Methods({ account, agent }: { account: Account; agent: string }) {
  const change = useChange();
  const starting = useAction();
  const { value: methods, error } = useQuery("sign_in.methods", account);
  const start = (method: string) => change("sign_in.start", { ...account, method, size: FIRST_SIZE });
  return (
    <>
      <Problem error={error ?? starting.error} />
      {!methods && !error && <p className="soft">{t("agentSignIn.asking", { agent })}</p>}
      {methods?.length === 0 && <p>{t("agentSignIn.none", { agent })}</p>}
      {methods?.map(({ id, name, description }) => (
        <button
          key={id}
          className="sign-in-method"
          data-guarded
          disabled={starting.busy}
          onClick={() => starting.run(() => start(id))}
        >
          <strong>{name ?? t("agentSignIn.inTerminal")}</strong>
          <span className="soft">{description}</span>
        </button>
      ))}
      {Boolean(methods?.length) && <p className="soft">{t("agentSignIn.private")}</p>}
    </>
  );
}

function Attempt({ account, attempt }: { account: Account; attempt: SignInAttempt }) {
  const change = useChange();
  const { run, busy, error } = useAction();
  const { state, terminal, link, detail } = attempt;
  const end = (signed_in: boolean) => run(() => change("sign_in.end", { ...account, signed_in }));
  const running = state === "running";
  return (
    <>
      {terminal && (
        <div className="sign-in-terminal">
          <TerminalView
            key={terminal}
            terminal={{ id: terminal, state: "running", code: null }}
            shown
            onLeave={() => document.querySelector<HTMLElement>("dialog[open] .actions button")?.focus()}
            onClose={() => end(false)}
          />
        </div>
      )}
      {link && <Link link={link} />}
      {running && !terminal && <p className="soft">{t(link ? "agentSignIn.waiting" : "agentSignIn.starting")}</p>}
      <Problem error={error ?? detail} />
      <div className="actions fill" data-guarded={state}>
        <button className="button" disabled={busy} onClick={() => end(false)}>
          {t(running ? "action.cancel" : "action.retry")}
        </button>
        {running && terminal && (
          <button className="button primary" disabled={busy} onClick={() => end(true)}>
            {t("agentSignIn.done")}
          </button>
        )}
      </div>
    </>
  );
}

function Link({ link: { url, message } }: { link: SignInLink }) {
  const code = CODE.exec(message)?.[0];
  return (
    <>
      <p>{code ? message.slice(0, -code.length) : message}</p>
      {code && (
        <div className="command sign-in-code">
          <code>{code}</code>
          <CopyButton text={code} />
        </div>
      )}
      <a className="button primary" href={url} target="_blank" rel="noreferrer">
        <ExternalLink />
        {t("agentSignIn.visit", { site: new URL(url).host })}
      </a>
    </>
  );
}

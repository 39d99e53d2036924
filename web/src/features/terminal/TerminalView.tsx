// Shows one terminal's screen, with its notices and exit status.

import { useEffect, useEffectEvent, useRef, useState, type Ref, useImperativeHandle } from "react";
import { useStore } from "zustand";
import { isLocalAddress } from "../browser/localAddress";
import { useHost, useOnline } from "../host/hooks";
import { t } from "../../core/i18n";
import { explain } from "../../core/i18n/explain";
import type { Terminal } from "../../core/protocol/types";
import { useToolWatched } from "../tools/visibility";
import { Emulator } from "./emulator";
import { KeyRow } from "./KeyRow";
import type { Session } from "./session";

interface Props {
  /** Opens a link to the terminal's own machine, which this device could not reach by itself. */
  onLocalLink?: (url: string) => void;
  ref?: Ref<Emulator>;
  terminal: Pick<Terminal, "id" | "state" | "code">;
  shown: boolean;
  onLeave: () => void;
  onClose: () => void;
}

export function TerminalView({ ref, terminal, shown, onLeave, onClose, onLocalLink }: Props) {
  const { connection } = useHost();
  function openLink(url: string) {
    if (onLocalLink && isLocalAddress(url)) onLocalLink(url);
    else open(url, "_blank", "noopener");
  }
  const [emulator] = useState(() => new Emulator(connection, terminal.id, openLink));
  const { phase } = useStore(emulator.session.state);
  useImperativeHandle(ref, () => emulator, [emulator]);

  const frame = useRef<HTMLDivElement>(null);
  const leave = useEffectEvent(onLeave);
  useEffect(() => (frame.current ? emulator.mount(frame.current, () => leave()) : undefined), [emulator]);

  // Detach while hidden, so that a phone in a pocket does not keep the terminal at its size.
  const watched = useToolWatched() && shown;
  const [tries, setTries] = useState(0);
  useEffect(() => (watched ? emulator.session.attach() : undefined), [emulator, watched, tries]);

  // On a phone, focusing opens the keyboard, so wait for a tap.
  useEffect(() => {
    if (shown && matchMedia("(pointer: fine)").matches) emulator.focus();
  }, [emulator, shown]);

  return (
    <div className="terminal-view" data-phase={phase} hidden={!shown}>
      <div className="terminal-stage">
        <div ref={frame} className="terminal-frame" onClick={() => emulator.focus()} />
        <Notices session={emulator.session} onRetry={() => setTries(tries + 1)} />
      </div>
      {terminal.state === "ended" ? (
        <p className="terminal-end" role="status" data-failed={Boolean(terminal.code)}>
          <span className="grow">
            {terminal.code === null ? t("terminal.ended") : t("terminal.exited", { code: terminal.code })}
          </span>
          <button className="button small" data-guarded onClick={onClose}>
            {t("action.close")}
          </button>
        </p>
      ) : (
        <KeyRow emulator={emulator} />
      )}
    </div>
  );
}

/**
 * Notices overlay the screen. Taking up layout space would resize the terminal, which would change the
 * notices.
 */
function Notices({ session, onRetry }: { session: Session; onRetry: () => void }) {
  const { phase, sizedElsewhere, warning, error } = useStore(session.state);
  const online = useOnline();
  return (
    <div className="terminal-notices" role="status">
      {!online && phase !== "ended" && <p>{t("terminal.reconnecting")}</p>}
      {sizedElsewhere && (
        <p>
          {t("terminal.borrowed")}
          <button onClick={() => session.claimSize()}>{t("terminal.claim")}</button>
        </p>
      )}
      {warning && (
        <p>
          {t(`terminal.${warning}`)}
          <button onClick={() => session.state.setState({ warning: undefined })}>{t("action.dismiss")}</button>
        </p>
      )}
      {error !== undefined && (
        <p>
          {explain(error)}
          <button onClick={onRetry}>{t("action.retry")}</button>
        </p>
      )}
    </div>
  );
}

// Stops or restarts the host, after listing the turns that this would interrupt.

import { Power as PowerIcon, RotateCw } from "lucide-react";
import { useState } from "react";
import { v7 as uuid } from "uuid";
import { useConnection, useFeed, useOnline } from "../host/hooks";
import { t } from "../../core/i18n";
import type { RunningTurn } from "../../core/protocol/types";
import { call } from "../../core/tunnel/calls";
import { ConnectionLost } from "../../core/tunnel/failure";
import { MenuItem } from "../../ui/MenuItem";
import { Confirm } from "../../ui/Sheet";

type PowerAction = "restart" | "stop";

export function Power() {
  const online = useOnline();
  const [action, setAction] = useState<PowerAction>();
  return (
    <>
      <fieldset className="card" disabled={!online}>
        <MenuItem icon={RotateCw} label={t("power.restart")} onClick={() => setAction("restart")} />
        <MenuItem icon={PowerIcon} label={t("power.stop")} danger onClick={() => setAction("stop")} />
      </fieldset>
      {action && <Stop action={action} onClose={() => setAction(undefined)} />}
    </>
  );
}

function Stop({ action, onClose }: { action: PowerAction; onClose: () => void }) {
  const { link, welcome } = useConnection();
  const { value: turns } = useFeed("host.turns", {});

  /**
   * The request is never retried, because a retry after a restart would stop the new process. The link may
   * close before the reply.
   */
  async function act() {
    if (!link) throw new ConnectionLost("disconnected");
    // If the dialog listed no turns, the user has not agreed to interrupt any.
    const params = { restart: action === "restart", if_idle: !turns?.length };
    try {
      await call(link, { method: "host.stop", params, id: uuid() });
    } catch (error) {
      if (!(error instanceof ConnectionLost)) throw error;
      if (error.code !== "shutting_down") throw new ConnectionLost("outcome_unknown");
    }
  }
  return (
    <Confirm
      title={t(`power.${action}Title`, { host: welcome?.host ?? "" })}
      verb={t(`power.${action}`)}
      act={act}
      more={<Interrupted turns={turns} restart={action === "restart"} />}
      onClose={onClose}
    >
      {t(`power.${action}Hint`)}
    </Confirm>
  );
}

function Interrupted({ turns, restart }: { turns?: RunningTurn[]; restart: boolean }) {
  if (!turns?.length) return <p className="soft">{t(turns ? "power.idle" : "app.loading")}</p>;
  const interrupted = turns.filter((turn) => !(restart && turn.survives_restart));
  if (!interrupted.length) return <p className="soft">{t("power.continues")}</p>;
  return (
    <>
      <p className="caution">{t("power.interrupts", { count: interrupted.length })}</p>
      <ul className="card">
        {interrupted.map(({ conversation, title, state }) => (
          <li className="line" key={conversation}>
            <strong className="grow clip">{title || t("list.untitled")}</strong>
            <span className="tag">{t(`state.${state}`)}</span>
          </li>
        ))}
      </ul>
    </>
  );
}

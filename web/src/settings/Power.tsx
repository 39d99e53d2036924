// Stopping and restarting the host, with what that would interrupt.

import { Power as PowerIcon, RotateCw } from "lucide-react";
import { useState } from "react";
import { v7 as uuid } from "uuid";
import { useCan, useConnection, useOverview } from "../app/host";
import { t } from "../i18n";
import { Rows } from "../list/Rows";
import { isWorking } from "../list/standing";
import { call } from "../tunnel/calls";
import { isUncertain, Lost } from "../tunnel/failure";
import { Confirm } from "../ui/Sheet";

const ICONS = { restart: RotateCw, stop: PowerIcon };

export function Power() {
  const { link, welcome } = useConnection();
  const [asked, setAsked] = useState<keyof typeof ICONS>();

  /** Sent once: repeated after a restart, it would end the new host. The link may go before the answer comes. */
  async function act() {
    if (!link) throw new Lost("disconnected");
    try {
      await call(link, { method: "host.stop", params: { restart: asked === "restart" }, id: uuid() });
    } catch (error) {
      if (!isUncertain(error)) throw error;
      if ((error as Lost).code !== "shutting_down") throw new Lost("outcome_unknown");
    }
  }
  return (
    <>
      <fieldset className="card" disabled={!link}>
        {(["restart", "stop"] as const).map((name) => {
          const Icon = ICONS[name];
          return (
            <button
              key={name}
              className={`menu-item ${name === "stop" ? "danger" : ""}`}
              onClick={() => setAsked(name)}
            >
              <Icon />
              {t(`power.${name}`)}
            </button>
          );
        })}
      </fieldset>
      {asked && (
        <Confirm
          title={t(`power.${asked}Title`, { host: welcome?.host ?? "" })}
          verb={t(`power.${asked}`)}
          act={act}
          more={<Interrupted />}
          onClose={() => setAsked(undefined)}
        >
          {t(`power.${asked}Hint`)}
        </Confirm>
      )}
    </>
  );
}

function Interrupted() {
  const working = useOverview().conversations?.filter(isWorking);
  const [reads, { welcome }] = [useCan("chat.list", "read"), useConnection()];
  const seesAll = reads && working && !welcome?.grant.workspaces;
  return (
    <>
      {working?.length ? (
        <>
          <p className="caution">{t("power.interrupts", { count: working.length })}</p>
          <Rows conversations={working} />
        </>
      ) : (
        seesAll && <p className="soft">{t("power.idle")}</p>
      )}
      {!seesAll && <p className="caution">{t("power.unseen")}</p>}
    </>
  );
}

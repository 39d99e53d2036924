// The buttons that pause, step and resume an actor.

import { Pause, Play, StepForward } from "lucide-react";
import { useState } from "react";
import { useStore } from "zustand";
import { useChange, useHost, useOnline } from "../../features/host/hooks";
import { t } from "../../core/i18n";
import type { ActorInfo, Handling } from "../../core/protocol/types";
import { toast } from "../../ui/Toasts";
import { useAction } from "../../ui/useAction";
import { pausesOf } from "./pauses";

export function Controls({ actor: { actor, pausable, paused: reported, depth } }: { actor: ActorInfo }) {
  const pauses = pausesOf(useHost().connection);
  const online = useOnline();
  const change = useChange();
  const { run, busy } = useAction("toast");
  const [stepped, setStepped] = useState<Handling>();
  const mine = useStore(pauses.held).some((pause) => pause.actor === actor);
  const paused = online && (mine || reported);

  function statusText() {
    if (!pausable) return t("pause.never");
    if (!paused) return t("pause.hint");
    if (stepped) return t("pause.stepped", { type: stepped.type, result: t(`handling.${stepped.result}`) });
    return t(depth ? "pause.waiting" : "pause.empty");
  }
  function toggle() {
    setStepped(undefined);
    run(() => (paused ? pauses.resume(actor) : pauses.pause(actor, () => toast(t("pause.lost")))));
  }
  return (
    <footer className="actor-controls" data-paused={paused}>
      <p role="status">{statusText()}</p>
      {pausable && (
        <div className="actions fill">
          <button className="button" disabled={!online || busy} onClick={toggle}>
            {paused ? <Play /> : <Pause />}
            {t(paused ? "pause.resume" : "pause.pause")}
          </button>
          <button
            className="button primary"
            disabled={!paused || !depth || busy}
            onClick={() => run(() => change("actor.step", { actor }).then(setStepped))}
          >
            <StepForward />
            {t("pause.step")}
          </button>
        </div>
      )}
    </footer>
  );
}

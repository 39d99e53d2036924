// Shows what an undo would change, asks about each conflict, and applies only what it has shown.

import { useState } from "react";
import { useChange, useOnline, useQuery } from "../host/hooks";
import { t } from "../../core/i18n";
import type { ConversationId, UndoPreview, UndoTarget } from "../../core/protocol/types";
import { isRefusal, LocalRefusal } from "../../core/tunnel/failure";
import { Problem } from "../../ui/Page";
import { Sheet } from "../../ui/Sheet";
import { PendingResult } from "../../ui/Split";
import { toast } from "../../ui/Toasts";
import { useAction } from "../../ui/useAction";
import { useFresh } from "./answers";
import { LeftOutList } from "./LeftOutList";
import { UndoFiles, type Choices } from "./UndoFiles";
import "./undo.css";

interface Props {
  conversation: ConversationId;
  target: UndoTarget;
  title?: string;
  verb?: string;
  /** Called after the undo, before `onClose`. */
  onDone?: () => void;
  onClose: () => void;
}

const titleOf = (target: UndoTarget) =>
  target.type === "undo" ? t("undo.redoTitle") : t(`undo.title.${target.type}`, { turn: target.turn });

export default function UndoSheet({ conversation, target, title, verb, onDone, onClose }: Props) {
  const change = useChange();
  const online = useOnline();
  const { run, busy, error } = useAction();
  const [checks, setChecks] = useState(0);
  const recheck = () => setChecks(checks + 1);
  const answer = useFresh(useQuery("turn.undo_preview", { conversation, target }, checks), String(checks));
  const preview = answer.value;
  // A choice holds only for the preview in which it was made.
  const [chosen, setChosen] = useState<{ preview?: UndoPreview; choices: Choices }>({ choices: new Map() });
  const choices: Choices = chosen.preview === preview ? chosen.choices : new Map();
  const action = target.type === "undo" ? "redo" : "undo";

  async function apply({ version }: UndoPreview) {
    const params = { conversation, target, version, choices: Object.fromEntries(choices) };
    const { files } = await change("turn.undo", params).catch((refusal: unknown) => {
      if (!isRefusal(refusal, "changed", "needs_confirmation")) throw refusal;
      recheck();
      throw new LocalRefusal("changed", t("undo.outdated"));
    });
    toast(files ? t(`undo.${action}Done`, { count: files }) : t("undo.nothingDone"));
    onDone?.();
    onClose();
  }

  const undecided = preview?.files.filter(({ path, conflict }) => conflict && !choices.has(path)).length ?? 0;
  // A caller with its own verb has more to do after the undo, even if no file changes.
  const canApply = Boolean(preview?.files.length) || verb !== undefined;
  return (
    <Sheet title={title ?? titleOf(target)} onClose={onClose}>
      <Problem error={error} />
      {!preview && <PendingResult error={answer.error} retry={recheck} />}
      {preview && (
        <>
          <p>{t(preview.files.length ? `undo.${action}Hint` : "undo.nothing")}</p>
          {preview.shared && <p className="caution">{t("undo.shared")}</p>}
          {preview.late && <p className="caution">{t("undo.late")}</p>}
          <UndoFiles
            subject={{ conversation, target }}
            files={preview.files}
            choices={choices}
            onChoose={(next) => setChosen({ preview, choices: next })}
          />
          {preview.more && <p className="caution">{t("changes.more")}</p>}
          <p className="soft">{t("undo.limits")}</p>
          <LeftOutList title={t("undo.gone")} files={preview.left_out.filter((it) => it.reason === "gone")} warns />
          <LeftOutList title={t("undo.leftOut")} files={preview.left_out.filter((it) => it.reason !== "gone")} />
          <div className="undo-foot">
            {undecided > 0 && <p className="soft">{t("undo.undecided", { count: undecided })}</p>}
            <div className="actions fill">
              <button className="button" onClick={onClose}>
                {t(canApply ? "action.cancel" : "action.dismiss")}
              </button>
              {canApply && (
                <button
                  className="button primary"
                  data-guarded={preview.version}
                  disabled={busy || !online || undecided > 0}
                  onClick={() => run(() => apply(preview))}
                >
                  {verb ?? t(`undo.${action}`)}
                </button>
              )}
            </div>
          </div>
        </>
      )}
    </Sheet>
  );
}

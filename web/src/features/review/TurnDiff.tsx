// Fetches the diff of one file over a range of turns.

import { DiffPane } from "../changes/DiffPane";
import { useCan, useChange, useOnline, useQuery } from "../host/hooks";
import { t } from "../../core/i18n";
import type { TurnFile } from "../../core/protocol/types";
import { useChangeCount, useFresh } from "./answers";
import type { Turns } from "./useTurns";

export function TurnDiff({ turns, file }: { turns: Turns; file: TurnFile }) {
  const { conversation, range, choice, listed } = turns;
  const { path, from, version } = file;
  const params = { conversation, turns: range, path, from };
  // An older diff must not stay on screen, where it could be marked as viewed under the new version.
  const diff = useFresh(useQuery("turn.diff", params, useChangeCount(version)), version);
  const change = useChange();
  const online = useOnline();
  const isEdit = file.change === "modified" || file.change === "renamed";
  const canRevert = useCan("turn.revert_hunk", "write") && isEdit;
  const revert = (hunk: string) => change("turn.revert_hunk", { ...params, hunk });
  const isPast = typeof choice === "number" && listed.some((it) => it.number > choice && it.changes?.files);
  return (
    <DiffPane
      file={file}
      siblings={turns.files?.files ?? []}
      onOpen={turns.open}
      diff={diff}
      kind={typeof choice === "number" ? t("review.turn", { turn: choice }) : t(`changes.kind.${file.change}`)}
      markOf={turns.markOf}
      commenting={{
        conversation,
        turns: range,
        through: turns.files?.through,
        version: isPast ? t("comments.inTurn", { turn: choice }) : undefined,
      }}
      hunks={canRevert ? { disabled: !online, revert } : undefined}
      notice={file.named === false && <p className="caution split-notice">{t("review.notNamed")}</p>}
    />
  );
}

// The buttons that stage, unstage or revert one hunk. Each sends the hunk exactly as it was shown.

import { useMemo, useState } from "react";
import { t } from "../../core/i18n";
import type { Patch } from "../../core/protocol/types";
import { isRefusal } from "../../core/tunnel/failure";
import { Confirm } from "../../ui/Sheet";
import { toast } from "../../ui/Toasts";
import type { Line } from "./patch";
import { ToolDiff } from "./ToolDiff";

export interface HunkActions {
  disabled: boolean;
  /** Moves a hunk into or out of the index. */
  move?: { verb: "stage" | "unstage"; act: (hunk: string) => void };
  revert?: (hunk: string) => Promise<unknown>;
  /** Reports that a hunk to revert is out of date. Its sheet closes, so that the user sees the new diff. */
  onOutdated?: (refusal: unknown) => void;
}

/** Maps the index of each hunk's first row to its text. The last hunk of a cut diff is incomplete. */
export function hunksOf({ text, cut }: Pick<Patch, "text" | "cut">, lines: Line[]): Map<number, string> {
  const texts = text.split(/(?<=\n)(?=@@ )/).slice(1, cut ? -1 : undefined);
  const starts = lines.flatMap(({ kind }, index) => (kind === "hunk" ? index : []));
  return new Map(texts.map((hunk, nth) => [starts[nth] ?? -1, hunk]));
}

export function useHunks(actions: HunkActions | undefined, patch: Patch | undefined, lines: Line[]) {
  const [reverting, setReverting] = useState<string>();
  const hunks = useMemo(() => patch && hunksOf(patch, lines), [patch, lines]);
  if (!actions) return {};
  const { disabled, move, revert, onOutdated } = actions;

  function buttons(index: number) {
    const hunk = hunks?.get(index);
    const number = lines[index + 1]?.number ?? 0;
    if (hunk === undefined) return null;
    return (
      <span className="hunk-actions">
        {revert && (
          <button aria-label={t("hunk.revertAt", { number })} disabled={disabled} onClick={() => setReverting(hunk)}>
            {t("hunk.revert")}
          </button>
        )}
        {move && (
          // The next hunk takes this one's place, and a second tap must not move it too.
          <button
            aria-label={t(`hunk.${move.verb}At`, { number })}
            data-guarded={hunk.split("\n", 1)[0]}
            disabled={disabled}
            onClick={() => move.act(hunk)}
          >
            {t(`changes.${move.verb}`)}
          </button>
        )}
      </span>
    );
  }

  async function confirm(hunk: string) {
    try {
      await revert?.(hunk);
      toast(t("hunk.reverted"));
    } catch (refusal) {
      if (!onOutdated || !isRefusal(refusal, "changed")) throw refusal;
      onOutdated(refusal);
    }
  }

  const sheet = reverting !== undefined && (
    <Confirm
      title={t("hunk.revertTitle")}
      verb={t("hunk.revert")}
      act={() => confirm(reverting)}
      more={<ToolDiff label={t("diff.label")} text={reverting.slice(reverting.indexOf("\n") + 1)} />}
      onClose={() => setReverting(undefined)}
    >
      {t("hunk.revertHint")}
    </Confirm>
  );
  return { buttons, sheet };
}

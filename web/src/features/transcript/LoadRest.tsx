// The button that loads the rest of a truncated text.

import { useOnline } from "../host/hooks";
import { t } from "../../core/i18n";
import { size } from "../../core/i18n/format";
import type { Part } from "../../core/protocol/types";
import { MAX_HELD, missing, type Entry } from "../../core/sync/entry";
import { useAction } from "../../ui/useAction";
import { useTranscriptScope } from "./context";

export function LoadRest({ entry, part }: { entry: Entry; part: Part }) {
  const { transcript } = useTranscriptScope();
  const online = useOnline();
  const { run, busy } = useAction("toast");
  const left = missing(entry, part);
  if (left <= 0) return null;
  if (!transcript) return <p className="soft">{t("timeline.cut", { size: size(left) })}</p>;
  if (entry.held[part] >= MAX_HELD) return <p className="soft">{t("transcript.tooLong", { size: size(left) })}</p>;
  return (
    <button
      className="button small rest"
      disabled={!online || busy}
      onClick={() => run(() => transcript.fetchMoreText(entry.record.order, part))}
    >
      {t("transcript.rest", { size: size(left) })}
    </button>
  );
}

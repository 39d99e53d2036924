// Shows two versions of a text, either as a diff or one at a time.

import { structuredPatch } from "diff";
import { useMemo, useState } from "react";
import { Diff } from "../changes/Diff";
import { parsePatch } from "../changes/patch";
import { t } from "../../core/i18n";
import { Listing } from "../../ui/Listing";
import { Segments } from "../../ui/Segments";

/** Diffing blocks the main thread, so it gives up after this many milliseconds. */
const TIMEOUT = 500;

interface Props {
  before: string;
  after: string;
  labels: { before: string; after: string; legend: string };
}

export function Versions({ before, after, labels }: Props) {
  const [view, setView] = useState<"difference" | "before" | "after">("difference");
  const lines = useMemo(() => {
    const hunks = structuredPatch("", "", before, after, "", "", { context: 3, timeout: TIMEOUT })?.hunks;
    const patch = hunks?.flatMap((hunk) => [`@@ -${hunk.oldStart} +${hunk.newStart} @@`, ...hunk.lines]);
    return patch && parsePatch(patch.join("\n")).lines;
  }, [before, after]);
  const views: [typeof view, string][] = [
    ["difference", t("conflict.difference")],
    ["before", labels.before],
    ["after", labels.after],
  ];
  return (
    <>
      <Segments options={views} value={view} onChange={setView} />
      <div className="versions">
        {view !== "difference" && <Listing text={view === "after" ? after : before} label={labels[view]} />}
        {view === "difference" && (
          <>
            <p className="tally soft">{lines ? labels.legend : t("conflict.tooDifferent")}</p>
            {lines && <Diff lines={lines} />}
          </>
        )}
      </div>
    </>
  );
}

// Fetches the full text of a truncated record, for copying.

import { t } from "../../core/i18n";
import { size } from "../../core/i18n/format";
import type { Entry } from "../../core/sync/entry";
import type { Transcript } from "../../core/sync/transcript";
import { ConnectionLost, LocalRefusal } from "../../core/tunnel/failure";

const MAX_COPIED = 64 << 20;

export async function fetchWhole(transcript: Transcript, entry: Entry): Promise<string> {
  const excess = entry.record.length - MAX_COPIED;
  if (excess > 0) throw new LocalRefusal("too_large", t("transcript.tooLong", { size: size(excess) }));
  try {
    return await transcript.wholeText(entry);
  } catch (error) {
    throw error instanceof ConnectionLost ? new LocalRefusal("disconnected", t("transcript.partial")) : error;
  }
}

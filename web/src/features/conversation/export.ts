// Saves a transcript as a Markdown file.

import { t } from "../../core/i18n";
import { titleOf } from "../list/status";
import type { Summary } from "../../core/protocol/types";
import { readFeed } from "../../core/tunnel/calls";
import type { Connection } from "../../core/tunnel/connection";
import { LocalRefusal } from "../../core/tunnel/failure";
import { download } from "../../ui/download";

const MAX_EXPORT = 256 << 20;

export async function exportTranscript(from: Connection, summary: Summary): Promise<void> {
  const parts = [] as Blob[];
  const overflow = new AbortController();
  let size = 0;
  function restart() {
    parts.length = size = 0;
  }
  function value(piece: string) {
    const part = new Blob([piece]);
    parts.push(part);
    size += part.size;
    if (size > MAX_EXPORT) overflow.abort();
  }
  try {
    const request = { method: "transcript.export", params: { conversation: summary.id } } as const;
    await readFeed(from, request, { restart, value }, overflow.signal);
  } catch (error) {
    throw overflow.signal.aborted ? new LocalRefusal("too_large", t("chat.exportTooLarge")) : error;
  }
  download(
    `${titleOf(summary)
      .replace(/[^\p{L}\p{N}]+/gu, "-")
      .slice(0, 60)}.md`,
    parts,
  );
}

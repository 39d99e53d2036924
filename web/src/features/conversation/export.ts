// Saves a transcript as a Markdown file.

import { t } from "../../core/i18n";
import { titleOf } from "../list/status";
import type { Summary } from "../../core/protocol/types";
import { stream } from "../../core/tunnel/calls";
import { LocalRefusal } from "../../core/tunnel/failure";
import type { Link } from "../../core/tunnel/link";
import { download } from "../../ui/download";

const MAX_EXPORT = 256 << 20;

export async function exportTranscript(link: Link, summary: Summary): Promise<void> {
  const parts = [] as Blob[];
  const overflow = new AbortController();
  let size = 0;
  function add(piece: string) {
    const part = new Blob([piece]);
    parts.push(part);
    size += part.size;
    if (size > MAX_EXPORT) overflow.abort();
  }
  try {
    await stream(link, { method: "transcript.export", params: { conversation: summary.id } }, add, overflow.signal);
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

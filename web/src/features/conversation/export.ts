// Saves a transcript as a Markdown file.

import { t } from "../../core/i18n";
import { titleOf } from "../list/status";
import type { Summary } from "../../core/protocol/types";
import { readFeed } from "../../core/tunnel/calls";
import type { Connection } from "../../core/tunnel/connection";
import { LocalRefusal } from "../../core/tunnel/failure";
import { download } from "../../ui/download";
import { addTransfer } from "../transfers";
import { Meter } from "../transfers/meter";

const MAX_EXPORT = 256 << 20;

const fileName = (summary: Summary) =>
  `${titleOf(summary)
    .replace(/[^\p{L}\p{N}]+/gu, "-")
    .slice(0, 60)}.md`;

/** The list of transfers shows the export's progress or failure, and can cancel it. */
export function startExport(from: Connection, summary: Summary): void {
  void addTransfer({
    connection: from,
    direction: "download",
    name: fileName(summary),
    canRetry: (error) => !(error instanceof LocalRefusal),
    run: ({ meter, signal }) => exportTranscript(from, summary, meter, signal),
  });
}

export async function exportTranscript(
  from: Connection,
  summary: Summary,
  meter = new Meter(),
  signal?: AbortSignal,
): Promise<void> {
  const parts = [] as Blob[];
  const stop = new AbortController();
  signal?.addEventListener("abort", () => stop.abort());
  let size = 0;
  function restart() {
    parts.length = size = 0;
    meter.begin(0);
  }
  function value(piece: string) {
    const part = new Blob([piece]);
    parts.push(part);
    size += part.size;
    meter.advance(part.size);
    if (size > MAX_EXPORT) stop.abort();
  }
  try {
    const request = { method: "transcript.export", params: { conversation: summary.id } } as const;
    await readFeed(from, request, { restart, value }, stop.signal);
  } catch (error) {
    throw size > MAX_EXPORT ? new LocalRefusal("too_large", t("chat.exportTooLarge")) : error;
  }
  download(fileName(summary), parts);
}

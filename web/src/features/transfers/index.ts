// Uploads, downloads and previews, on any of the hosts that this tab has open.

import { createStore } from "zustand/vanilla";
import { t } from "../../core/i18n";
import type { WorkspaceId } from "../../core/protocol/types";
import type { OpenHosts } from "../../core/sync/openHosts";
import type { Connection } from "../../core/tunnel/connection";
import { isRefusal } from "../../core/tunnel/failure";
import { toast } from "../../ui/Toasts";
import { MAX_TRANSFERS, TransferQueue, type Job } from "./queue";
import { receive, type Position } from "./receive";
import { send } from "./send";
import { BlobSink, chooseDestination } from "./sinks";

export const transfers = new TransferQueue();
/** How many uploads this tab has finished, for each workspace. */
export const uploaded = createStore<Partial<Record<WorkspaceId, number>>>(() => ({}));

/** Cancels a host's transfers when it is closed or access to it ends. Returns a function that stops watching. */
export function endTransfersWithTheirHosts({ views }: Pick<OpenHosts, "views">): () => void {
  return views.subscribe((open, before) => {
    for (const { host } of before) if (!open.some((it) => it.host === host)) transfers.dismissAll(host.connection);
  });
}

export async function addTransfer(job: Job): Promise<void> {
  if (transfers.full) toast(t("transfer.full", { limit: MAX_TRANSFERS }));
  else await transfers.add(job);
}

/** Queues uploads. The transfer list asks before overwriting, and shows failures. */
export function upload(to: Connection, workspace: WorkspaceId, folder: string, files: Iterable<File>): void {
  for (const file of files) {
    const path = folder ? `${folder}/${file.name}` : file.name;
    void addTransfer({
      connection: to,
      direction: "upload",
      name: file.name,
      async run({ meter, signal, overwrite }) {
        await send(to, { workspace, path, overwrite }, file, meter, signal);
        uploaded.setState((counts) => ({ [workspace]: (counts[workspace] ?? 0) + 1 }));
      },
    });
  }
}

/** Call this from a click, which the browser's file picker requires. The transfer list shows failures. */
export async function download(from: Connection, workspace: WorkspaceId, path: string): Promise<void> {
  const name = path.slice(path.lastIndexOf("/") + 1);
  const destination = await chooseDestination(name);
  if (!destination) return;
  const position: Position = { offset: 0 };
  await addTransfer({
    connection: from,
    direction: "download",
    name,
    // After an SSH failure, a retry resumes from the same position.
    canRetry: (error) => isRefusal(error, "ssh_failed"),
    async run({ meter, signal }) {
      await receive(from, { workspace, path }, destination, signal, meter, position);
      await destination.keep();
    },
  });
  await destination.release();
}

/** Fetches a whole file as an untyped Blob. A file over `limit` bytes fails with `too_large`. */
export async function preview(
  from: Connection,
  workspace: WorkspaceId,
  path: string,
  limit: number,
  signal = new AbortController().signal,
): Promise<Blob> {
  const sink = new BlobSink(limit);
  await receive(from, { workspace, path }, sink, signal);
  return sink.take();
}

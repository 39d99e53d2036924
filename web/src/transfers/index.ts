// Uploads, downloads and previews on the host that this tab has open.

import { t } from "../i18n";
import type { WorkspaceId } from "../protocol/types";
import type { Connection } from "../tunnel/connection";
import { toast } from "../ui/Toasts";
import { MAX_TRANSFERS, TransferQueue, type Job } from "./queue";
import { receive } from "./receive";
import { send } from "./send";
import { BlobSink, chooseDestination } from "./sinks";

export const transfers = new TransferQueue();
let open: Connection | undefined;

/** Returns what ends this, and every transfer with it. */
export function transferOver(connection: Connection): () => void {
  open = connection;
  return () => {
    open = undefined;
    transfers.dismissAll();
  };
}

function connection(): Connection {
  if (!open) throw new Error("No host is open.");
  return open;
}

async function list(job: Job): Promise<void> {
  if (transfers.full) toast(t("transfer.full", { limit: MAX_TRANSFERS }));
  else await transfers.add(job);
}

/** Resolves when all have ended. The list asks before overwriting, and shows failures. */
export async function upload(workspace: WorkspaceId, folder: string, files: Iterable<File>): Promise<void> {
  const to = connection();
  const jobs = [...files].map((file): Job => {
    const path = folder ? `${folder}/${file.name}` : file.name;
    return {
      direction: "upload",
      name: file.name,
      repeatable: true,
      run: ({ meter, signal, overwrite }) => send(to, { workspace, path, overwrite }, file, meter, signal),
    };
  });
  await Promise.all(jobs.map(list));
}

/** Must be called from a click, which the browser's picker needs. The list shows failures. */
export async function download(workspace: WorkspaceId, path: string): Promise<void> {
  const [from, name] = [connection(), path.slice(path.lastIndexOf("/") + 1)];
  const destination = await chooseDestination(name);
  if (!destination) return;
  await list({
    direction: "download",
    name,
    repeatable: false,
    async run({ meter, signal }) {
      await receive(from, { workspace, path }, destination, signal, meter);
      await destination.keep();
    },
  });
  await destination.release();
}

/** A whole file, of no type. One of over `limit` bytes fails with `too_large`. */
export async function preview(
  workspace: WorkspaceId,
  path: string,
  limit: number,
  signal = new AbortController().signal,
): Promise<Blob> {
  const sink = new BlobSink(limit);
  await receive(connection(), { workspace, path }, sink, signal);
  return sink.take();
}

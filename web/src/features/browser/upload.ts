// Sends files from this device to a page's file chooser. They go through the host's spool, so a later hold
// continues where a lost one stopped.

import type { WorkspaceId } from "../../core/protocol/types";
import { Duplex } from "../../core/tunnel/duplex";
import { ConnectionLost } from "../../core/tunnel/failure";
import type { Link } from "../../core/tunnel/link";
import { asBulk, withSpooled, type Bulk } from "../../core/tunnel/spool";

const PIECE = 8 << 20;

/** The pieces of each choice of files that have been hashed so far. */
const hashed = new WeakMap<File[], Bulk[]>();

export interface Upload {
  chooser: string;
  files: File[];
  signal: AbortSignal;
  /** Called with the number of bytes sent so far. */
  progress: (sent: number) => void;
}

export async function upload(link: Link, workspace: WorkspaceId, { chooser, files, signal, progress }: Upload) {
  const listed = files.map(({ webkitRelativePath, name, size }) => ({ name: webkitRelativePath || name, size }));
  const all = new Blob(files);
  const pieces = hashed.get(files) ?? [];
  hashed.set(files, pieces);
  for (let index = pieces.length; index * PIECE < all.size; index++) {
    const start = index * PIECE;
    pieces[index] = await asBulk(all.slice(start, start + PIECE), signal, (stored) => progress(start + stored));
  }
  const params = { workspace, chooser, files: listed, spooled: pieces.map(({ spooled }) => spooled) };
  await withSpooled(link, pieces, signal, async () => {
    for await (const event of new Duplex(link, { method: "browser.upload", params }, signal))
      if (!(event instanceof Uint8Array)) return;
    throw new ConnectionLost("disconnected");
  });
}

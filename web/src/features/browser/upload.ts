// Sends files from this device to a page's file chooser.

import type { WorkspaceId } from "../../core/protocol/types";
import { slices } from "../transfers/slices";
import { Duplex } from "../../core/tunnel/duplex";
import { ConnectionLost } from "../../core/tunnel/failure";
import type { Link } from "../../core/tunnel/link";

export interface Upload {
  chooser: string;
  files: File[];
  signal: AbortSignal;
  /** Called with the number of bytes sent so far. */
  progress: (sent: number) => void;
}

export async function upload(link: Link, workspace: WorkspaceId, { chooser, files, signal, progress }: Upload) {
  const listed = files.map(({ webkitRelativePath, name, size }) => ({ name: webkitRelativePath || name, size }));
  const duplex = new Duplex(link, { method: "browser.upload", params: { workspace, chooser, files: listed } }, signal);

  async function send(): Promise<void> {
    let sent = 0;
    for (const file of files) {
      for await (const slice of slices(file, 0)) {
        await duplex.write(slice);
        if (!duplex.open) return;
        sent += slice.length;
        progress(sent);
      }
    }
  }
  async function confirmation(): Promise<void> {
    for await (const event of duplex) if (!(event instanceof Uint8Array)) return;
    throw new ConnectionLost("disconnected");
  }
  await Promise.all([send(), confirmation()]).finally(duplex.close);
}

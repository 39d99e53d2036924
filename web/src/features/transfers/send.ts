// Uploads a file to the host, resuming from the offset that the host reports.

import { v7 as uuid } from "uuid";
import type { Key, TransferId, WorkspaceId } from "../../core/protocol/types";
import { call, change, retryAcrossLinks } from "../../core/tunnel/calls";
import type { Connection } from "../../core/tunnel/connection";
import { digest } from "../../core/tunnel/digest";
import { Duplex } from "../../core/tunnel/duplex";
import { isRefusal, ConnectionLost } from "../../core/tunnel/failure";
import type { Link } from "../../core/tunnel/link";
import { slices } from "../../core/tunnel/slices";
import type { Meter } from "./meter";

/** How many writes in a row may lose the host's SSH connection without moving the offset. */
const MAX_STALLS = 5;

interface Target {
  workspace: WorkspaceId;
  path: string;
  overwrite: boolean;
}

export async function send(to: Connection, target: Target, file: File, meter: Meter, signal: AbortSignal) {
  // The same file has the same `source` after a reload, which lets the host find its partial upload.
  const params = { ...target, size: file.size, source: `${file.lastModified} ${file.name}` };
  const request = { method: "transfer.upload", params, id: uuid() } as const;
  const { id: transfer } = await retryAcrossLinks(to, signal, (link) => call(link, request, signal));

  const hashing = new AbortController();
  const sha256 = digest(file, hashing.signal);
  // Avoid an unhandled rejection. The code that awaits the digest later still sees the failure.
  sha256.catch(() => undefined);
  try {
    const sending: Sending = { transfer, file, sha256, meter, stalls: 0 };
    await retryAcrossLinks(to, signal, (link) => write(link, sending, signal));
  } catch (error) {
    // If the cancellation does not arrive, the partial upload expires on the host.
    if (signal.aborted) change(to, "transfer.cancel", { transfer }).catch(() => undefined);
    throw error;
  } finally {
    hashing.abort();
  }
}

interface Sending {
  transfer: TransferId;
  file: File;
  sha256: Promise<Key>;
  meter: Meter;
  /** The offset at which the last write began, and how many consecutive writes began there. */
  offset?: number;
  stalls: number;
}

/** Makes one upload attempt on one link. */
async function write(link: Link, sending: Sending, signal: AbortSignal): Promise<void> {
  const duplex = new Duplex(link, { method: "transfer.write", params: { transfer: sending.transfer } }, signal);
  let writing: Promise<void> | undefined;
  let readError: unknown;
  try {
    for await (const event of duplex) {
      if (event instanceof Uint8Array) continue;
      if (event.type === "done") return;
      if (writing) continue;
      sending.stalls = event.offset === sending.offset ? sending.stalls + 1 : 1;
      sending.offset = event.offset;
      writing = writeFrom(duplex, sending, event.offset).catch((error: unknown) => {
        readError = error;
        duplex.close();
      });
    }
  } catch (error) {
    // After an SSH failure, retry: the host reconnects to the remote machine for the next write.
    const resumes = writing && isRefusal(error, "ssh_failed") && sending.stalls < MAX_STALLS;
    if (!resumes) throw readError ?? error;
  }
  throw new ConnectionLost("disconnected");
}

/** Progress is counted in pieces of this size, so that it moves on a slow link too. */
const STEP = 64 << 10;

async function writeFrom(duplex: Duplex<"transfer.write">, { file, sha256, meter }: Sending, offset: number) {
  meter.begin(offset, file.size);
  for await (const slice of slices(file, offset)) {
    for (let at = 0; at < slice.length; at += STEP) {
      const piece = slice.subarray(at, at + STEP);
      await duplex.write(piece);
      if (!duplex.open) return;
      meter.advance(piece.length);
    }
  }
  await duplex.send({ type: "finish", sha256: await sha256 });
}

// Sends the bytes of a large change to the host's spool, from wherever an earlier attempt stopped.

import type { Spooled } from "../protocol/types";
import { digest } from "./digest";
import { Duplex } from "./duplex";
import { ConnectionLost, isRefusal } from "./failure";
import type { Link } from "./link";
import { slices } from "./slices";

/** How many times the host may take the bytes and then ask for them again. */
const MAX_WRITES = 3;

export interface Bulk {
  bytes: Blob;
  spooled: Spooled;
  /** Called with the number of bytes that the host has. */
  progress?: (stored: number) => void;
}

export async function asBulk(bytes: Blob, signal: AbortSignal, progress?: Bulk["progress"]): Promise<Bulk> {
  return { bytes, spooled: { sha256: await digest(bytes, signal), size: bytes.size }, progress };
}

/** Makes a call that names spooled bytes. It goes first, so that the host can refuse it before they are sent. */
export async function withSpooled<T>(
  link: Link,
  pieces: Bulk[],
  signal: AbortSignal,
  call: () => Promise<T>,
): Promise<T> {
  for (let writes = 0; ; writes++) {
    try {
      return await call();
    } catch (error) {
      if (!isRefusal(error, "not_spooled") || writes === MAX_WRITES) throw error;
    }
    await spool(link, pieces, signal);
  }
}

/** Sends the bytes. The call that names them may still find that they have to be sent again. */
export async function spool(link: Link, pieces: Bulk[], signal: AbortSignal): Promise<void> {
  try {
    for (const piece of pieces) await write(link, piece, signal);
  } catch (error) {
    // Another tab has taken over, or a power cut has damaged the part on the host.
    if (!isRefusal(error, "cancelled", "wrong_digest")) throw error;
  }
}

async function write(link: Link, { bytes, spooled, progress }: Bulk, signal: AbortSignal): Promise<void> {
  const duplex = new Duplex(link, { method: "spool.write", params: { spooled } }, signal);
  async function sendFrom(offset: number) {
    for await (const slice of slices(bytes, offset)) if (duplex.open) await duplex.write(slice);
  }
  let sending: Promise<void> | undefined;
  let readError: unknown;
  function fail(error: unknown) {
    readError = error;
    duplex.close();
  }
  try {
    for await (const event of duplex) {
      if (event instanceof Uint8Array) continue;
      progress?.(event.type === "done" ? bytes.size : event.offset);
      if (event.type === "done") return;
      sending ??= sendFrom(event.offset).catch(fail);
    }
  } catch (error) {
    throw readError ?? error;
  }
  throw new ConnectionLost("disconnected");
}

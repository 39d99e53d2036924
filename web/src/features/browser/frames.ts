// Receives the JPEG frames of a desk's current tab and reassembles them from their chunks.

import type { Params } from "../../core/protocol/methods";
import type { WatchEvent } from "../../core/protocol/types";
import { Duplex } from "../../core/tunnel/duplex";
import { ConnectionLost } from "../../core/tunnel/failure";
import type { Link } from "../../core/tunnel/link";

type Frame = Extract<WatchEvent, { type: "frame" }>;

/** Resolves once the JPEG is drawn. The frame is acknowledged only then, which gives back-pressure. */
export type Draw = (frame: Frame, jpeg: Blob) => Promise<void>;

export async function watchFrames(
  link: Link,
  params: Params<"browser.watch">,
  signal: AbortSignal,
  { watching, draw }: { watching: () => void; draw: Draw },
): Promise<never> {
  const duplex = new Duplex(link, { method: "browser.watch", params }, signal);
  let arriving: { frame: Frame; pieces: BlobPart[]; left: number } | undefined;
  for await (const item of duplex) {
    if (item instanceof Uint8Array) {
      if (!arriving) continue;
      arriving.pieces.push(item.slice());
      arriving.left -= item.length;
    } else if (item.type === "frame") {
      arriving = { frame: item, pieces: [], left: item.size };
    } else {
      watching();
    }
    if (arriving && arriving.left <= 0) {
      await draw(arriving.frame, new Blob(arriving.pieces, { type: "image/jpeg" }));
      arriving = undefined;
      void duplex.send({ type: "seen" });
    }
  }
  throw new ConnectionLost("disconnected");
}

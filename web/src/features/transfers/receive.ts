// Downloads a file from the host with back-pressure from its sink, and resumes after each lost link.

import type { WorkspaceId } from "../../core/protocol/types";
import { retryAcrossLinks } from "../../core/tunnel/calls";
import type { Connection } from "../../core/tunnel/connection";
import { Duplex } from "../../core/tunnel/duplex";
import { ConnectionLost } from "../../core/tunnel/failure";
import { Meter } from "./meter";
import type { Sink } from "./sinks";

interface Source {
  workspace: WorkspaceId;
  path: string;
}

/** How many bytes the sink has, and of which version. The host refuses to resume if the file has changed. */
export interface Position {
  offset: number;
  version?: string;
}

export async function receive(
  from: Connection,
  source: Source,
  sink: Sink,
  signal: AbortSignal,
  meter = new Meter(),
  position: Position = { offset: 0 },
) {
  await retryAcrossLinks(from, signal, async (link) => {
    const params = { ...source, ...position };
    for await (const item of new Duplex(link, { method: "transfer.download", params }, signal)) {
      if (item instanceof Uint8Array) {
        await sink.write(item);
        position.offset += item.length;
        meter.advance(item.length);
      } else if (item.type === "began") {
        sink.expect?.(item.size);
        position.version = item.version;
        meter.begin(position.offset, item.size);
      } else {
        return;
      }
    }
    throw new ConnectionLost("disconnected");
  });
}

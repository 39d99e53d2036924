// Builds transcript records for tests.

import type { TranscriptRecord } from "../core/protocol/types";
import { byteLength } from "../core/protocol/utf8";

export function agentRecord(order: number, revision: number, text = `Record ${order}`): TranscriptRecord {
  return { id: `r${order}`, order, revision, turn: 0, time: "", kind: "agent", text, length: byteLength(text) };
}

export const agentRecords = (from: number, to: number) =>
  Array.from({ length: to - from + 1 }, (_, n) => agentRecord(from + n, from + n));

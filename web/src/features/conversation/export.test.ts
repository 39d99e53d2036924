// Tests that an export shows in the list of transfers, where it can be cancelled.

import { expect, onTestFinished, test, vi } from "vitest";
import type { Summary } from "../../core/protocol/types";
import { Connection } from "../../core/tunnel/connection";
import "../../testing/browser";
import { flushTasks, Peer } from "../../testing/peer";
import { download } from "../../ui/download";
import { transfers } from "../transfers";
import { startExport } from "./export";

vi.mock("../../ui/download");

test("an export is listed until it is saved, and a cancelled one is neither resumed nor saved", async () => {
  const peer = new Peer();
  const connection = new Connection(peer.dial);
  connection.connect();
  onTestFinished(() => connection.disconnect());
  const listed = () => transfers.list.getState();

  startExport(connection, { id: "a", title: "High tide" } as Summary);
  (await peer.next("transcript.export")).reply("noon");
  await expect.poll(listed).toMatchObject([{ name: "High-tide.md", state: "moving", done: 4 }]);
  listed()[0]?.dismiss();
  await flushTasks();

  // An export that was still running would start again on the next link, and be answered.
  peer.serve("transcript.export", () => "dusk");
  peer.cut();
  startExport(connection, { id: "b", title: "Low tide" } as Summary);
  await expect.poll(listed).toMatchObject([{ name: "Low-tide.md", state: "done" }]);
  expect(vi.mocked(download).mock.calls.map(([name]) => name)).toEqual(["Low-tide.md"]);
});

// Tests transfers while a tab has several hosts open.

import { expect, onTestFinished, test } from "vitest";
import { createStore } from "zustand/vanilla";
import { endTransfersWithTheirHosts, transfers, upload } from ".";
import type { HostView } from "../../core/sync/openHosts";
import { Connection } from "../../core/tunnel/connection";
import { Peer } from "../../testing/peer";

function openHost() {
  const peer = new Peer();
  const connection = new Connection(peer.dial);
  connection.connect();
  onTestFinished(() => connection.disconnect());
  return { peer, connection };
}

test("each transfer goes to its own host, waits for no other host, and ends when its own is closed", async () => {
  onTestFinished(() => transfers.dismissAll());
  const desk = openHost();
  const loft = openHost();
  const views = createStore(() => [desk, loft].map((host) => ({ host }) as unknown as HostView));
  onTestFinished(endTransfersWithTheirHosts({ views }));
  upload(desk.connection, "w", "", [new File(["ebb"], "desk.txt"), new File(["ebb"], "desk.txt")]);
  upload(loft.connection, "w", "", [new File(["flow"], "loft.txt")]);
  expect((await desk.peer.next("transfer.upload")).params).toMatchObject({ path: "desk.txt" });
  expect((await loft.peer.next("transfer.upload")).params).toMatchObject({ path: "loft.txt" });
  views.setState(views.getState().slice(0, 1), true);
  expect(transfers.list.getState()).toMatchObject([{ name: "desk.txt" }, { name: "desk.txt" }]);
});

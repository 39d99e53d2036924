// Tests transfers while a tab has several hosts open.

import { expect, onTestFinished, test } from "vitest";
import { transfers, upload } from ".";
import { Connection } from "../../core/tunnel/connection";
import { Peer } from "../../testing/peer";

function openHost() {
  const peer = new Peer();
  const connection = new Connection(peer.dial);
  connection.connect();
  onTestFinished(() => connection.disconnect());
  return { peer, connection };
}

test("each transfer goes to its own host, and closing one host leaves the other's", async () => {
  onTestFinished(() => transfers.dismissAll());
  const desk = openHost();
  const loft = openHost();
  upload(desk.connection, "w", "", [new File(["ebb"], "desk.txt")]);
  upload(loft.connection, "w", "", [new File(["flow"], "loft.txt")]);
  expect((await desk.peer.next("transfer.upload")).params).toMatchObject({ path: "desk.txt" });
  expect((await loft.peer.next("transfer.upload")).params).toMatchObject({ path: "loft.txt" });
  transfers.dismissAll(loft.connection);
  expect(transfers.list.getState()).toMatchObject([{ name: "desk.txt" }]);
});

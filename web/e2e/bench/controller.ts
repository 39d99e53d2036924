// Drives a host from Node with the client's own tunnel, which is far quicker than a command for each call.

import { randomBytes } from "node:crypto";
import { readInvitation } from "../../src/core/protocol/invitation";
import { Connection } from "../../src/core/tunnel/connection";
import { online } from "../../src/core/tunnel/calls";
import { dial } from "../../src/core/tunnel/dial";
import type { Host } from "../rig/host";

export async function controllerOf(host: Host): Promise<Connection> {
  const invitation = readInvitation(await host.invite());
  if (!invitation) throw new Error("The host gave no invitation.");
  const address = {
    url: `ws://127.0.0.1:${host.port}/tunnel`,
    host: invitation.host,
    secret: randomBytes(32).toString("hex"),
    hello: { name: "Benchmark", invitation: invitation.secret },
  };
  const connection = new Connection((outcome) => dial(address, outcome));
  connection.connect();
  await online(connection, AbortSignal.timeout(30_000));
  return connection;
}

// Chooses ports for servers that are told their port, or that restart on it.

import { randomInt } from "node:crypto";
import { once } from "node:events";
import { createServer } from "node:net";

/** Each worker has a range of its own, below the ports that the system hands out to other sockets. */
const RANGE = 1_000;
const FIRST = 20_000 + (Number(process.env.TEST_PARALLEL_INDEX ?? 0) % 12) * RANGE;

let offset = randomInt(RANGE);

export async function freePort(): Promise<number> {
  for (let tried = 0; tried < RANGE; tried++) {
    const port = FIRST + (offset++ % RANGE);
    const server = createServer().listen(port, "127.0.0.1");
    const isFree = await once(server, "listening").catch(() => undefined);
    if (!isFree) continue;
    await once(server.close(), "close");
    return port;
  }
  throw new Error(`None of the ${RANGE} ports from ${FIRST} is free.`);
}

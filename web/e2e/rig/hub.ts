// Runs the real binary as a hub. It serves TLS itself unless it is behind a proxy.

import { execFile } from "node:child_process";
import * as fs from "node:fs";
import { promisify } from "node:util";
import type { Authority } from "./authority";
import { lines } from "./host";
import { BINARY, Server } from "./server";

const pairs = (table: object) => Object.entries(table).map(([key, value]) => `${key} = ${toml(value)}`);
const toml = (value: unknown): string =>
  value instanceof Object && !Array.isArray(value) ? `{ ${pairs(value).join(", ")} }` : JSON.stringify(value);

export class Hub extends Server {
  /** The config's `[hub]` table. */
  readonly settings: Record<string, unknown>;
  url: string;
  /** The `#passkey=…` of the set-up link. */
  setUp = "";

  constructor(
    readonly port: number,
    { certificate, key }: Authority,
  ) {
    super();
    this.url = `https://localhost:${port}/`;
    this.settings = { listen: `127.0.0.1:${port}`, tls: { certificate, key } };
  }

  async start(): Promise<void> {
    const config = ["[hub]", ...pairs({ ...this.settings, public_url: this.url })];
    fs.writeFileSync(this.config, config.join("\n"));
    const { setup } = await this.launch<{ setup: string | null }>("hub", "serve");
    this.setUp = new URL(setup ?? this.url).hash;
  }

  async cli<T = Record<string, unknown>>(command: "audit" | "recover"): Promise<T[]> {
    return lines<T>((await promisify(execFile)(BINARY, this.args("hub", command), { env: this.env })).stdout);
  }

  /** Counts the sign-ins in the audit log: all that began, and those that have not ended. */
  readonly signIns = async () => {
    const types = (await this.cli<{ type: string }>("audit")).map(({ type }) => type);
    const count = (type: string) => types.filter((it) => it === type).length;
    return { begun: count("signed_in"), open: count("signed_in") - count("signed_out") };
  };
}

// The real binary as a hub, serving TLS unless a proxy does.

import { execFile, spawn, type ChildProcess } from "node:child_process";
import { once } from "node:events";
import * as fs from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { promisify } from "node:util";
import type { Authority } from "./authority";
import { BINARY, lines } from "./host";

const pairs = (table: object) => Object.entries(table).map(([key, value]) => `${key} = ${toml(value)}`);
const toml = (value: unknown): string =>
  value instanceof Object && !Array.isArray(value) ? `{ ${pairs(value).join(", ")} }` : JSON.stringify(value);

export class Hub {
  readonly root = fs.mkdtempSync(join(tmpdir(), "daymark-hub-"));
  /** The config's `[hub]` table. */
  readonly settings: Record<string, unknown>;
  url: string;
  /** The `#passkey=…` of the set-up link. */
  setUp = "";
  log = "";
  private process?: ChildProcess;

  constructor(
    readonly port: number,
    { certificate, key }: Authority,
  ) {
    this.url = `https://localhost:${port}/`;
    this.settings = { listen: `127.0.0.1:${port}`, tls: { certificate, key } };
  }

  async start(): Promise<void> {
    const config = ["[hub]", ...pairs({ ...this.settings, public_url: this.url })];
    fs.writeFileSync(join(this.root, "config.toml"), config.join("\n"));
    const child = (this.process = spawn(BINARY, this.args("serve"), { env: this.env }));
    child.stderr.on("data", (text) => (this.log += String(text)));
    const ready = await createInterface(child.stdout)[Symbol.asyncIterator]().next();
    if (ready.done) throw new Error(`The hub did not start:\n${this.log}`);
    this.setUp = new URL((JSON.parse(ready.value) as { setup: string | null }).setup ?? this.url).hash;
  }

  async stop(signal: NodeJS.Signals = "SIGTERM"): Promise<void> {
    const child = this.process;
    if (child?.exitCode !== null || child.signalCode !== null) return;
    child.kill(signal);
    await once(child, "exit");
  }

  async remove(): Promise<void> {
    await this.stop();
    fs.rmSync(this.root, { recursive: true, force: true });
  }

  async cli<T = Record<string, unknown>>(command: "audit" | "recover"): Promise<T[]> {
    return lines<T>((await promisify(execFile)(BINARY, this.args(command), { env: this.env })).stdout);
  }

  /** Sign-ins that the audit log has seen begin and not end. */
  readonly signIns = async () => {
    const types = (await this.cli<{ type: string }>("audit")).map(({ type }) => type);
    const count = (type: string) => types.filter((it) => it === type).length;
    return { begun: count("signed_in"), open: count("signed_in") - count("signed_out") };
  };

  private get env() {
    return { PATH: "/usr/bin:/bin", HOME: this.root, DAYMARK_WEB_DIR: process.env.DAYMARK_WEB_DIR };
  }

  private args(command: string): string[] {
    const [data, config] = [join(this.root, "data"), join(this.root, "config.toml")];
    return ["--data-dir", data, "--config", config, "--json", "hub", command];
  }
}

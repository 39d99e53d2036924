// The base of `Host` and `Hub`: runs the real binary as a server, in its own temporary folder.

import { spawn, type ChildProcess } from "node:child_process";
import { once } from "node:events";
import * as fs from "node:fs";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";
import { createInterface } from "node:readline";

export const REPOSITORY = resolve(import.meta.dirname, "../../..");
export const BINARY = resolve(process.env.DAYMARK_BIN ?? join(REPOSITORY, "target/debug/daymark"));

export class Server {
  readonly root = fs.realpathSync(fs.mkdtempSync(join(tmpdir(), "daymark-")));
  readonly data = join(this.root, "data");
  protected readonly config = join(this.root, "config.toml");
  /** The `DAYMARK_LOG` filter. The output is collected in `log`. */
  tracing?: string;
  log = "";
  /** The server's `PATH`. */
  path = "/usr/bin:/bin";
  httpsProxy?: string;
  private process?: ChildProcess;

  constructor() {
    if (!fs.existsSync(BINARY)) throw new Error(`${BINARY} is missing: run \`cargo build\`, or set DAYMARK_BIN.`);
    fs.mkdirSync(join(this.root, "home"));
  }

  get running(): boolean {
    return this.process?.exitCode === null && this.process.signalCode === null;
  }

  async stop(signal: NodeJS.Signals = "SIGTERM"): Promise<void> {
    if (!this.process || !this.running) return;
    this.process.kill(signal);
    await once(this.process, "exit");
  }

  async remove(): Promise<void> {
    await this.stop();
    fs.rmSync(this.root, { recursive: true, force: true, maxRetries: 5 });
  }

  /** Starts the server, and returns the JSON line that it prints once it listens. */
  protected async launch<Ready>(...command: string[]): Promise<Ready> {
    const child = spawn(BINARY, this.args(...command), { env: this.env });
    this.process = child;
    child.stderr.on("data", (text) => (this.log += String(text)));
    const ready = await createInterface(child.stdout)[Symbol.asyncIterator]().next();
    if (ready.done) throw new Error(`\`daymark ${command.join(" ")}\` did not start:\n${this.log}`);
    return JSON.parse(ready.value) as Ready;
  }

  /** Agents inherit this environment, so it leaves out the tester's own variables. */
  protected get env() {
    const { DAYMARK_WEB_DIR } = process.env;
    // `daymark open` must not start the tester's own browser.
    return {
      BROWSER: "true",
      PATH: this.path,
      HOME: join(this.root, "home"),
      HTTPS_PROXY: this.httpsProxy,
      DAYMARK_WEB_DIR,
      DAYMARK_LOG: this.tracing,
    };
  }

  protected args(...rest: string[]): string[] {
    return ["--data-dir", this.data, "--config", this.config, "--json", ...rest];
  }
}

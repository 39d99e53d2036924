// The stand-in for Tailscale. A host finds it through its config, so a real one on the PATH is never run.

import { spawn, type ChildProcess } from "node:child_process";
import { createHash, X509Certificate } from "node:crypto";
import * as fs from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { REPOSITORY } from "./server";

const SOURCE = join(REPOSITORY, "tests/tailscale");

export class Tailscale {
  private readonly root = fs.mkdtempSync(join(tmpdir(), "daymark-tailscale-"));
  readonly command = join(this.root, "tailscale");
  readonly authority = join(this.root, "ca.crt");
  private ports = { sites: 0, proxy: 0 };
  private daemon?: ChildProcess;

  install(): void {
    const script = `#!/bin/sh\nexec '${process.execPath}' '${SOURCE}/cli.mjs' '${this.root}' "$@"\n`;
    fs.writeFileSync(this.command, script, { mode: 0o755 });
  }

  /** Starts serving the sites. Without this, only the command works. */
  async start(): Promise<void> {
    const daemon = spawn(process.execPath, [join(SOURCE, "daemon.mjs"), this.root]);
    this.daemon = daemon;
    const line = await createInterface(daemon.stdout)[Symbol.asyncIterator]().next();
    this.ports = JSON.parse(String(line.value)) as typeof this.ports;
  }

  /** The `HTTPS_PROXY` through which a host reaches the sites. */
  get proxy(): string {
    return `http://127.0.0.1:${this.ports.proxy}`;
  }

  /** The arguments with which Chromium reaches the sites, and nothing else. */
  get chromiumArgs(): string[] {
    const { publicKey } = new X509Certificate(fs.readFileSync(join(this.root, "site.crt")));
    const hash = createHash("sha256").update(publicKey.export({ type: "spki", format: "der" }));
    return [
      `--host-resolver-rules=MAP *.ts.net 127.0.0.1:${this.ports.sites}, MAP * ~NOTFOUND, EXCLUDE 127.0.0.1`,
      `--ignore-certificate-errors-spki-list=${hash.digest("base64")}`,
    ];
  }

  setNode(node: { state?: string }): void {
    fs.writeFileSync(join(this.root, "node.json"), JSON.stringify(node));
  }

  get config(): object {
    return JSON.parse(fs.readFileSync(join(this.root, "serve.json"), "utf8")) as object;
  }

  remove(): void {
    this.daemon?.kill();
    fs.rmSync(this.root, { recursive: true, force: true });
  }
}

// A private certificate authority, and its certificate for `localhost`.

import { execFileSync } from "node:child_process";
import { createHash, X509Certificate } from "node:crypto";
import * as fs from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";

export class Authority {
  private readonly root = fs.mkdtempSync(join(tmpdir(), "daymark-tls-"));
  readonly file = join(this.root, "ca.crt");
  readonly certificate = join(this.root, "localhost.crt");
  readonly key = join(this.root, "localhost.key");

  constructor() {
    this.issue("ca", "-addext", "keyUsage=keyCertSign");
    const extensions = ["subjectAltName=DNS:localhost", "basicConstraints=CA:FALSE"].flatMap((it) => ["-addext", it]);
    this.issue("localhost", "-CA", "ca.crt", "-CAkey", "ca.key", ...extensions);
  }

  /** Makes Chromium trust this one certificate. Ignoring all errors would disable passkeys and service workers. */
  get chromiumFlag(): string {
    const key = new X509Certificate(fs.readFileSync(this.certificate)).publicKey.export({
      type: "spki",
      format: "der",
    });
    return `--ignore-certificate-errors-spki-list=${createHash("sha256").update(key).digest("base64")}`;
  }

  remove(): void {
    fs.rmSync(this.root, { recursive: true });
  }

  private issue(name: string, ...options: string[]): void {
    const request = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 2".split(" ");
    const files = ["-subj", `/CN=${name}`, "-keyout", `${name}.key`, "-out", `${name}.crt`];
    execFileSync("openssl", [...request, ...files, ...options], { cwd: this.root, stdio: "pipe" });
  }
}

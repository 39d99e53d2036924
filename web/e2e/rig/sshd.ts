// A remote machine named "skiff": a real sshd on loopback, started in inetd mode for each connection.

import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import * as fs from "node:fs";
import { createServer, type AddressInfo, type Socket } from "node:net";
import { join } from "node:path";
import type { Host } from "./host";

export class Sshd {
  private readonly lines: Socket[] = [];
  private readonly server = createServer({ pauseOnConnect: true, noDelay: true }, (socket) => {
    this.lines.push(socket.on("error", () => undefined));
    const args = ["-i", "-f", this.path("sshd_config"), "-E", this.path("log")];
    const sshd = spawn("/usr/sbin/sshd", args, { env: {} });
    socket.pipe(sshd.stdin.on("error", () => undefined));
    sshd.stdout.pipe(socket);
    socket.on("close", () => sshd.stdin.end());
  });

  constructor(private readonly host: Host) {}

  /** Call this before the host starts. SSH sessions get the home folder `skiff/home`. */
  async listen(): Promise<void> {
    await once(this.server.listen(0, "127.0.0.1"), "listening");
    const { port } = this.server.address() as AddressInfo;
    const write = (name: string, ...lines: string[]) => this.host.write(`skiff/${name}`, lines.join("\n"));
    fs.mkdirSync(this.path("home"), { recursive: true });
    // As root, sshd needs this folder, which its system service would normally create.
    if (process.getuid?.() === 0) fs.mkdirSync("/run/sshd", { recursive: true });
    for (const key of ["host_key", "user_key"]) {
      execFileSync("ssh-keygen", ["-q", "-t", "ed25519", "-N", "", "-f", this.path(key)]);
    }
    write("known_hosts", `[127.0.0.1]:${port} ${this.host.read("skiff/host_key.pub")}`);
    write(
      "sshd_config",
      `HostKey ${this.path("host_key")}`,
      `AuthorizedKeysFile ${this.path("user_key.pub")}`,
      `SetEnv HOME=${this.path("home")}`,
      "StrictModes no",
      "PermitUserRC no",
    );
    write(
      "ssh_config",
      "Host skiff",
      "HostName 127.0.0.1",
      `Port ${port}`,
      `IdentityFile ${this.path("user_key")}`,
      `UserKnownHostsFile ${this.path("known_hosts")}`,
      "IdentitiesOnly yes",
      "IdentityAgent none",
    );
    this.host.settings.ssh_config = this.path("ssh_config");
  }

  close(): void {
    this.server.close();
    this.cut();
  }

  cut(): void {
    for (const socket of this.lines) socket.destroy();
  }

  private path(name: string): string {
    return join(this.host.root, "skiff", name);
  }
}

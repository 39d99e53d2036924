// Runs nginx in front of a hub. It terminates TLS, and serves the hub under a path prefix.

import { spawn } from "node:child_process";
import { once } from "node:events";
import { writeFileSync } from "node:fs";
import { connect } from "node:net";
import { join } from "node:path";
import { expect } from "@playwright/test";
import type { Authority } from "./authority";
import { freePort } from "./ports";
import type { Hub } from "./hub";

/** Call this before the hub starts, since it changes the hub's config. Returns a function that stops nginx. */
export async function proxy(hub: Hub, { certificate, key }: Authority): Promise<() => Promise<unknown>> {
  const port = await freePort();
  const config = join(hub.root, "nginx.conf");
  hub.url = `https://localhost:${port}/tools/daymark/`;
  delete hub.settings.tls;
  const folders = ["client_body", "proxy", "fastcgi", "uwsgi", "scgi"].map((it) => `${it}_temp_path ${it};`);
  writeFileSync(
    config,
    `daemon off; master_process off; pid nginx.pid; events {}
    http {
      access_log off; ${folders.join(" ")}
      map $http_upgrade $connection_upgrade { default upgrade; "" close; }
      server {
        listen 127.0.0.1:${port} ssl;
        ssl_certificate ${certificate};
        ssl_certificate_key ${key};
        location /tools/daymark/ {
          proxy_pass http://127.0.0.1:${hub.port}/;
          proxy_http_version 1.1;
          proxy_set_header Host $http_host;
          proxy_set_header Upgrade $http_upgrade;
          proxy_set_header Connection $connection_upgrade;
          proxy_set_header X-Forwarded-For $proxy_add_x_forwarded_for;
        }
      }
    }`,
  );
  const env = { PATH: `${process.env.PATH ?? ""}:/usr/sbin` };
  const nginx = spawn("nginx", ["-p", hub.root, "-c", config, "-e", "stderr"], { env });
  const exited = once(nginx, "exit");
  nginx.stderr.on("data", (text) => (hub.log += String(text)));
  await expect(async () => {
    const socket = connect(port, "127.0.0.1");
    await once(socket, "connect");
    socket.destroy();
  }, "nginx listens").toPass({ timeout: 30_000 });
  return () => {
    nginx.kill();
    return exited;
  };
}

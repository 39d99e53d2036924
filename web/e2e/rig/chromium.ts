// Finds Chromium, and keeps it on loopback.

import { existsSync } from "node:fs";
import { delimiter, join } from "node:path";

/** Not a loopback name, so the browser treats it as insecure, yet mapped to loopback. */
export const INSECURE_NAME = "daymark.test";

function find(name: string) {
  const path = (process.env.PATH ?? "").split(delimiter).map((folder) => join(folder, name)).find(existsSync);
  if (!path) throw new Error(`No ${name} is on PATH: install it, with \`apt install ${name}\` for example.`);
  return path;
}

/** The shell draws no window around a page, which takes a third off the run. */
export const launchOptions = {
  executablePath: find("chromium-headless-shell"),
  args: [
    `--host-resolver-rules=MAP ${INSECURE_NAME} 127.0.0.1, MAP localhost 127.0.0.1, MAP * ~NOTFOUND, EXCLUDE 127.0.0.1`,
    "--no-proxy-server",
    "--disable-gpu",
    "--disable-quic",
  ],
};

/** For what the shell lacks: passkeys, notifications, and being an agent's browser. */
export const wholeBrowser = { ...launchOptions, executablePath: find("chromium") };

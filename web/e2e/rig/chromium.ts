// Finds Chromium, and keeps it on loopback.

import { existsSync } from "node:fs";
import { delimiter, join } from "node:path";

/** A name that resolves to loopback, but that the browser treats as an insecure origin. */
export const INSECURE_NAME = "daymark.test";

function find(name: string) {
  const path = (process.env.PATH ?? "")
    .split(delimiter)
    .map((folder) => join(folder, name))
    .find(existsSync);
  if (!path) throw new Error(`No ${name} is on PATH: install it, with \`apt install ${name}\` for example.`);
  return path;
}

/** Uses the headless shell, which draws no window around a page and makes the run a third shorter. */
export const launchOptions = {
  executablePath: find("chromium-headless-shell"),
  args: [
    `--host-resolver-rules=MAP ${INSECURE_NAME} 127.0.0.1, MAP localhost 127.0.0.1, MAP * ~NOTFOUND, EXCLUDE 127.0.0.1`,
    "--no-proxy-server",
    "--disable-gpu",
    "--disable-quic",
  ],
};

/** The full browser, for what the headless shell lacks: notifications, installing, and use by an agent. */
export const fullBrowser = { ...launchOptions, executablePath: find("chromium") };

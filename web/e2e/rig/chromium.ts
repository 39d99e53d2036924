// Finds Chromium, and keeps it on loopback.

import { existsSync } from "node:fs";
import { delimiter, join } from "node:path";

/** Not a loopback name, so the browser treats it as insecure, yet mapped to loopback. */
export const INSECURE_NAME = "daymark.test";

const folders = (process.env.PATH ?? "").split(delimiter);
const names = ["chromium", "chromium-browser", "google-chrome"];
const executablePath = names.flatMap((name) => folders.map((folder) => join(folder, name))).find(existsSync);
if (!executablePath) throw new Error("No chromium is on PATH: install it, with `apt install chromium` for example.");

export const launchOptions = {
  executablePath,
  args: [
    `--host-resolver-rules=MAP ${INSECURE_NAME} 127.0.0.1, MAP localhost 127.0.0.1, MAP * ~NOTFOUND, EXCLUDE 127.0.0.1`,
    "--no-proxy-server",
    "--disable-gpu",
    "--disable-quic",
  ],
};

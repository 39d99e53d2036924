// The time and the steps from a release's tarball to a first answer on a phone. docs/performance.md has the method.

import { execFile } from "node:child_process";
import { once } from "node:events";
import * as fs from "node:fs";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { tmpdir } from "node:os";
import { basename, join } from "node:path";
import { promisify } from "node:util";
import { chromium } from "@playwright/test";
import { PHONE, test } from "../rig";
import { launchOptions } from "../rig/chromium";
import { AGENTS } from "../rig/host";
import { BINARY, REPOSITORY } from "../rig/server";
import { Tab } from "../rig/tab";
import { Tailscale } from "../rig/tailscale";
import { report } from "./report";

const ROUNDS = 3;
const run = promisify(execFile);

interface Step {
  kind: "command" | "phone";
  name: string;
  seconds: number;
}

/** A new account on a machine that has an agent and Tailscale, and has never run Daymark. */
function newAccount(home: string, tailscale: Tailscale) {
  const project = join(home, "project");
  for (const folder of [project, join(home, "agent")]) fs.mkdirSync(folder, { recursive: true });
  // This only points the host at the stand-ins and at a free port. A user needs no config.
  const config = `listen = "127.0.0.1:0"
keep_awake = false
tailscale_command = "${tailscale.command}"
ca_file = "${tailscale.authority}"
[agents.scripted]
command = "${process.execPath}"
args = ${JSON.stringify([join(AGENTS, "scripted.mjs"), join(home, "agent")])}`;
  fs.writeFileSync(join(home, "config.toml"), config);
  const env = {
    HOME: home,
    PATH: `${home}/.local/bin:/usr/bin:/bin`,
    DAYMARK_CONFIG: join(home, "config.toml"),
    DAYMARK_WEB_DIR: process.env.DAYMARK_WEB_DIR,
    HTTPS_PROXY: tailscale.proxy,
  };
  return async (line: string) => (await run("sh", ["-c", line], { cwd: project, env })).stdout;
}

async function round(home: string, release: string): Promise<Step[]> {
  const tailscale = new Tailscale();
  tailscale.install();
  await tailscale.start();
  const shell = newAccount(home, tailscale);
  const browser = await chromium.launch({ ...launchOptions, args: [...tailscale.chromiumArgs, "--no-proxy-server"] });
  const phone = new Tab(await browser.newPage({ ...PHONE, serviceWorkers: "allow" }), "");
  const steps: Step[] = [];
  async function step<T>(kind: Step["kind"], name: string, act: () => Promise<T>): Promise<T> {
    const began = performance.now();
    const result = await act();
    steps.push({ kind, name, seconds: (performance.now() - began) / 1000 });
    return result;
  }
  try {
    await step("command", "install", () => shell(`curl -fsS ${release}/install.sh | sh -s ${release}`));
    const printed = await step("command", "daymark phone .", () => shell("daymark phone ."));
    const start = phone.page.getByRole("link", { name: "New conversation" }).filter({ visible: true }).first();
    await step("phone", "open the code's link", async () => {
      await phone.go(/https:\S+#pair=\S+/.exec(printed)?.[0]);
      await start.waitFor();
    });
    await step("phone", "tap New conversation", () => start.tap());
    await step("phone", "type a prompt", () => phone.firstPrompt.fill("say The tide is in"));
    await step("phone", "tap Start, and see the answer", async () => {
      await phone.button("Start").tap();
      await phone.records("agent").getByText("The tide is in").waitFor();
    });
    return steps;
  } finally {
    await browser.close();
    await shell("daymark stop || true");
    tailscale.remove();
  }
}

test("install", async () => {
  const root = fs.realpathSync(fs.mkdtempSync(join(tmpdir(), "daymark-install-")));
  const files = join(root, "release");
  const server = createServer(({ url = "" }, response) => {
    fs.createReadStream(join(files, basename(url)))
      .on("error", () => response.writeHead(404).end())
      .pipe(response);
  });
  try {
    const packed = await run(join(REPOSITORY, "scripts/release"), ["--binary", BINARY, "--out", files]);
    report("the tarball", fs.statSync(packed.stdout.trim()).size / 1e6, "MB");
    await once(server.listen(0, "127.0.0.1"), "listening");
    const address = `http://127.0.0.1:${(server.address() as AddressInfo).port}`;
    const rounds: Step[][] = [];
    for (let count = 0; count < ROUNDS; count++) rounds.push(await round(join(root, `home-${count}`), address));

    const total = (steps: Step[]) => steps.reduce((sum, { seconds }) => sum + seconds, 0);
    const median = rounds.sort((a, b) => total(a) - total(b))[ROUNDS >> 1] ?? [];
    for (const { name, seconds } of median) report(`  ${name}`, seconds, "s");
    report("from the tarball to a first answer (median)", total(median), "s", 60);
    report("commands", median.filter(({ kind }) => kind === "command").length, "", 3);
    report("steps on the phone", median.filter(({ kind }) => kind === "phone").length, "");
  } finally {
    server.close();
    fs.rmSync(root, { recursive: true, force: true });
  }
});

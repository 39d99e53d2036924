// The real binary, with a data folder, a workspace and a scripted agent of its own.

import { execFile, spawn, type ChildProcess } from "node:child_process";
import { once } from "node:events";
import * as fs from "node:fs";
import { createServer, type AddressInfo } from "node:net";
import { tmpdir } from "node:os";
import { dirname, join, resolve } from "node:path";
import { createInterface } from "node:readline";
import { promisify } from "node:util";
import { wholeBrowser } from "./chromium";

const REPOSITORY = resolve(import.meta.dirname, "../../..");
export const BINARY = resolve(process.env.DAYMARK_BIN ?? join(REPOSITORY, "target/debug/daymark"));
export const AGENTS = join(REPOSITORY, "tests/agents");

export interface AgentConfig {
  command: string;
  args: string[];
  env?: Record<string, string>;
}

/** What a command prints while it waits for approval on a hub. */
interface Waiting {
  code: string;
  url: string;
  fingerprint: string;
}

/** The step in which the scripted agent calls one of the host's tools. */
export const mcp = (tool: string, input: object = {}) => `mcp ${tool} ${JSON.stringify(input)}`;

export const lines = <T>(text: string) =>
  text
    .split("\n")
    .filter(Boolean)
    .map((line) => JSON.parse(line) as T);

export async function freePort(): Promise<number> {
  const server = createServer().listen(0, "127.0.0.1");
  await once(server, "listening");
  const { port } = server.address() as AddressInfo;
  await once(server.close(), "close");
  return port;
}

export class Host {
  readonly root = fs.realpathSync(fs.mkdtempSync(join(tmpdir(), "daymark-")));
  readonly workspace = join(this.root, "harbour");
  readonly data = join(this.root, "data");
  private readonly config = join(this.root, "config.toml");
  agents: Record<string, AgentConfig> = {
    scripted: { command: process.execPath, args: [join(AGENTS, "scripted.mjs"), join(this.root, "agent")] },
  };
  folders = [this.workspace];
  /** More of the config file's top level. */
  settings: Record<string, unknown> = {};
  /** The config of the agents' browser, which stays on loopback as the test's own does. */
  browser: Record<string, unknown> = { command: wholeBrowser.executablePath, args: wholeBrowser.args };
  /** What the host traces to `log`. */
  tracing?: string;
  publicUrl?: string;
  port = 0;
  log = "";
  private process?: ChildProcess;

  constructor() {
    if (!fs.existsSync(BINARY)) throw new Error(`${BINARY} is missing: run \`cargo build\`, or set DAYMARK_BIN.`);
    for (const name of ["harbour", "agent", "home"]) fs.mkdirSync(join(this.root, name));
  }

  /** After a stop, it comes back on the same port. */
  async start(): Promise<void> {
    fs.writeFileSync(this.config, this.toml());
    // With a public address, the host prints that one and not the port that it took.
    if (this.publicUrl) this.port ||= await freePort();
    const args = this.args("serve", "--listen", `127.0.0.1:${this.port}`, ...this.folders);
    const child = (this.process = spawn(BINARY, args, { env: this.env }));
    child.stderr.on("data", (text) => (this.log += String(text)));
    const ready = await createInterface(child.stdout)[Symbol.asyncIterator]().next();
    if (ready.done) throw new Error(`The host did not start:\n${this.log}`);
    this.port ||= Number(new URL((JSON.parse(ready.value) as { url: string }).url).port);
  }

  async stop(signal: NodeJS.Signals = "SIGTERM"): Promise<void> {
    const child = this.process;
    if (child?.exitCode !== null || child.signalCode !== null) return;
    child.kill(signal);
    await once(child, "exit");
  }

  async remove(): Promise<void> {
    await this.stop();
    fs.rmSync(this.root, { recursive: true, force: true, maxRetries: 5 });
  }

  async cli<T = Record<string, unknown>>(...args: string[]): Promise<T[]> {
    const { stdout } = await promisify(execFile)(BINARY, this.args(...args), { env: this.env, maxBuffer: 64 << 20 });
    return lines<T>(stdout);
  }

  /** A command that says something and then waits for a person, such as `enroll`. */
  async begin(...args: string[]): Promise<{ said: Waiting; done: Promise<{ stdout: string }> }> {
    const done = promisify(execFile)(BINARY, this.args(...args), { env: this.env, timeout: 60_000 });
    const [line] = (await Promise.race([once(done.child.stdout ?? done.child, "data"), done.then(() => [""])])) as [
      string,
    ];
    return { said: JSON.parse(line) as Waiting, done };
  }

  /** The `#pair=…` of a new invitation. */
  async invite(...options: string[]): Promise<string> {
    const [invitation] = await this.cli<{ url: string }>("pair", ...options);
    return new URL(invitation?.url ?? "").hash;
  }

  /** A conversation in which these prompts have run, up to any ask. */
  async chat(...prompts: string[]): Promise<string> {
    const [created] = await this.cli<{ id: string }>(
      "chat",
      "new",
      "--agent",
      "scripted",
      "--workspace",
      this.workspace,
    );
    const id = created?.id ?? "";
    for (const prompt of prompts) await this.send(id, prompt);
    if (prompts.length) await this.cli("chat", "wait", id);
    return id;
  }

  async send(conversation: string, text: string): Promise<void> {
    await this.cli("chat", "send", conversation, text);
  }

  /** Every prompt that has reached the scripted agent. */
  readonly received = () => lines<{ text: string; prompt: unknown[] }>(this.read("agent/prompts.jsonl") ?? "");
  readonly prompts = () => this.received().map(({ text }) => text);

  read(path: string): string | undefined {
    return fs.existsSync(join(this.root, path)) ? fs.readFileSync(join(this.root, path), "utf8") : undefined;
  }

  write(path: string, text: string | Uint8Array = ""): void {
    fs.mkdirSync(dirname(join(this.root, path)), { recursive: true });
    fs.writeFileSync(join(this.root, path), text);
  }

  /** Agents inherit this, so it holds nothing of the person who runs the tests. */
  private get env() {
    const { DAYMARK_WEB_DIR } = process.env;
    return { PATH: "/usr/bin:/bin", HOME: join(this.root, "home"), DAYMARK_WEB_DIR, DAYMARK_LOG: this.tracing };
  }

  private args(...rest: string[]): string[] {
    return ["--data-dir", this.data, "--config", this.config, "--json", ...rest];
  }

  private toml(): string {
    const pairs = (table: object) => Object.entries(table).map(([key, value]) => `${key} = ${JSON.stringify(value)}`);
    const agents = Object.entries(this.agents).flatMap(([name, { env = {}, ...launch }]) => [
      `[agents.${name}]`,
      ...pairs(launch),
      `env = { ${pairs(env).join(", ")} }`,
    ]);
    return [
      ...pairs({ login_shell: false, ...this.settings, ...(this.publicUrl && { public_url: this.publicUrl }) }),
      "[browser]",
      ...pairs(this.browser),
      ...agents,
    ].join("\n");
  }
}

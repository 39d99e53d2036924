// Runs the real binary as a host, with its own data folder, workspace and scripted agent.

import { execFile } from "node:child_process";
import { once } from "node:events";
import * as fs from "node:fs";
import { dirname, join } from "node:path";
import { promisify } from "node:util";
import { fullBrowser } from "./chromium";
import { freePort } from "./ports";
import { BINARY, REPOSITORY, Server } from "./server";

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

/** Builds the prompt step that makes the scripted agent call one of the host's MCP tools. */
export const mcp = (tool: string, input: object = {}) => `mcp ${tool} ${JSON.stringify(input)}`;

export const lines = <T>(text: string) =>
  text
    .split("\n")
    .filter(Boolean)
    .map((line) => JSON.parse(line) as T);

export class Host extends Server {
  readonly workspace = join(this.root, "harbour");
  agents: Record<string, AgentConfig> = {
    scripted: { command: process.execPath, args: [join(AGENTS, "scripted.mjs"), join(this.root, "agent")] },
  };
  folders = [this.workspace];
  /** Extra top-level settings for the config file. */
  settings: Record<string, unknown> = {};
  /** The config of the agents' browser. Like the test's own browser, it can reach only loopback. */
  browser: Record<string, unknown> = { command: fullBrowser.executablePath, args: fullBrowser.args };
  publicUrl?: string;
  port = 0;

  constructor() {
    super();
    for (const name of ["harbour", "agent"]) fs.mkdirSync(join(this.root, name));
  }

  /** Starts the host. After a stop, it starts again on the same port. */
  async start(): Promise<void> {
    fs.writeFileSync(this.config, this.toml());
    this.port ||= await freePort();
    await this.launch("serve", "--listen", `127.0.0.1:${this.port}`, ...this.folders);
  }

  async cli<T = Record<string, unknown>>(...args: string[]): Promise<T[]> {
    const { stdout } = await promisify(execFile)(BINARY, this.args(...args), { env: this.env, maxBuffer: 64 << 20 });
    return lines<T>(stdout);
  }

  /** Starts a command that prints a line and then waits for approval, such as `enroll`. */
  async begin(...args: string[]): Promise<{ said: Waiting; done: Promise<{ stdout: string }> }> {
    const done = promisify(execFile)(BINARY, this.args(...args), { env: this.env, timeout: 60_000 });
    const [line] = (await Promise.race([once(done.child.stdout ?? done.child, "data"), done.then(() => [""])])) as [
      string,
    ];
    return { said: JSON.parse(line) as Waiting, done };
  }

  /** Creates an invitation, and returns its `#pair=…` fragment. */
  async invite(...options: string[]): Promise<string> {
    const [invitation] = await this.cli<{ url: string }>("pair", ...options);
    return new URL(invitation?.url ?? "").hash;
  }

  /** Creates a conversation, sends the prompts, and waits until they have run or the agent asks something. */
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
  readonly received = () => {
    const written = this.read("agent/prompts.jsonl") ?? "";
    // The agent may be in the middle of writing the last line.
    return lines<{ text: string; prompt: unknown[] }>(written.slice(0, written.lastIndexOf("\n") + 1));
  };
  readonly prompts = () => this.received().map(({ text }) => text);

  read(path: string): string | undefined {
    return fs.existsSync(join(this.root, path)) ? fs.readFileSync(join(this.root, path), "utf8") : undefined;
  }

  write(path: string, text: string | Uint8Array = ""): void {
    fs.mkdirSync(dirname(join(this.root, path)), { recursive: true });
    fs.writeFileSync(join(this.root, path), text);
  }

  private toml(): string {
    const pairs = (table: object) => Object.entries(table).map(([key, value]) => `${key} = ${JSON.stringify(value)}`);
    const agents = Object.entries(this.agents).flatMap(([name, { env = {}, ...launch }]) => [
      `[agents.${name}]`,
      ...pairs(launch),
      `env = { ${pairs(env).join(", ")} }`,
    ]);
    return [
      ...pairs({
        login_shell: false,
        keep_awake: false,
        ...this.settings,
        ...(this.publicUrl && { public_url: this.publicUrl }),
      }),
      "[browser]",
      ...pairs(this.browser),
      ...agents,
    ].join("\n");
  }
}

// A small ACP agent that does what its prompt says: one step a line, from `steps` below.
// Any other prompt is echoed. Usage: node scripted.mjs FOLDER
//
// It keeps in FOLDER: `starts` (a pid a line), `prompts.jsonl` (every prompt it got), `servers.jsonl` (the MCP
// servers of each start), `mcp.jsonl` (what they sent), `answers` (the id of each response it got) and its sessions.
// A word in FOLDER/start changes how it starts: hang (until the word goes), garbage, exit,
// signed-out, no-resume, load-only, fixed (refuses to change a setting), steers (and keeps `steers.jsonl`),
// slow-load (replays an update every 100 ms), late-load (replays after its response),
// forks (at a message, as Claude and Codex do), forks-all (ignores the message, as others do).
// FOLDER/answers.json maps a method, or "METHOD CURSOR", to the `{error}` or `{result}` that answers it instead.
import { execSync, spawn } from "node:child_process";
import { randomUUID } from "node:crypto";
import fs from "node:fs";
import path from "node:path";
import readline from "node:readline";
import { setTimeout as sleep } from "node:timers/promises";

const home = (name) => path.join(process.argv[2], name);
const read = (name) => (fs.existsSync(home(name)) ? fs.readFileSync(home(name), "utf8") : "");
const lines = (name) => read(name).split("\n").filter(Boolean).map(JSON.parse);
const append = (name, value) => fs.appendFileSync(home(name), `${JSON.stringify(value)}\n`);
const start = () => read("start").trim();
const text = (value) => ({ type: "text", text: value });
const failure = (code, message, data) => Object.assign(new Error(message), { code, data });

let session;
let turn;
let servers = [];
let nextId = 0;
const waiting = new Map();
const chosen = { model: "small", mode: "ask" };

const write = (message) => process.stdout.write(`${JSON.stringify({ jsonrpc: "2.0", ...message })}\n`);
const notify = (update) => write({ method: "session/update", params: { sessionId: session, update } });
const request = (method, params) =>
  new Promise((resolve) => {
    waiting.set(nextId, resolve);
    write({ id: nextId++, method, params: { sessionId: session, ...params } });
  });

function update(sessionUpdate, fields) {
  append(`${session}.session`, { sessionUpdate, ...fields });
  notify({ sessionUpdate, ...fields });
}
const say = (value, messageId) => update("agent_message_chunk", { content: text(value), messageId });
const output = (value) => ({ content: [{ type: "content", content: text(value) }] });

function tool(fields) {
  const toolCallId = randomUUID();
  update("tool_call", { toolCallId, status: "pending", ...fields });
  return { toolCallId, set: (change) => update("tool_call_update", { toolCallId, ...change }) };
}

async function permitted(fields, work) {
  const call = tool(fields);
  const options = [
    { optionId: "yes", name: "Allow", kind: "allow_once" },
    { optionId: "always", name: "Always allow", kind: "allow_always" },
    { optionId: "no", name: "Reject", kind: "reject_once" },
  ];
  const { outcome } = await request("session/request_permission", { toolCall: { toolCallId: call.toolCallId }, options });
  const allowed = ["yes", "always"].includes(outcome.optionId);
  call.set(allowed ? { status: "completed", ...output(work()) } : { status: "failed" });
  // Like Codex, it reports a turn that it leaves after a rejection as cancelled.
  if (!allowed) turn.abort();
}

const pause = (ms) => sleep(Number(ms), undefined, { signal: turn.signal });
async function until(file) {
  while (!fs.existsSync(file)) await pause(10);
}
const prompts = (id) =>
  lines(`${id}.session`).filter((it) => it.sessionUpdate === "user_message_chunk").map((it) => it.content.text);

/** Calls a tool of the host's. Returns whether it failed, and its text. */
async function callTool(name, input) {
  const server = servers.find((it) => it.name === (name.startsWith("delegate_") ? "daymark_team" : "daymark"));
  if (!server) return [true, `There is no tool ${name}.`];
  const headers = [...server.headers.map((it) => [it.name, it.value]), ["content-type", "application/json"], ["accept", "application/json, text/event-stream"]];
  const body = JSON.stringify({ jsonrpc: "2.0", id: 1, method: "tools/call", params: { name, arguments: input, _meta: { progressToken: 1 } } });
  const response = await fetch(server.url, { method: "POST", headers, body, signal: turn.signal });
  const answer = await response.text();
  if (!response.ok) return [true, `${response.status} ${answer}`];
  const messages = [...answer.matchAll(/^data: ?(.+)$/gm)].map(([, json]) => JSON.parse(json));
  messages.forEach((message) => append("mcp.jsonl", message));
  const { isError, content } = messages.find((it) => it.result).result;
  return [isError, content.map((part) => part.text ?? `[${part.mimeType}]`).join("")];
}

const steps = {
  say: (rest) => say(rest.replaceAll("\\n", "\n")),
  think: (rest) => update("agent_thought_chunk", { content: text(rest) }),
  /** As `say`, with a message id. */
  reply: (rest) => say(rest, randomUUID()),
  sleep: pause,
  /** The steps in a file. */
  async script(file) {
    for (const line of fs.readFileSync(file, "utf8").split("\n")) {
      const [, name, rest] = /^(\S*) ?(.*)$/s.exec(line);
      if (!turn.signal.aborted) await steps[name](rest);
    }
  },
  /** Until the file exists in the workspace. */
  wait: until,
  /** `stream COUNT MS [BYTES]`: numbered words. */
  async stream(rest) {
    const [count, ms, bytes = 0] = rest.split(" ").map(Number);
    for (let n = 1; n <= count; n++) {
      say(`w${n} `.padStart(bytes, "x"));
      if (ms) await pause(ms);
    }
  },
  /** `recite FILE LENGTH MS`: says a file of the workspace, in chunks of that many characters. */
  async recite(rest) {
    const [file, length, ms] = rest.split(" ");
    const whole = fs.readFileSync(file, "utf8");
    for (let at = 0; at < whole.length; await pause(ms)) say(whole.slice(at, (at += Number(length))));
  },
  /** `clock COUNT MS`: the time of each chunk's sending. */
  async clock(rest) {
    const [count, ms] = rest.split(" ").map(Number);
    for (let n = 0; n < count; n++, await pause(ms)) say(`${Date.now()} `);
  },
  /** Until the file exists: numbered words, then a call that asks and prints. Leaves the count in FILE.rounds. */
  async chatter(file) {
    let round = 0;
    for (; !fs.existsSync(file); round++) {
      for (let word = 0; word < 20; word++, await pause(3)) say(`w${round}.${word} `);
      const call = tool({ title: `Round ${round}`, kind: "execute", status: "in_progress", ...output("round") });
      const options = [{ optionId: "yes", name: "Allow", kind: "allow_once" }];
      const { outcome } = await request("session/request_permission", { toolCall: { toolCallId: call.toolCallId }, options });
      call.set({ status: outcome.optionId === "yes" ? "completed" : "failed", ...output(`round ${round}`) });
    }
    fs.writeFileSync(`${file}.rounds`, `${round}`);
  },
  touch: (file) => fs.writeFileSync(file, ""),
  /** So many records. */
  many(count) {
    for (let n = 1; n <= Number(count); n++) say(`Record ${n}`, randomUUID());
  },
  /** A tool call in progress until the file exists. */
  async tool(file) {
    const call = tool({ title: `Waiting for ${file}`, kind: "execute", status: "in_progress", rawInput: { command: `wait-for ${file}` } });
    await until(file);
    call.set({ status: "completed", ...output("arrived") });
  },
  /** A tool whose output is so many bytes, in one line of JSON. */
  big: (bytes) => tool({ title: "Big output", kind: "read" }).set({ status: "completed", ...output("x".repeat(Number(bytes))) }),
  /** A tool that repeats all of its output in each of so many updates. */
  async grow(count) {
    const call = tool({ title: "Growing output", kind: "execute" });
    for (let n = 1; n <= Number(count); n++, await pause(5)) call.set({ status: "in_progress", ...output(`${"x".repeat(99)}\n`.repeat(n)) });
    call.set({ status: "completed" });
  },
  run: (command) => permitted({ title: command, kind: "execute", rawInput: { command } }, () => execSync(command).toString()),
  edit(file) {
    const diff = { type: "diff", path: path.resolve(file), oldText: "one\ntwo\nthree\n", newText: "one\n2\nthree\n" };
    return permitted({ title: `Edit ${file}`, kind: "edit", content: [diff] }, () => (fs.writeFileSync(file, diff.newText), "Written."));
  },
  /** `mcp TOOL JSON`: says the result, after calling again for as long as the tool is still waiting. */
  async mcp(rest) {
    let [, name, json] = /^(\S+) ?(.*)$/s.exec(rest);
    for (let input = JSON.parse(json || "{}"); ; ) {
      const call = tool({ title: name, kind: "other", status: "in_progress", rawInput: input });
      const [failed, result] = await callTool(name, input);
      call.set({ status: failed ? "failed" : "completed", ...output(result) });
      if (!result.startsWith("Still waiting")) return say(failed ? `Failed: ${result}` : result, randomUUID());
      if (result.includes("call browser_look")) [name, input] = ["browser_look", {}];
    }
  },
  async question() {
    const properties = {
      colour: { type: "string", title: "Colour", oneOf: [{ const: "red", title: "Red" }, { const: "blue", title: "Blue" }] },
      extras: { type: "array", title: "Extras", items: { enum: ["stripes", "dots"] } },
      coats: { type: "integer", title: "Coats" },
      glossy: { type: "boolean", title: "Glossy" },
      remark: { type: "string", title: "Remark", description: "Anything else?" },
    };
    const requestedSchema = { type: "object", properties, required: ["colour"] };
    const answer = await request("elicitation/create", { mode: "form", message: "How should it be painted?", requestedSchema });
    if (answer.action !== "cancel") say(`Answer: ${JSON.stringify(answer.content ?? answer.action)}`);
  },
  plan(done) {
    const status = (n) => (n < Number(done) ? "completed" : n === Number(done) ? "in_progress" : "pending");
    update("plan", { entries: ["Read the code", "Fix the bug", "Run the tests"].map((content, n) => ({ content, status: status(n) })) });
  },
  usage: () => notify({ sessionUpdate: "usage_update", used: 53000, size: 200000, cost: { amount: 0.42, currency: "USD" } }),
  recall: () => say(`Earlier prompts: ${JSON.stringify(prompts(session).slice(0, -1))}`),
  settings: () => say(`Using ${chosen.model} in ${chosen.mode} mode`),
  env: (name) => say(`${name}=${process.env[name]}`),
  /** Leaves an orphan, with its pid in the file. */
  daemon: (file) => execSync(`sleep 600 >/dev/null 2>&1 & echo $! > ${file}.part; mv ${file}.part ${file}`, { shell: "sh" }),
  /** Leaves a process in a session of its own, with its pid in the file. */
  setsid(file) {
    const child = spawn("sleep", ["600"], { detached: true, stdio: "ignore" });
    fs.writeFileSync(`${file}.part`, `${child.pid}`);
    fs.renameSync(`${file}.part`, file);
  },
  /** Keeps a child as a real agent keeps a language server, and adds its pid to the file. */
  helper: (file) => fs.appendFileSync(file, `${spawn("sleep", ["600"], { stdio: "ignore" }).pid}\n`),
  /** Writes its parent's pid to the file. */
  keeper: (file) => fs.writeFileSync(file, `${process.ppid}`),
  /** Text cut in the middle of a surrogate pair. */
  half: () => say("cut 🧭".slice(0, -1)),
  garbage: () => process.stdout.write(Buffer.from("not JSON \xff\n[1]\n{\"method\":\"new/thing\"}\n", "latin1")),
  /** So many lines that are not ACP. */
  babble: (count) => process.stdout.write("babble\n".repeat(Number(count))),
  /** `notify JSON`: any update. */
  notify: (json) => notify(JSON.parse(json)),
  /** `request METHOD JSON`: any request. */
  request: (rest) => request(rest.split(" ", 1)[0], JSON.parse(rest.slice(rest.indexOf(" ")))),
  /** As `request`, but it does not wait, and says the answer when that comes. */
  later: (rest) => void steps.request(rest).then((answer) => say(`Answer: ${JSON.stringify(answer)}`, randomUUID())),
  /** `send JSON`: any message. */
  send: (json) => write(JSON.parse(json)),
  /** `print JSON`: a string, with no newline after it. */
  print: (json) => process.stdout.write(JSON.parse(json)),
  /** An image of so many bytes. */
  image: (bytes) => update("agent_message_chunk", { content: { type: "image", mimeType: "image/png", data: Buffer.alloc(Number(bytes)).toString("base64") } }),
  /** Answers the prompt, and goes on with the steps below. */
  respond: () => turn.respond({ stopReason: "end_turn" }),
  /** Like Codex, it leaves this command running and its call open when it is cancelled. */
  async abandon(file) {
    tool({ title: "sleep 600", kind: "execute", status: "in_progress" });
    steps.setsid(file);
    await until("never");
  },
  unknown: async () => say(`Code ${(await request("new/request", {})).code}`),
  /** Takes no notice of a cancel. */
  deaf: () => new Promise(() => {}),
  fail(message) {
    throw failure(-32603, message);
  },
  /** `error JSON`: fails with any error. */
  error(json) {
    throw JSON.parse(json);
  },
  async die() {
    process.stderr.write("out of cheese\n");
    await new Promise((flushed) => process.stdout.write("", flushed));
    process.exit(3);
  },
};

const select = (id, name, values) => ({
  id, name, category: id, type: "select", currentValue: chosen[id],
  options: values.map((value) => ({ value, name: value[0].toUpperCase() + value.slice(1) })),
});
const options = () => ({ configOptions: [select("model", "Model", ["small", "large"]), select("mode", "Mode", ["ask", "auto"])] });

function enter(id, mcpServers) {
  servers = mcpServers;
  append("servers.jsonl", servers);
  if (start() === "signed-out") throw failure(-32000, "Authentication required");
  if (id && !read(`${id}.session`)) throw failure(-32002, "Resource not found");
  session = id ?? randomUUID();
  const availableCommands = [{ name: "review", description: "Review the changes", input: { hint: "what to look at" } }, { name: "compact", description: "Shorten the context" }];
  setImmediate(() => notify({ sessionUpdate: "available_commands_update", availableCommands }));
  return { sessionId: session, ...options() };
}

const methods = {
  async initialize() {
    if (start() === "garbage") console.log("Welcome to something else entirely");
    if (start() === "exit") await steps.die();
    while (["hang", "garbage"].includes(start())) await sleep(10);
    const sessionCapabilities = { list: {}, ...(["no-resume", "load-only", "late-load"].includes(start()) ? {} : { resume: {} }) };
    if (start().startsWith("forks")) Object.assign(sessionCapabilities, { fork: {}, delete: {} });
    const promptCapabilities = { image: true, embeddedContext: true };
    const _meta = { steering: { supported: start() === "steers" } };
    return { protocolVersion: 1, _meta, agentCapabilities: { loadSession: start() !== "no-resume", sessionCapabilities, promptCapabilities, mcpCapabilities: { http: true } } };
  },
  "session/new": ({ mcpServers }) => enter(undefined, mcpServers),
  "session/resume": ({ sessionId, mcpServers }) => enter(sessionId, mcpServers),
  async "session/load"({ sessionId, mcpServers }) {
    const result = enter(sessionId, mcpServers);
    const history = lines(`${session}.session`);
    if (start() === "late-load") {
      // The reply and the replay leave in one write, so that no pause between them can be taken for its end.
      process.stdout.cork();
      setImmediate(() => {
        history.splice(0).forEach(notify);
        process.stdout.uncork();
      });
    } else for (const update of history) notify(start() === "slow-load" ? await sleep(100, update) : update);
    return result;
  },
  "session/fork"({ sessionId, mcpServers, _meta }) {
    const history = lines(`${sessionId}.session`);
    const point = start() === "forks" && _meta?.jetbrains?.air?.fork?.messageId;
    const end = point ? history.findLastIndex((it) => it.messageId === point) + 1 : history.length;
    const fork = randomUUID();
    for (const update of history.slice(0, end)) append(`${fork}.session`, update);
    return enter(fork, mcpServers);
  },
  "session/delete"({ sessionId }) {
    fs.rmSync(home(`${sessionId}.session`));
    return {};
  },
  "_session/steering"({ prompt }) {
    append("steers.jsonl", prompt[0].text);
    append(`${session}.session`, { sessionUpdate: "user_message_chunk", content: prompt[0], messageId: randomUUID() });
    return { outcome: "injected" };
  },
  "session/list"({ cwd }) {
    const ids = fs.readdirSync(home("")).filter((name) => name.endsWith(".session")).map((name) => path.parse(name).name);
    return { sessions: ids.map((sessionId) => ({ sessionId, cwd, title: prompts(sessionId)[0] })) };
  },
  "session/set_config_option"({ configId, value }) {
    if (start() === "fixed") throw failure(-32602, "Not allowed");
    chosen[configId] = value;
    return options();
  },
  "session/cancel": () => turn?.abort(),
  async "session/prompt"({ prompt }, respond) {
    const script = prompt.find((block) => block.type === "text")?.text ?? "";
    append("prompts.jsonl", { pid: process.pid, session, text: script, prompt, overlapped: Boolean(turn) });
    append(`${session}.session`, { sessionUpdate: "user_message_chunk", content: text(script), messageId: randomUUID() });
    turn = Object.assign(new AbortController(), { respond });
    try {
      const parsed = script.split("\n").map((line) => /^(\S*) ?(.*)$/s.exec(line));
      if (!parsed.every(([, name]) => Object.hasOwn(steps, name))) say(`You said: ${script.slice(0, 200)}`);
      else for (const [, name, rest] of parsed) if (!turn.signal.aborted) await steps[name](rest);
      return { stopReason: turn.signal.aborted ? "cancelled" : "end_turn" };
    } catch (error) {
      if (turn.signal.aborted) return { stopReason: "cancelled" };
      throw error;
    } finally {
      turn = undefined;
    }
  },
};

fs.mkdirSync(home(""), { recursive: true });
append("starts", process.pid);
// It outlives its input on purpose: ending it is the host's job.
setInterval(() => {}, 1000);
readline.createInterface({ input: process.stdin }).on("line", async (line) => {
  const { id, method, params, result, error } = JSON.parse(line);
  if (!method) append("answers", id);
  if (!method) return waiting.get(id)(result ?? error);
  let answered = id === undefined;
  const answer = (reply) => {
    if (!answered) write({ id, ...reply });
    answered = true;
  };
  const fixed = JSON.parse(read("answers.json") || "{}")[params?.cursor ? `${method} ${params.cursor}` : method];
  if (fixed) return answer(fixed);
  try {
    if (!methods[method]) throw failure(-32601, "Method not found");
    answer({ result: await methods[method](params, (result) => answer({ result })) });
  } catch ({ code, message, data }) {
    answer({ error: { code: typeof code === "number" ? code : -32603, message, data } });
  }
});

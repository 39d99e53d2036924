// An ACP agent that plays the conversations in the README's screenshots. Each prompt selects one scene.
import { randomUUID } from "node:crypto";
import fs from "node:fs";
import readline from "node:readline";

const write = (message) => process.stdout.write(`${JSON.stringify({ jsonrpc: "2.0", ...message })}\n`);
const update = (sessionUpdate, fields) =>
  write({ method: "session/update", params: { sessionId: "scene", update: { sessionUpdate, ...fields } } });
const text = (value) => ({ type: "text", text: value });
const say = (value) => update("agent_message_chunk", { content: text(value), messageId: randomUUID() });
const think = (value) => update("agent_thought_chunk", { content: text(value) });
const forever = () => new Promise(() => {});

function tool(kind, title, fields) {
  const toolCallId = randomUUID();
  update("tool_call", { toolCallId, kind, title, status: "completed", ...fields });
  return toolCallId;
}

function ask(command) {
  const toolCallId = tool("execute", command, { status: "pending", rawInput: { command } });
  const options = [
    { optionId: "yes", name: "Allow", kind: "allow_once" },
    { optionId: "always", name: "Always allow", kind: "allow_always" },
    { optionId: "no", name: "Reject", kind: "reject_once" },
  ];
  const params = { sessionId: "scene", toolCall: { toolCallId }, options };
  write({ id: 0, method: "session/request_permission", params });
  return forever();
}

const scenes = {
  "Why does the tide test fail"() {
    think("It passes in winter, so I suspect the change to summer time.");
    tool("search", "Search for next_high");
    tool("read", "Read src/tides.rs");
    say(
      "`next_high` compares **local** times. When the clocks go forward, the 01:40 tide does not exist, so it is skipped.\n\nComparing instants instead would fix it, and the stored tables can stay as they are.",
    );
  },
  "Fix it"() {
    fs.copyFileSync(new URL("after.txt", import.meta.url), "src/tides.rs");
    tool("edit", "Edit src/tides.rs");
    tool("execute", "cargo test");
    say("Fixed, with a test for the night that the clocks change. All 48 tests pass.");
    update("usage_update", { used: 41000, size: 200000 });
    return ask('git commit -am "Compare tides as instants"');
  },
  "Port the importer"() {
    say("I'll begin with the migrations.");
    tool("execute", "cargo test -p importer", { status: "in_progress" });
    return forever();
  },
};

readline.createInterface({ input: process.stdin }).on("line", async (line) => {
  const { id, method, params } = JSON.parse(line);
  if (method === "initialize") write({ id, result: { protocolVersion: 1, agentCapabilities: {} } });
  if (method === "session/new") write({ id, result: { sessionId: "scene" } });
  if (method !== "session/prompt") return;
  const [, scene = () => say("Done.")] =
    Object.entries(scenes).find(([cue]) => params.prompt[0].text.startsWith(cue)) ?? [];
  await scene();
  write({ id, result: { stopReason: "end_turn" } });
});

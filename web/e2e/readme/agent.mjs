// An ACP agent that plays the conversations in the README's screenshots. Each prompt selects one scene.
import { randomUUID } from "node:crypto";
import fs from "node:fs";
import readline from "node:readline";
import { setTimeout } from "node:timers/promises";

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

const read = (...names) => names.forEach((name) => tool("read", `Read src/${name}.rs`));
const spend = (used, amount) => update("usage_update", { used, size: 200000, cost: { amount, currency: "USD" } });
const fenced = (language, ...lines) => ["```" + language, ...lines, "```"].join("\n");

function edit(path, newText) {
  const oldText = fs.existsSync(path) ? fs.readFileSync(path, "utf8") : null;
  fs.writeFileSync(path, newText);
  tool("edit", `Edit ${path}`, { content: [{ type: "diff", path, oldText, newText }] });
}

function plan(done, ...steps) {
  const status = (index) => (index < done ? "completed" : index === done ? "in_progress" : "pending");
  update("plan", { entries: steps.map((content, index) => ({ content, priority: "medium", status: status(index) })) });
}

const scenes = {
  async "Fix the tide test"() {
    think("It passes in winter, so I suspect the change to summer time.");
    tool("search", "Search for next_high");
    read("tides", "table", "clock", "ports", "import", "lib");
    edit("src/tides.rs", fs.readFileSync(new URL("after.txt", import.meta.url), "utf8"));
    for (const command of ["cargo test", "cargo clippy"]) tool("execute", command);
    await setTimeout(14_000);
    say(
      [
        "`next_high` compared **local** times, in `src/tides.rs:8`. When the clocks go forward, 01:40 does not exist, so that tide was skipped. It now compares instants:",
        fenced(
          "rust",
          "let instant = now.timestamp();",
          "self.tides",
          "    .iter()",
          "    .find(|tide| tide.at > instant)",
        ),
        "- [x] A test for the night that the clocks change\n- [x] All 48 tests pass\n- [ ] Check the ports in other time zones",
      ].join("\n\n"),
    );
    spend(41000, 0.38);
  },
  async "How is a tide predicted"() {
    read("harmonics", "ports", "table");
    await setTimeout(6_000);
    say(
      [
        "Each port has its own constants, and the height is their sum:",
        String.raw`$$h(t) = H_0 + \sum_i A_i \cos(\omega_i t - \phi_i)$$`,
        fenced(
          "mermaid",
          "flowchart TD",
          "  P[Port constants] --> S[Harmonic sum]",
          "  C[Clock] --> S",
          "  S --> T[Tide table]",
        ),
      ].join("\n\n"),
    );
    spend(18000, 0.09);
  },
  "Cut the 2.4 release"() {
    plan(2, "Write the release notes", "Run the whole suite", "Push the tag");
    read("lib", "version");
    for (const command of ["git log v2.3..", "cargo test --workspace", "git tag v2.4"]) tool("execute", command);
    say("The notes are written and all 212 tests pass. Only the push is left.");
    spend(52000, 0.44);
    return ask("git push origin v2.4");
  },
  async "Upgrade the chart renderer"() {
    edit("render.ts", "export const projection = 'mercator';\n");
    edit("package.json", "{}\n");
    await setTimeout(9_000);
    say("The renderer is on version 5, and every chart draws as before.");
    spend(23000, 0.21);
  },
  "Port the importer"() {
    say("I'll begin with the migrations.");
    tool("execute", "cargo test -p importer", { status: "in_progress" });
    return forever();
  },
};

const choice = (id, name, ...names) => ({
  id,
  name,
  category: id,
  type: "select",
  currentValue: names[0],
  options: names.map((value) => ({ value, name: value })),
});
const configOptions = [choice("model", "Model", "Large", "Small"), choice("mode", "Mode", "Ask first", "Plan")];

readline.createInterface({ input: process.stdin }).on("line", async (line) => {
  const { id, method, params } = JSON.parse(line);
  if (method === "initialize") write({ id, result: { protocolVersion: 1, agentCapabilities: {} } });
  if (method === "session/new") write({ id, result: { sessionId: "scene", configOptions } });
  if (method !== "session/prompt") return;
  const [, scene = () => say("Done.")] =
    Object.entries(scenes).find(([cue]) => params.prompt[0].text.startsWith(cue)) ?? [];
  await scene();
  write({ id, result: { stopReason: "end_turn" } });
});

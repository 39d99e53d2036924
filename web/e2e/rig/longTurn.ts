// A long turn for the scripted agent: a plan, 43 tool calls with a subagent and a failure, a cost and an answer.

import { join } from "node:path";
import type { Host } from "./host";

const notify = (update: object) => `notify ${JSON.stringify(update)}`;
const bySubagent = (update: object) =>
  `send ${JSON.stringify({ method: "session/update", params: { sessionId: "child", update } })}`;
const subagent = (state: string) =>
  notify({ sessionUpdate: "subagent_update", sessionId: "child", title: "Find the callers", state: { state } });
const times = (count: number, step: (n: number) => string) => Array.from({ length: count }, (_, n) => step(n + 1));

function call(kind: string, title: string, text: string, more: object = {}) {
  const content = [{ type: "content", content: { type: "text", text } }];
  return { sessionUpdate: "tool_call", toolCallId: title, kind, title, status: "completed", content, ...more };
}

/** Writes the turn's steps, and returns the prompt. Its last call runs until the file `go` exists. */
export function longTurn(host: Host): string {
  const diff = (n: number) => ({ type: "diff", path: join(host.workspace, `src/tide${n}.rs`), newText: "high\n" });
  const steps = [
    "plan 0",
    ...times(24, (n) => notify(call("read", `Read src/chart${n}.rs`, `fn chart${n}() {}`))),
    subagent("running"),
    ...times(9, (n) => bySubagent(call("search", `Search for caller ${n}`, n === 4 ? "lighthouse" : "None"))),
    subagent("idle"),
    "plan 1",
    ...times(3, (n) => notify(call("edit", `Edit src/tide${n}.rs`, "", { content: [diff(n)] }))),
    notify(call("execute", "cargo test tides", "1 failed", { status: "failed" })),
    ...times(4, (n) => notify(call("execute", `cargo check -p part${n}`, "ok"))),
    "tool go",
    ...times(3, (n) => `touch src/tide${n}.rs`),
    // No tool call names this file, as when a command writes it.
    "touch made.txt",
    "plan 3",
    "usage",
    "say The tide test **passes** now. It assumed that every day has 24 hours.",
  ];
  host.write("harbour/src/lib.rs");
  host.write("long-turn", steps.join("\n"));
  return "script ../long-turn";
}

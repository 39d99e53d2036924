// What a conversation shows when its agent refuses, goes silent, reaches a limit or sends more than text.

import { expect, PHONE, test } from "./rig";

const PIXEL = "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg==";
const notify = (sessionUpdate: string, fields: object) => `notify ${JSON.stringify({ sessionUpdate, ...fields })}`;

test.use({ ...PHONE, setUp: { change: (host) => (host.settings.agent_silence_seconds = 1) } });

test("a refused resume offers Retry and Start afresh", async ({ tab, host }) => {
  const id = await host.chat("say One");
  await host.cli("chat", "archive", id);
  const error = { code: -32603, message: "Internal error", data: { details: "the store is locked" } };
  host.write("agent/answers.json", JSON.stringify({ "session/resume": { error } }));
  await tab.open(id);
  await tab.send("say Two");
  await expect(tab.records("notice")).toContainText(["the store is locked"]);
  await tab.button("Retry").click();
  await expect(tab.records("notice")).toHaveCount(2);
  await tab.page.reload();
  await tab.button("Start afresh").click();
  await expect(tab.records("agent")).toHaveText(["One", "Two"]);
  await expect(tab.records("notice").last()).toContainText("with a recap");
  await expect(tab.button("Retry")).toBeHidden();
});

test("images, notices, plans, silence and a limit's reset time are shown", async ({ tab, host }) => {
  const toolCall = {
    title: "Approve Plan",
    kind: "switch_mode",
    rawInput: { plan: "## Steps\n\n- Paint it **blue**" },
  };
  const options = [{ optionId: "yes", name: "Yes", kind: "allow_once" }];
  const limit = { status: "rejected", resetsAt: 4_118_126_400 };
  const script = [
    notify("agent_message_chunk", { content: { type: "image", mimeType: "image/png", data: PIXEL } }),
    notify("notice", { severity: "info", title: "Model rerouted" }),
    `request session/request_permission ${JSON.stringify({ toolCall, options })}`,
    notify("tool_call_update", { status: "completed" }),
    "wait go",
    notify("usage_update", { used: 1, size: 2, _meta: { "_claude/rateLimit": limit } }),
    "say You've hit your limit",
    "sleep 200",
    "fail Internal error: You've hit your limit",
  ];
  await tab.open(await host.chat(script.join("\n")));
  await expect(tab.records("file").getByRole("img", { name: "image.png" })).toHaveJSProperty("naturalWidth", 1);
  await expect(tab.records("notice")).toHaveText("Model rerouted");
  await expect(tab.asks.getByRole("heading", { name: "Steps" })).toBeVisible();
  await tab.button("Yes").click();
  await expect(tab.page.getByText("scripted has been silent for 1 minute.")).toBeVisible();
  host.write("harbour/go");
  await expect(tab.page.getByText(/The limit resets on Jul \d, 2100/)).toBeVisible();
  await expect(tab.records("notice").last()).toContainText("You've hit your limit");
  await expect(tab.records("agent")).toHaveCount(0);
});

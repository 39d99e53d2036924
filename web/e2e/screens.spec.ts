// Checks accessibility and overflow on every screen, on a phone and a desktop, in light and dark.

import { expect, PHONE, test } from "./rig";
import type { Host } from "./rig/host";
import { inspect } from "./rig/inspect";

const REPLY = String.raw`The test fails because the **tide table** is read before the clock is set.\n\n- ${"`load()`"} runs at import time\n- the fixture sets the zone afterwards\n\n${"```"}rust\nlet table = TideTable::load(&clock)?;\nassert_eq!(table.next_high(), noon);\n${"```"}\n\n| Port | High water |\n|---|---|\n| Falmouth | 12:04 |`;

async function populate(host: Host) {
  const titled = async (title: string, script: string) => {
    const id = await host.chat(title);
    await host.send(id, script);
    return id;
  };
  return {
    done: await titled(
      "Why does the tide test fail?",
      `think The clock is set too late\nplan 2\nbig 300\nsay ${REPLY}\nusage`,
    ),
    failed: await titled("Upgrade the chart renderer", "fail The model is overloaded. Try again later."),
    working: await titled("Port the importer to the new schema", "tool migrations"),
    question: await titled("Repaint the buoy icons", "question"),
    edit: await titled("Tidy the harbour notes", "edit notes.txt"),
    command: await titled("Cut the 2.4 release", "run git push origin release/2.4 --follow-tags"),
  };
}

for (const [size, options] of Object.entries({ phone: PHONE, desktop: {} })) {
  test.describe(`on a ${size}`, () => {
    test.use({
      ...options,
      setUp: { change: (host, network) => (host.publicUrl = `http://daymark.test:${network.port}/`) },
    });

    test("every screen is accessible and fits", async ({ newTab, host, network }) => {
      const tab = await newTab();
      const visit = async (name: string, fragment: string | undefined, text: string | RegExp) => {
        if (fragment !== undefined) await tab.go(fragment);
        await expect(tab.page.getByText(text).filter({ visible: true }).first()).toBeVisible();
        await inspect(tab, `${size}-${name}`);
      };
      await visit("unpaired", "", "Pair this browser");
      await visit("refused", `#pair=${"A".repeat(86)}`, "not the host");
      await visit("empty", await host.invite(), "No conversations yet");
      await visit("new", "#/new", "Not installed");
      await tab.button("Start").click();
      await visit("blank", undefined, "Ask · Small");
      await tab.page.getByRole("button", { name: "Model and mode" }).click();
      await visit("choices", undefined, "Large");

      const chats = await populate(host);
      for (const text of ["Then update the changelog", "And run the whole suite"]) await host.send(chats.working, text);
      await visit("list", "#/", "2 queued");
      await visit("inbox", "#/inbox", "Always allow");
      await visit("conversation", `#/c/${chats.done}`, "27%");
      await tab.button("Conversation actions").click();
      await visit("menu", undefined, "Export as Markdown");
      await visit("permission", `#/c/${chats.edit}`, "Always allow");
      await visit("question", `#/c/${chats.question}`, "Colour");
      await visit("failed", `#/c/${chats.failed}`, "Failed");
      await visit("host", "#/host", "Workspaces");
      await visit("devices", "#/devices", "This device");
      await tab.button("Invite a device").click();
      await visit("grant", undefined, "What it may do");
      await tab.button("Create invitation").click();
      await visit("invitation", undefined, /#pair=/);
      await visit("queue", `#/c/${chats.working}`, "Waiting its turn");
      network.down();
      await tab.send("Also bump the version");
      await visit("offline", undefined, "Saved on this device");
    });
  });
}

// The client asks only for what has changed.

import { expect, test } from "./rig";
import { init } from "./rig/git";

test("the list and the panels resume from their cursors, and an idle panel asks for nothing", async ({
  tab,
  host,
  network,
}) => {
  init(host);
  host.write("harbour/first.txt", "one\n");
  const gone = await host.chat("say Gone");
  await host.chat("say Kept");
  await expect(tab.listed("Recent")).toHaveCount(2);
  await expect.poll(async () => JSON.stringify(await tab.stored("lists"))).toContain("say Kept");
  await tab.page.reload();
  await tab.is("online");
  expect((await tab.requests("chat.list"))[0]?.params.after).toEqual(expect.any(String));

  await tab.openTool("Changes");
  const row = (name: string) => tab.page.getByRole("button", { name: new RegExp(`^${name}, `) });
  await expect(row("first.txt")).toBeVisible();
  host.write("harbour/second.txt");
  await expect(row("second.txt")).toBeVisible();
  expect(await tab.requests("git.status")).toHaveLength(1);

  network.down();
  await host.cli("chat", "delete", gone);
  host.write("harbour/third.txt");
  network.up();
  await expect(tab.listed("Recent")).toHaveText([/say Kept/]);
  await expect(row("third.txt")).toBeVisible();
  await expect(row("first.txt")).toBeVisible();
});

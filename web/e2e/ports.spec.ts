// Tests the ports that a workspace's programs listen on, from the tool panel to a page in the Browser tool.

import { expect, PHONE, test } from "./rig";
import { inspect } from "./rig/inspect";
import { Panel } from "./rig/panel";
import { BACKGROUNDS } from "./rig/site";
import { Terminal } from "./rig/terminal";

/** A dev server that prints its address, and whose page reports its width. */
const SERVER = `const server = require("http").createServer((request, response) => {
  if (request.method === "POST") request.on("data", (width) => require("fs").writeFileSync("width", width));
  response.setHeader("content-type", "text/html");
  response.end(\`<body style="background: rgb(${BACKGROUNDS.account.join()})"><h1>The shop</h1>
    <script>(onresize = () => fetch("/", { method: "POST", body: innerWidth }))()</script>\`);
}).listen(0, "localhost", () => console.log("http://0.0.0.0:" + server.address().port + "/shop"));`;

test.use(PHONE);

test("a tap on a server's port, or on its link in the terminal, opens it at the phone's size", async ({
  tab,
  host,
}) => {
  host.write("harbour/server.cjs", SERVER);
  const terminal = await Terminal.open(tab);
  await terminal.run(`${process.execPath} server.cjs`);
  const ports = tab.page.getByRole("list", { name: "Open ports" }).getByRole("button");
  await expect(ports).toHaveCount(1);
  const port = await ports.locator("b").innerText();
  await inspect(tab, "phone-ports");

  const panel = new Panel(tab);
  await ports.dblclick();
  await panel.shows("account");
  await expect(panel.address).toHaveValue(`http://localhost:${port}/`);
  await expect(panel.tabs).toHaveCount(0);
  await expect.poll(() => host.read("harbour/width")).toBe("390");
  await panel.fitted();
  await inspect(tab, "phone-preview");
  expect(tab.page.frames()).toHaveLength(1);

  await tab.page.setViewportSize({ width: 1280, height: 800 });
  await tab.page.getByRole("tab", { name: "Terminal", exact: true }).click();
  await inspect(tab, "desktop-ports");
  const link = terminal.view.getByText(`http://0.0.0.0:${port}/shop`);
  await expect(async () => {
    if (await panel.address.isVisible()) return;
    await link.hover({ force: true, position: { x: 20, y: 5 }, timeout: 1000 });
    await link.click({ force: true, position: { x: 30, y: 5 }, timeout: 1000 });
    await expect(panel.address).toBeVisible({ timeout: 1000 });
  }).toPass();
  await expect(panel.address).toHaveValue(`http://localhost:${port}/shop`);

  await tab.page.getByRole("tab", { name: "Terminal", exact: true }).click();
  await terminal.view.click();
  await tab.page.keyboard.press("Control+c");
  await expect(ports).toHaveCount(0);
});

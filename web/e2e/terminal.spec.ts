// Terminals: real shells on the real host, through reloads, cuts, crashes and a second device.

import { expect, PHONE, test } from "./rig";
import { INSECURE_NAME } from "./rig/chromium";
import { inspect } from "./rig/inspect";
import { Terminal } from "./rig/terminal";

test.describe("with no agent", () => {
  test.use({ setUp: { change: (host) => (host.agents = {}) } });

  test("terminals open, end with their code and scrollback, and close", async ({ tab, host }) => {
    const terminal = await Terminal.open(tab);
    expect(await terminal.ask("$PWD")).toBe(host.workspace);
    await terminal.add();
    await terminal.run("seq 1001 1200; exit 3");
    await expect(terminal.view).toContainText("Ended with exit code 3");
    await tab.page.reload();
    await terminal.is("ended");
    await inspect(tab, "desktop-terminal-ended");
    await tab.button("Show as text").click();
    await expect(tab.dialog).toContainText(/1001\s+1002[^]*1200/);
    await tab.button("Close", tab.dialog).click();

    await tab.button("Close", terminal.view).click();
    await terminal.shows(host.workspace);
    await tab.button("Close terminal").click();
    await tab.button("Close terminal", tab.dialog).click();
    await expect(tab.heading("No terminal is open")).toBeVisible();
  });
});

test("vim is as it was after a reload", async ({ tab, host }) => {
  host.write("harbour/tides.txt", "High water at noon\n");
  const terminal = await Terminal.open(tab);
  await terminal.run("echo before-$((1+1)); vim -u NONE -N tides.txt");
  await terminal.shows("High water at noon");
  await terminal.type("oLow water");
  await terminal.shows("Low water");

  await tab.page.reload();
  await terminal.shows(/High water at noon\s*Low water\s*~.*-- INSERT --/);
  await terminal.type(" at six");
  await tab.page.keyboard.press("Escape");
  await expect(terminal.screen).not.toContainText("-- INSERT --");
  await terminal.run(":wq");
  await terminal.shows("before-2");
  expect(host.read("harbour/tides.txt")).toBe("High water at noon\nLow water at six\n");
});

test("keys arrive once and in order across cuts, and are never stored", async ({ tab, host, network }) => {
  const terminal = await Terminal.open(tab);
  await terminal.run("echo ready-$((1+1)); cat > typed");
  await terminal.shows("ready-2");
  network.dropReplies();
  await terminal.run("unconfirmed");
  await expect.poll(() => host.read("harbour/typed")).toBe("unconfirmed\n");
  network.stall();
  await terminal.run("swallowed");
  network.down();
  await expect(terminal.view.getByText("Reconnecting.")).toBeVisible();
  await terminal.run("offline");
  await inspect(tab, "desktop-terminal-offline");
  const { origins } = await tab.page.context().storageState({ indexedDB: true });
  expect(JSON.stringify([origins, await tab.page.evaluate(() => JSON.stringify(sessionStorage))])).not.toContain(
    "swallowed",
  );

  network.up();
  await tab.page.evaluate(() => dispatchEvent(new Event("online")));
  await terminal.run("back");
  await expect.poll(() => host.read("harbour/typed")).toBe("unconfirmed\nswallowed\noffline\nback\n");
  await terminal.shows(/ready-2\s*unconfirmed\s*swallowed\s*offline\s*back\s*$/);
  expect((await tab.requests("terminal.attach")).at(-1)?.params.after).toBeGreaterThan(0);
});

test("a shell outlives a SIGKILL of the host, and loses and doubles no key", async ({ tab, host, network }) => {
  const terminal = await Terminal.open(tab);
  await terminal.run("tide=high; echo once >> ran");
  const before = await terminal.ask("$$ $tide");
  // The host takes the first keys without confirming them, and the others are typed while it is down.
  network.dropReplies();
  await terminal.type("echo ta");
  await terminal.run("ken >> ran");
  await terminal.type("echo half");
  await expect.poll(() => host.read("harbour/ran")).toBe("once\ntaken\n");
  await host.stop("SIGKILL");
  network.cut();
  await terminal.is("attaching");
  await terminal.run(" and half >> ran");
  await host.start();
  await terminal.is("live");
  expect(await terminal.ask("$$ $tide")).toBe(before);
  expect(host.read("harbour/ran")).toBe("once\ntaken\nhalf and half\n");
});

test("Ctrl-C gets through a flood", async ({ tab }) => {
  const terminal = await Terminal.open(tab);
  await terminal.run("yes flood-$((1+1))");
  await terminal.shows("flood-2");
  await tab.page.keyboard.press("Control+c");
  await terminal.shows(/[$#%]\s*$/);
  expect(await terminal.ask("$?")).toBe("130");
});

test("queries are answered live, and never on replay", async ({ tab, host, network }) => {
  const queries = String.raw`printf '\033[c\033[>c\033[6n\033[?12$p\033P$qm\033\\\033]11;?\007'`;
  host.write("harbour/ask.sh", `stty -icanon -echo\n${queries}\nexec cat > answers\n`);
  host.write("harbour/later.sh", `until [ -e go ]; do sleep 0.05; done\n${queries}\necho missed\n: > asked\n`);
  const terminal = await Terminal.open(tab);
  await terminal.run("sh later.sh & sh ask.sh");
  await expect.poll(() => host.read("harbour/answers")).toMatch(/\?1;2c.*R.*\$y.*rgb:.*\\$/);
  const answers = host.read("harbour/answers") ?? "";

  network.down();
  await terminal.is("attaching");
  host.write("harbour/go");
  await expect.poll(() => host.read("harbour/asked")).toBe("");
  network.up();
  await terminal.shows("missed");
  await terminal.type("1");
  await expect.poll(() => host.read("harbour/answers")).toBe(`${answers}1`);
  await tab.page.reload();
  await terminal.shows("missed");
  await terminal.type("2");
  await expect.poll(() => host.read("harbour/answers")).toBe(`${answers}12`);
});

test("a phone resizes the terminal, and the size is restored when it leaves", async ({ tab, host, newDevice }) => {
  const report = "stty size > next; mv next size";
  host.write("harbour/size.sh", `trap '${report}' WINCH\n${report}\nwhile :; do sleep 0.05; done\n`);
  const columns = () => Number(host.read("harbour/size")?.split(" ")[1]);
  const desktop = await Terminal.open(tab);
  await desktop.run("sh size.sh");
  await expect.poll(columns).toBeGreaterThan(100);
  const wide = columns();
  const borrowed = desktop.view.getByText("Sized for another device");

  const phone = new Terminal(await newDevice({ ...PHONE, scope: "read,terminal" }));
  await phone.tab.openTool("Terminal");
  await expect.poll(columns).toBeLessThan(60);
  await expect(borrowed).toBeVisible();
  await tab.page.keyboard.press("x");
  await expect.poll(columns).toBe(wide);
  await expect(phone.view.getByText("Sized for another device")).toBeVisible();
  await inspect(phone.tab, "phone-terminal-borrowed");
  await phone.view.tap();
  await expect.poll(columns).toBeLessThan(60);
  await expect(borrowed).toBeVisible();

  await phone.tab.setHidden(true);
  await expect.poll(columns).toBe(wide);
  await expect(borrowed).toBeHidden();
  expect((await desktop.screen.boundingBox())?.width).toBeGreaterThan(1000);
});

test.describe("on a phone, over plain HTTP", () => {
  test.use({
    ...PHONE,
    setUp: { change: (host, network) => (host.publicUrl = `http://${INSECURE_NAME}:${network.port}/`) },
  });

  test("a keyboard that lies over the page covers neither the cursor nor the key row", async ({ tab }) => {
    const terminal = await Terminal.open(tab);
    await terminal.run("seq 1001");
    await terminal.shows(/1000\s*1001/);
    // As Safari reports it: the window keeps its height, and the part that is visible shrinks.
    const leave = (height: number) =>
      tab.page.evaluate((value) => {
        Object.defineProperty(visualViewport, "height", { value, configurable: true });
        visualViewport?.dispatchEvent(new Event("resize"));
      }, height);
    const bottom = async () => {
      const boxes = [
        await terminal.screen.locator(".xterm-cursor").boundingBox(),
        await tab.button("Esc").boundingBox(),
      ];
      return Math.max(...boxes.map((box) => (box ? box.y + box.height : NaN)));
    };
    await leave(480);
    await expect.poll(bottom).toBeLessThanOrEqual(480);
    await leave(PHONE.viewport.height);
    await expect.poll(bottom).toBeGreaterThan(700);
  });

  test("the key row sends its keys, and pastes", async ({ tab, host }) => {
    const terminal = await Terminal.open(tab);
    await terminal.run("stty raw -echo; echo ready-$((1+1)); cat > keys");
    await terminal.shows("ready-2");
    for (const key of ["Esc", "Tab", "Up", "Down", "Ctrl", "Left", "Right", "Ctrl"]) await tab.button(key).tap();
    await expect(terminal.view.getByRole("textbox")).toBeFocused();
    await tab.page.keyboard.type("cc");
    await tab.button("Paste").tap();
    await tab.dialog.getByRole("textbox").fill("naïve\n⚓");
    await inspect(tab, "phone-terminal-paste");
    await tab.button("Insert").tap();
    await expect.poll(() => host.read("harbour/keys")).toBe("\x1b\t\x1b[A\x1b[B\x1b[1;5D\x1b[C\x03cnaïve\r⚓");
  });

  test("a finger scrolls, and the keyboard never covers the line being typed", async ({ tab, network }) => {
    const terminal = await Terminal.open(tab);
    await terminal.run("seq 1001 1060");
    await terminal.shows(/1059\s*1060/);
    await expect(terminal.screen).not.toContainText("1005");
    await inspect(tab, "phone-terminal");
    const finger = await tab.page.context().newCDPSession(tab.page);
    const touch = (type: "touchStart" | "touchMove", y: number) =>
      finger.send("Input.dispatchTouchEvent", { type, touchPoints: [{ x: 30, y }] });
    await touch("touchStart", 150);
    for (const y of [250, 450, 750]) await touch("touchMove", y);
    await finger.send("Input.dispatchTouchEvent", { type: "touchEnd", touchPoints: [] });
    await terminal.shows("1005");
    await tab.button("Show as text").tap();
    await expect(tab.dialog).toContainText("1001");
    await inspect(tab, "phone-terminal-text");
    await tab.button("Close").tap();

    await terminal.type("half a line");
    await terminal.shows("half a line");
    const cursor = terminal.screen.locator(".xterm-cursor");
    // The host never receives the new size, so the page must keep the line visible by itself.
    network.down();
    await tab.page.setViewportSize({ width: 390, height: 480 });
    await expect(cursor).toBeInViewport({ ratio: 0.9 });
    await expect(tab.button("Esc")).toBeInViewport({ ratio: 1 });
    network.up();
    await expect.poll(() => terminal.screen.locator("> div").count()).toBeLessThan(22);
    await expect(cursor).toBeInViewport({ ratio: 0.9 });
  });
});

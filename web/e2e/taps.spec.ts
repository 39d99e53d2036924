// Tests that a tap cannot land on a control that has just appeared, moved or changed.

import type { Locator } from "@playwright/test";
import { expect, PHONE, test } from "./rig";

/** Returns a control's position, once it accepts input. */
async function aim(control: Locator) {
  await control.click({ trial: true });
  const box = await control.boundingBox();
  if (!box) throw new Error("The control is not on the screen.");
  return [box.x + box.width / 2, box.y + box.height / 2] as const;
}

/**
 * Makes the page click that spot as soon as a new button with that name lies there.
 * A click from the test's own process, or in the next frame, could come too late on a busy machine.
 */
async function clickOnArrival(body: Locator, spot: readonly [number, number], name: string) {
  await body.evaluate(
    (element, { spot, name }) => {
      const under = () => document.elementFromPoint(...spot)?.closest("button");
      const first = under();
      let done = false;
      element.removeAttribute("data-clicked");
      const look = () => {
        if (done) return;
        const button = under();
        const label = button?.getAttribute("aria-label") ?? button?.textContent;
        if (!button || button === first || label !== name) return;
        done = true;
        button.click();
        element.setAttribute("data-clicked", "");
      };
      new MutationObserver(look).observe(element, { subtree: true, childList: true, attributes: true });
      requestAnimationFrame(function everyFrame() {
        look();
        if (!done) requestAnimationFrame(everyFrame);
      });
    },
    { spot, name },
  );
  return () => expect(body).toHaveAttribute("data-clicked");
}

test("an ask that slides under the finger is not approved, whoever answered the one before", async ({
  host,
  newDevice,
}) => {
  const ids = [];
  for (const name of ["a", "b", "c"]) ids.push(await host.chat(`run touch ${name}`));
  const tab = await newDevice(PHONE);
  const other = await newDevice();
  const body = tab.page.locator("body");
  await tab.go("#/inbox");
  await expect(tab.asks).toHaveCount(3);
  const spot = await aim(tab.button("Allow").first());

  let clicked = await clickOnArrival(body, spot, "Allow");
  const { height } = (await tab.asks.first().boundingBox()) ?? {};
  // The notice stays for only a second, so the page measures it.
  const notice = await body.evaluateHandle((element) => {
    const seen: { text?: string; height?: number } = {};
    new MutationObserver(() => {
      const closed = element.querySelector(".ask-closed");
      if (closed) Object.assign(seen, { text: closed.textContent, height: closed.getBoundingClientRect().height });
    }).observe(element, { subtree: true, childList: true });
    return seen;
  });
  await tab.page.touchscreen.tap(...spot);
  await clicked();
  expect(await notice.jsonValue()).toEqual({ text: expect.stringContaining("No longer waiting for you"), height });
  await expect(tab.asks).toContainText(["touch b", "touch c"]);

  clicked = await clickOnArrival(body, spot, "Allow");
  await other.button("Reject", other.asks.filter({ hasText: "touch b" })).click();
  await clicked();
  await aim(tab.button("Allow"));
  expect(await tab.requests("ask.answer")).toMatchObject([{ params: { conversation: ids[0] } }]);

  // A key that is held down does not answer, and a fresh press does.
  await tab.page.keyboard.down("Enter");
  await tab.button("Allow").focus();
  await tab.page.keyboard.down("Enter");
  await tab.page.keyboard.up("Enter");
  expect(await tab.requests("ask.answer")).toHaveLength(1);
  await tab.page.keyboard.press("Enter");
  await expect.poll(() => ["a", "b", "c"].map((name) => host.read(`harbour/${name}`))).toEqual(["", undefined, ""]);
});

test("a control that the user scrolls to takes input at once", async ({ host, newDevice }) => {
  for (const name of ["a", "b", "c"]) await host.chat(`run touch ${name}`);
  const tab = await newDevice({ ...PHONE, viewport: { width: 390, height: 500 } });
  await tab.go("#/inbox");
  await expect(tab.asks).toHaveCount(3);
  const last = tab.button("Allow").last();
  // This waits for a frame, before which a new control is not yet marked as disabled.
  await expect(last).not.toBeInViewport();
  await expect(last).toBeEnabled();
  await last.evaluate((button: HTMLElement) => {
    button.scrollIntoView();
    button.click();
  });
  await expect.poll(() => host.read("harbour/c")).toBe("");
});

test("a second tap on Save does not stop the turn, and nor does one on Send now", async ({ host, newDevice }) => {
  const tab = await newDevice(PHONE);
  const body = tab.page.locator("body");
  await tab.open(await host.chat());
  await tab.send("tool never");
  await expect(tab.records("tool")).toBeVisible();
  await tab.send("say Later");
  await expect(tab.queue).toHaveCount(1);
  await expect(tab.unsent).toHaveCount(0);
  const stop = await aim(tab.button("Stop"));
  await tab.button("Edit").click();
  await tab.dialog.getByRole("textbox").fill("say Edited");
  const clicked = await clickOnArrival(body, stop, "Stop");
  await tab.button("Save").click();
  await clicked();

  // The same button goes on to say Stop and send.
  await aim(tab.button("Send now"));
  await tab.button("Send now").evaluate(async (button: HTMLButtonElement) => {
    button.click();
    // The guard goes by the time at which an event was made, so the host may take as long as it likes.
    const secondTap = new MouseEvent("click", { bubbles: true, cancelable: true });
    while (button.textContent !== "Stop and send" || button.matches(":disabled"))
      await new Promise(requestAnimationFrame);
    button.dispatchEvent(secondTap);
  });
  await aim(tab.button("Stop and send"));
  expect(await tab.requests("chat.cancel", "chat.send_now")).toMatchObject([{ params: { stop: false } }]);
});

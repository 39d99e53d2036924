// Tests the ways to pair an installed app, which starts with empty storage and cannot be opened by a link.

import { encode } from "uqr";
import { expect, PHONE, test } from "./rig";
import { inspect } from "./rig/inspect";

declare global {
  interface Window {
    /** The QR code that the stand-in camera sees. Without one, the camera is refused. */
    inView?: boolean[][];
    camera?: MediaStream;
  }
}

/** Replaces the camera with a canvas that shows `window.inView`, small, askew and unsteady. */
function fakeCamera() {
  navigator.mediaDevices.getUserMedia = () => {
    if (!window.inView) return Promise.reject(new DOMException("", "NotAllowedError"));
    const canvas = Object.assign(document.createElement("canvas"), { width: 640, height: 640 });
    const context = canvas.getContext("2d") as CanvasRenderingContext2D;
    let frame = 0;
    setInterval(() => {
      context.reset();
      context.fillStyle = "#ddd";
      context.fillRect(0, 0, 640, 640);
      context.translate(200, 120);
      // Each invitation is random, and a decoder may fail on one picture of it every time.
      context.rotate(0.2 - 0.03 * (frame++ % 7));
      context.fillStyle = "#222";
      window.inView?.forEach((row, y) => row.forEach((dark, x) => dark && context.fillRect(7 * x, 7 * y, 7.3, 7.3)));
    }, 100);
    return Promise.resolve((window.camera = canvas.captureStream()));
  };
}

test.use(PHONE);

test("the app pairs by scanning, and Safari pairs another with one paste", async ({ newTab, host, browser }) => {
  const safari = await newTab();
  await safari.page.addInitScript(fakeCamera);
  await safari.page.addInitScript(() => {
    Reflect.deleteProperty(window, "PushManager");
    Object.assign(navigator, { standalone: false });
  });
  const show = (text: string) => safari.page.evaluate((code) => void (window.inView = code), encode(text).data);
  await safari.go();
  await safari.button("Scan the code").tap();
  await expect(safari.dialog).toContainText("The camera is blocked");
  await safari.page.touchscreen.tap(195, 20);
  await expect(safari.dialog).toBeHidden();
  await inspect(safari, "phone-pair");

  await show("https://example.com/menu");
  await safari.button("Scan the code").tap();
  await expect(safari.dialog).toContainText("not an invitation");
  await inspect(safari, "phone-scan");
  await show(await host.invite());
  await safari.is("online");
  expect(await safari.page.evaluate(() => window.camera?.active)).toBe(false);

  await safari.go("#/host");
  await safari.page.context().grantPermissions(["clipboard-read", "clipboard-write"]);
  await safari.button("Copy a link for the installed app").tap();
  await expect(safari.page.getByText("Copied.")).toBeVisible();
  await inspect(safari, "phone-link-for-app");

  const profile = await browser.newContext({ ...PHONE, permissions: ["clipboard-read"] });
  const app = await newTab(profile);
  await app.go();
  await app.button("Paste the link").tap();
  await app.is("online");
  await profile.close();
});

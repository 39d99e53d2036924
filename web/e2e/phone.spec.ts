// Setting up a phone from Settings, with the stand-in for Tailscale.

import { expect, PHONE, test as base } from "./rig";
import { inspect } from "./rig/inspect";
import { Tailscale } from "./rig/tailscale";

const test = base.extend<{ tailscale: Tailscale }>({
  // eslint-disable-next-line no-empty-pattern -- Playwright reads the dependencies from this pattern.
  async tailscale({}, use) {
    const tailscale = new Tailscale();
    await tailscale.start();
    await use(tailscale);
    tailscale.remove();
  },
  setUp: ({ tailscale }, use) =>
    use({
      change(host) {
        host.settings = { tailscale_command: tailscale.command, ca_file: tailscale.authority };
        host.httpsProxy = tailscale.proxy;
      },
    }),
});

test("Settings explains what is missing, shows a code once Tailscale is ready, and turns it off", async ({
  tab,
  tailscale,
}) => {
  const card = tab.page.getByRole("region", { name: "Phone", exact: true });
  const show = tab.button("Show QR code");
  await tab.go("#/host");
  await card.getByRole("button", { name: "Use on a phone" }).click();
  await show.click();
  await expect(tab.dialog.getByRole("alert")).toContainText("Install Tailscale");

  await tab.page.setViewportSize(PHONE.viewport);
  tailscale.install();
  tailscale.setNode({ state: "NeedsLogin" });
  await show.click();
  await expect(tab.dialog.getByRole("alert")).toContainText("Tailscale is signed out");
  await inspect(tab, "phone-phone-ways");

  tailscale.setNode({});
  await show.click();
  await expect(tab.dialog.getByRole("img", { name: "QR code" })).toBeVisible();
  await expect(tab.dialog).toContainText("https://desk.harbour.ts.net/#pair=");
  expect(tailscale.config).not.toHaveProperty("AllowFunnel");
  await inspect(tab, "phone-phone-code");

  await tab.page.reload();
  await expect(card).toContainText("https://desk.harbour.ts.net");
  await inspect(tab, "phone-phone-card");
  await tab.button("Turn off", card).click();
  await tab.button("Turn off", tab.dialog).click();
  await expect(card).not.toContainText("ts.net");
  expect(tailscale.config).toEqual({});
});

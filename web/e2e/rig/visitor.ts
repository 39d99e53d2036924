// Page object for one tab on a hub.

import { expect } from "@playwright/test";
import type { Host } from "./host";
import type { Mail } from "./mail";
import { Tab } from "./tab";

export class Visitor extends Tab {
  readonly link = (name: string) => this.page.getByRole("link", { name, exact: true });
  readonly machine = (name: string) =>
    this.page.getByRole("list", { name: "Machines" }).getByRole("listitem").filter({ hasText: name });
  readonly rows = (region: string) => this.page.getByRole("region", { name: region }).getByRole("listitem");

  get words() {
    return this.page.getByRole("list", { name: "Fingerprint" }).getByRole("listitem");
  }
  get alert() {
    return this.page.getByRole("alert");
  }

  async sees(heading: string): Promise<void> {
    await expect(this.heading(heading)).toBeVisible();
  }

  /** Gives this tab a virtual platform authenticator that approves every request. */
  async addAuthenticator(): Promise<void> {
    const devTools = await this.page.context().newCDPSession(this.page);
    await devTools.send("WebAuthn.enable");
    await devTools.send("WebAuthn.addVirtualAuthenticator", {
      options: {
        protocol: "ctap2",
        transport: "internal",
        hasResidentKey: true,
        hasUserVerification: true,
        isUserVerified: true,
      },
    });
  }

  /** Opens a `#passkey=…` link with a new authenticator. */
  async takePasskey(link: string): Promise<void> {
    await this.addAuthenticator();
    await this.go(link);
    await this.button("Create a passkey").click();
    await this.sees("Machines");
  }

  /** Requests a code by e-mail and types it in, but does not press Sign in. */
  async typeMailedCode(mail: Mail, address = "ada@harbour.test"): Promise<void> {
    await this.page.bringToFront();
    await this.page.getByLabel("E-mail address").fill(address);
    await this.button("E-mail me a code").click();
    await this.sees("Check your e-mail");
    await this.page.getByLabel("Code").fill(mail.code);
  }

  async signInByMail(mail: Mail, address?: string): Promise<void> {
    await this.typeMailedCode(mail, address);
    await this.button("Sign in").click();
    await expect(this.heading("Check your e-mail")).toBeHidden();
  }

  async signOut(): Promise<void> {
    await this.page.bringToFront();
    await this.go("#/account");
    await this.button("Sign out").click();
    await this.sees("Sign in");
  }

  async enroll(host: Host, name: string): Promise<void> {
    const { said, done } = await host.begin("enroll", this.base, "--name", name);
    await this.page.goto(said.url);
    await this.sees(`Add ${name}?`);
    await expect(this.words).toHaveText(said.fingerprint.split(" "));
    await this.button("Approve").click();
    await done;
    await expect(this.dialog).toBeHidden();
  }

  async pair(host: Host): Promise<void> {
    await this.go(await host.invite());
    await this.is("online");
  }

  async openMachine(name: string): Promise<void> {
    await this.go("#/machines");
    await this.machine(name).getByRole("link", { name: "Open" }).click();
  }
}

// Page object for the Timeline.

import { expect } from "@playwright/test";
import type { Tab } from "./tab";

export class Timeline {
  constructor(readonly tab: Tab) {}

  get scrubber() {
    return this.tab.page.getByRole("slider", { name: "Moment" });
  }
  get events() {
    return this.tab.page.getByRole("group", { name: "Events" }).locator(".event");
  }
  get current() {
    return this.events.and(this.tab.page.locator("[aria-current=true]"));
  }
  get changes() {
    return this.tab.page.getByRole("list", { name: "Changes" });
  }

  readonly field = (name: string) => this.tab.page.locator(`.json [data-field="${name}"]`);

  /** Shows a pane. On a wide screen it may already be in view, and have no tab. */
  async show(name: string): Promise<void> {
    const { page } = this.tab;
    const tab = page.getByRole("tab", { name, exact: true });
    await expect(tab.or(page.getByRole("heading", { name, exact: true, level: 3 }))).toBeVisible();
    if (await tab.isVisible()) await tab.click();
  }

  async isAt(place: number): Promise<void> {
    await expect(this.scrubber).toHaveValue(String(place));
    await expect(this.tab.page.locator(".scrubber")).toHaveAttribute("aria-busy", "false");
  }

  async seek(place: number): Promise<void> {
    await this.scrubber.fill(String(place));
    await this.isAt(place);
  }
}

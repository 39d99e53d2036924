// Page object for the terminal that a tab shows.

import { expect } from "@playwright/test";
import type { Tab } from "./tab";

export class Terminal {
  private questions = 0;

  constructor(readonly tab: Tab) {}

  /** Opens a shell on the first workspace's page. */
  static async open(tab: Tab): Promise<Terminal> {
    const terminal = new Terminal(tab);
    await tab.openTool("Terminal");
    await terminal.add();
    return terminal;
  }

  get view() {
    return this.tab.page.locator(".terminal-view:visible");
  }
  get screen() {
    return this.view.locator(".xterm-rows");
  }
  get tabs() {
    return this.tab.page.getByRole("tablist", { name: "Terminals" }).getByRole("tab");
  }

  /** Adds a tab, and waits for its prompt. */
  async add(): Promise<void> {
    await expect(this.tab.button("New terminal")).toBeVisible();
    const count = await this.tabs.count();
    await this.tab.button("New terminal").click();
    await expect(this.tabs.nth(count)).toHaveAttribute("aria-selected", "true");
    await this.shows(/[$#%]/);
  }

  async is(phase: "attaching" | "live" | "ended"): Promise<void> {
    await expect(this.view).toHaveAttribute("data-phase", phase);
  }

  async shows(text: string | RegExp): Promise<void> {
    await expect(this.screen).toContainText(text);
  }

  async type(text: string): Promise<void> {
    await this.view.getByRole("textbox").focus();
    await this.tab.page.keyboard.insertText(text);
  }

  async run(line: string): Promise<void> {
    await this.type(line);
    await this.tab.page.keyboard.press("Enter");
  }

  /** Returns what the shell expands these words to. */
  async ask(words: string): Promise<string> {
    const question = ++this.questions;
    const answer = new RegExp(`A${question}<(.*?)>`);
    await this.run(`echo A${question}"<${words}>"`);
    await this.shows(answer);
    return answer.exec((await this.screen.textContent()) ?? "")?.[1] ?? "";
  }
}

// Page object for one tab of the client. It finds controls by the roles and names that a user sees.

import { expect, type Locator, type Page } from "@playwright/test";

export class Tab {
  constructor(
    readonly page: Page,
    readonly base: string,
  ) {}

  readonly button = (name: string, within: Page | Locator = this.page) =>
    within.getByRole("button", { name, exact: true });
  readonly heading = (name: string) => this.page.getByRole("heading", { name, exact: true });
  readonly records = (kind?: string) => this.page.locator(kind ? `.record[data-kind="${kind}"]` : ".record[data-kind]");
  readonly record = (order: number) => this.page.locator(`.record[data-order="${order}"]`);
  readonly listed = (group: string) => this.list.getByRole("region", { name: group }).getByRole("link");
  readonly device = (text: string) => this.devices.filter({ hasText: text });

  get list() {
    return this.page.getByRole("navigation");
  }
  get composer() {
    return this.page.getByRole("textbox", { name: "Message", exact: true });
  }
  get firstPrompt() {
    return this.page.getByRole("textbox", { name: "First prompt" });
  }
  get transcript() {
    return this.page.getByRole("group", { name: "Transcript" });
  }
  get queue() {
    return this.page.getByRole("region", { name: "Queue" }).getByRole("listitem");
  }
  get unsent() {
    return this.page.getByRole("list", { name: "Unsent messages" }).getByRole("listitem");
  }
  get asks() {
    return this.page.getByRole("article", { name: /^(Permission|Question|Needs a hand|New site)$/ });
  }
  get state() {
    return this.page.locator(".bar").getByRole("status");
  }
  get dialog() {
    return this.page.getByRole("dialog");
  }
  get devices() {
    return this.page.getByRole("list", { name: "Devices" }).getByRole("listitem");
  }

  async go(fragment = ""): Promise<void> {
    await this.page.goto(this.base + fragment);
  }

  /** Opens a conversation at its end, even if it has unread records further up. */
  async open(conversation: string): Promise<void> {
    await this.go(`#/c/${conversation}`);
    // A change of fragment is announced in a later task. Until then the previous transcript is still there.
    await this.page.evaluate(() => new Promise((resolve) => setTimeout(resolve)));
    await expect(this.page.getByRole("region", { name: "Transcript" })).toHaveAttribute("aria-busy", "false");
    await this.page.evaluate(() => document.querySelector<HTMLElement>(".jumps > :last-child")?.click());
  }

  /** Opens a tool on the first workspace's page. */
  async openTool(name: "Terminal" | "Files" | "Changes" | "Browser"): Promise<void> {
    await this.page.getByRole("list", { name: "Workspaces" }).getByRole("link").first().click();
    await this.page.getByRole("tab", { name, exact: true }).click();
  }

  async openTimeline(): Promise<void> {
    await this.button("More", this.list).click();
    await this.dialog.getByRole("link", { name: "Timeline" }).click();
  }

  async is(phase: "online" | "offline" | "disconnected"): Promise<void> {
    await expect(this.page.locator(".presence")).toHaveAttribute("data-phase", phase);
  }

  async send(text: string): Promise<void> {
    // A background tab renders only once a second, and a click waits for a render.
    await this.page.bringToFront();
    await this.composer.fill(text);
    await this.button("Send").click();
  }

  /** Fakes the page's visibility, because headless Chromium reports every tab as visible. */
  async setHidden(hidden: boolean): Promise<void> {
    await this.page.evaluate((value) => {
      Object.defineProperty(document, "hidden", { value, configurable: true });
      document.dispatchEvent(new Event("visibilitychange"));
    }, hidden);
  }

  /** The requests with these methods that the page has sent since it loaded. */
  async requests(...methods: string[]) {
    const all = await this.page.evaluate(() => window.requests);
    return all.filter(({ method }) => methods.includes(method));
  }

  /** Everything in one of the client's IndexedDB stores. */
  stored<T>(store: string): Promise<T[]> {
    return this.page.evaluate(async (name) => {
      const database = await window.settled(indexedDB.open("daymark"));
      try {
        return (await window.settled(database.transaction(name).objectStore(name).getAll())) as T[];
      } finally {
        // An open connection would block the client's migrations.
        database.close();
      }
    }, store);
  }

  async cachedRange() {
    return (await this.stored<{ first: number; last: number }>("ranges"))[0];
  }

  async store(store: string, value: unknown, key?: string | string[]): Promise<void> {
    await this.page.evaluate(
      async (row) => {
        const database = await window.settled(indexedDB.open("daymark"));
        await window.settled(
          database.transaction(row.store, "readwrite").objectStore(row.store).put(row.value, row.key),
        );
        database.close();
      },
      { store, value, key },
    );
  }
}

declare global {
  interface Window {
    requests: { method: string; params: Record<string, unknown> }[];
    settled<T>(request: IDBRequest<T>): Promise<T>;
  }
}

/** Runs in each page before the client. The wire is encrypted, so it records requests in `JSON.stringify`. */
export function instrument(): void {
  const stringify = JSON.stringify.bind(JSON);
  window.requests = [];
  JSON.stringify = (value: unknown, ...rest: never[]) => {
    if (value instanceof Object && "method" in value && "params" in value) window.requests.push(value as never);
    return stringify(value, ...rest);
  };
  window.settled = (request) =>
    new Promise((resolve, reject) => {
      request.onsuccess = () => resolve(request.result);
      request.onerror = () => reject(new Error(request.error?.message));
    });
}

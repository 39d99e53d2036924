// Tracks a workspace's remote browser and this tab's hold (exclusive control) on it, across reconnects.

import { v7 as uuid } from "uuid";
import { createStore } from "zustand/vanilla";
import type { Area, BrowserInput, Code, ConversationId, HoldId, WorkspaceId } from "../../core/protocol/types";
import { tab } from "../../core/storage/tab";
import { call, change, retryAcrossLinks } from "../../core/tunnel/calls";
import type { Connection } from "../../core/tunnel/connection";
import { isUncertain, ConnectionLost, Refusal } from "../../core/tunnel/failure";
import { follow } from "../../core/tunnel/feed";
import type { Link } from "../../core/tunnel/link";
import { watchFrames, type Draw } from "./frames";
import { Inputs } from "./inputs";
import { deskOf, type Intent, type RemoteState } from "./state";
import { upload, type Upload } from "./upload";
import type { Size } from "./view";

/** The default page size, used until a holder resizes the page. */
const DESKTOP = { width: 1280, height: 800 };

interface Watch {
  link: Link;
  conversation?: ConversationId;
  signal: AbortSignal;
  /** Whether a hold is being taken or used under this watch. */
  busy?: boolean;
}

/** Returns whether the call was refused with `code`. Any other failure is thrown. */
async function isRefusedWith(code: Code, answer: Promise<unknown>): Promise<boolean> {
  try {
    await answer;
    return false;
  } catch (error) {
    if (error instanceof Refusal && error.code === code) return true;
    throw error;
  }
}

export class RemoteBrowser {
  readonly state = createStore<RemoteState>(() => ({ driving: false }));
  private followers = 0;
  private unfollow?: () => void;
  /**
   * The link that delivered the status. A status from an older link may not show that an ask was answered.
   */
  private statusLink?: Link;
  private viewer?: AbortController;
  private watching?: Watch;
  private inputs?: Inputs;
  private size: Size = DESKTOP;

  constructor(
    private readonly connection: Connection,
    readonly workspace: WorkspaceId,
  ) {}

  /** Keeps the status up to date. Returns a function that unsubscribes. */
  follow(): () => void {
    this.followers++;
    this.unfollow ??= follow(this.connection, {
      method: "browser.status",
      params: () => ({ workspace: this.workspace }),
      value: (status) => {
        this.statusLink = this.connection.state.getState().link;
        this.state.setState({ status });
        this.takeIfReady();
      },
      refused: (error) => this.state.setState({ error }),
    }).stop;
    return () => {
      if (--this.followers) return;
      this.unfollow?.();
      this.unfollow = this.statusLink = undefined;
      this.state.setState({ status: undefined });
    };
  }

  /**
   * Draws a desk's frames. Returns a function that waits for the last inputs, then stops watching, which also
   * ends any hold.
   */
  watch(conversation: ConversationId | undefined, draw: Draw): () => void {
    this.viewer?.abort();
    const viewer = (this.viewer = new AbortController());
    this.state.setState({ error: undefined });
    retryAcrossLinks(this.connection, viewer.signal, async (link) => {
      const ended = new AbortController();
      const { signal } = ended;
      viewer.signal.addEventListener("abort", () => ended.abort(), { signal });
      const watching = () => {
        this.watching = { link, conversation, signal };
        this.takeIfReady();
      };
      await watchFrames(link, { workspace: this.workspace, conversation }, signal, { watching, draw }).finally(() =>
        ended.abort(),
      );
    }).catch((error: unknown) => viewer.signal.aborted || this.state.setState({ error, intent: undefined }));
    return () => void this.drain().then(() => viewer.abort());
  }

  /** Takes control as soon as this desk is being watched. */
  take(conversation?: ConversationId, first?: BrowserInput): void {
    const { intent, status } = this.state.getState();
    if (intent && intent.conversation === conversation) {
      intent.first ??= first;
      return;
    }
    const ask = deskOf(status, conversation)?.hand?.ask;
    this.state.setState({ intent: { conversation, ask, first }, warning: undefined });
    this.takeIfReady();
  }

  /** Where the page shows text fields. It has none unless this tab has control. */
  async fields(): Promise<Area[]> {
    if (!this.watching || !this.inputs) return [];
    return call(this.watching.link, { method: "browser.fields", params: { workspace: this.workspace } });
  }

  /**
   * Called when the panel is hidden. Showing it again retakes control only if the user was helping with an
   * ask.
   */
  leave(): void {
    this.state.setState(({ intent }) => ({ intent: intent?.ask ? intent : undefined, warning: undefined }));
  }

  /**
   * Releases control. With `done` it also answers the agent's ask. If the last input may have been lost,
   * `done` shows a warning instead.
   */
  async handBack(done: boolean): Promise<void> {
    const arrived = await this.drain();
    const { driving, intent } = this.state.getState();
    if (done && !(arrived && driving)) return this.state.setState({ warning: "dropped" });
    this.state.setState({ intent: undefined, warning: undefined });
    if (!driving) return;
    const { conversation, ask } = intent ?? {};
    const released = change(this.connection, "browser.release", { workspace: this.workspace, done });
    // If the link dropped just now, the hold has ended but all input arrived, so answer the ask directly.
    if ((await isRefusedWith("not_holder", released)) && done && conversation && ask) {
      await isRefusedWith("ask_closed", change(this.connection, "ask.answer", { conversation, ask, option: "done" }));
    }
  }

  /** Drops the input when there is no hold: a key delivered later could land in another field. */
  readonly send = (input: BrowserInput): void => this.inputs?.send(input);

  /** Sends files to the page's file chooser. Fails if the hold ends first. */
  async upload(uploading: Upload): Promise<void> {
    if (!this.watching) throw new ConnectionLost("disconnected");
    this.state.setState({ uploading });
    try {
      await upload(this.watching.link, this.workspace, uploading);
    } finally {
      if (this.state.getState().uploading === uploading) this.state.setState({ uploading: undefined });
    }
  }

  /** Sets the page size to use whenever this tab has control. */
  fit(size: Size = DESKTOP): void {
    if (size.width !== this.size.width || size.height !== this.size.height) this.send({ type: "resize", ...size });
    this.size = size;
  }

  /**
   * Whether this tab took the given hold, perhaps before a reload, on a tunnel that the host still considers
   * open.
   */
  took(hold: HoldId): boolean {
    return this.holds.includes(hold);
  }

  private drain(): Promise<boolean> {
    return this.inputs?.drain() ?? Promise.resolve(true);
  }

  private get holds(): HoldId[] {
    return tab.get(`holds.${this.workspace}`)?.split(" ") ?? [];
  }

  private takeIfReady(): void {
    const { intent, status, driving } = this.state.getState();
    const watch = this.watching;
    if (!intent || !watch || watch.signal.aborted) return;
    if (watch.link !== this.statusLink || watch.conversation !== intent.conversation) return;
    const ask = deskOf(status, intent.conversation)?.hand?.ask;
    if (driving) intent.ask = ask ?? intent.ask;
    if (watch.busy) return;
    if (intent.ask && intent.ask !== ask) return this.state.setState({ intent: undefined, warning: undefined });
    intent.ask = ask;
    void this.drive(watch, intent);
  }

  private async drive(watch: Watch, intent: Intent): Promise<void> {
    const { workspace } = this;
    const { link, conversation, signal } = watch;
    const id = uuid();
    const held = this.state.getState().status?.holder?.hold;
    const resume = held && this.took(held) ? held : undefined;
    // Store both ids: if the reply is lost, the host may have either hold.
    tab.set(`holds.${workspace}`, [id, resume].join(" "));
    watch.busy = true;
    try {
      await call(link, { method: "browser.take", params: { workspace, conversation, resume }, id }, signal);
      if (this.state.getState().intent === intent) await this.forwardInputs(watch, intent);
      else await call(link, { method: "browser.release", params: { workspace }, id: uuid() }, signal);
    } catch (error) {
      if (signal.aborted || isUncertain(error)) return;
      if (error instanceof Refusal && error.code !== "not_holder") this.state.setState({ warning: error });
    } finally {
      watch.busy = false;
    }
    if (this.state.getState().intent === intent) this.state.setState({ intent: undefined });
    this.takeIfReady();
  }

  private async forwardInputs({ link, signal }: Watch, intent: Intent): Promise<void> {
    const inputs = (this.inputs = new Inputs(link, this.workspace, signal));
    if (this.size !== DESKTOP) inputs.send({ type: "resize", ...this.size });
    if (intent.first) inputs.send(intent.first);
    intent.first = undefined;
    this.state.setState({ driving: true });
    try {
      await inputs.run(({ code, message }) => this.state.setState({ warning: new Refusal(code, message) }));
    } catch (error) {
      if (inputs.hasUnconfirmedInput && isUncertain(error)) this.state.setState({ warning: "dropped" });
      throw error;
    } finally {
      if (this.inputs === inputs) {
        this.inputs = undefined;
        this.state.setState({ driving: false });
      }
    }
  }
}

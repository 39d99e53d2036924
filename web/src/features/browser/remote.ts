// A workspace's browser as this tab knows it, and this tab's hold on it across lost links.

import { v7 as uuid } from "uuid";
import { createStore } from "zustand/vanilla";
import type {
  AskId,
  BrowserInput,
  BrowserState,
  Code,
  ConversationId,
  HoldId,
  WorkspaceId,
} from "../../core/protocol/types";
import { tab } from "../../core/storage/tab";
import { call, change, persist } from "../../core/tunnel/calls";
import type { Connection } from "../../core/tunnel/connection";
import { isUncertain, Lost, Refusal } from "../../core/tunnel/failure";
import { follow } from "../../core/tunnel/feed";
import type { Link } from "../../core/tunnel/link";
import { watchFrames, type Draw } from "./frames";
import { Inputs } from "./inputs";
import { upload, type Upload } from "./upload";
import type { Size } from "./view";

/** The size of a page that no holder has resized. */
const DESKTOP = { width: 1280, height: 800 };

/** A person's decision to drive a desk. It outlives a hold that ends with a link or with the page being hidden. */
interface Wish {
  conversation?: ConversationId;
  /** The ask that they are helping with. Once it is answered, there is nothing to come back to. */
  ask?: AskId;
  /** What they did that made them take over. */
  first?: BrowserInput;
}

interface Watch {
  link: Link;
  conversation?: ConversationId;
  signal: AbortSignal;
  /** A hold is being taken or used under it. */
  busy?: boolean;
}

interface RemoteState {
  status?: BrowserState;
  /** Why it cannot be watched. */
  error?: unknown;
  wish?: Wish;
  driving: boolean;
  /** Files are on their way to the page, and handing back would lose them. */
  uploading?: Upload;
  /** Why a take or an input did not work. */
  trouble?: Error | "dropped" | "tooLong";
}

export const deskOf = (status?: BrowserState, conversation?: ConversationId) =>
  status?.desks.find((desk) => (desk.conversation ?? undefined) === conversation);

/** Any other failure is thrown. */
async function refusedAs(code: Code, answer: Promise<unknown>): Promise<boolean> {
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
  /** The link that the status came over. An older one may have missed an answer. */
  private heardOn?: Link;
  private viewer?: AbortController;
  private watching?: Watch;
  private inputs?: Inputs;
  private size: Size = DESKTOP;

  constructor(
    private readonly connection: Connection,
    readonly workspace: WorkspaceId,
  ) {}

  /** Keeps the status current. Returns what stops that. */
  follow(): () => void {
    this.followers++;
    this.unfollow ??= follow(this.connection, {
      method: "browser.status",
      params: () => ({ workspace: this.workspace }),
      value: (status) => {
        this.heardOn = this.connection.state.getState().link;
        this.state.setState({ status });
        this.advance();
      },
      refused: (error) => this.state.setState({ error }),
    }).stop;
    return () => {
      if (--this.followers) return;
      this.unfollow?.();
      this.unfollow = this.heardOn = undefined;
      this.state.setState({ status: undefined });
    };
  }

  /** Draws a desk's frames. Returns what stops that, and with it any hold, once the last inputs are in. */
  watch(conversation: ConversationId | undefined, draw: Draw): () => void {
    this.viewer?.abort();
    const viewer = (this.viewer = new AbortController());
    this.state.setState({ error: undefined });
    persist(this.connection, viewer.signal, async (link) => {
      const ended = new AbortController();
      const { signal } = ended;
      viewer.signal.addEventListener("abort", () => ended.abort(), { signal });
      const watching = () => {
        this.watching = { link, conversation, signal };
        this.advance();
      };
      await watchFrames(link, { workspace: this.workspace, conversation }, signal, { watching, draw }).finally(() =>
        ended.abort(),
      );
    }).catch((error: unknown) => viewer.signal.aborted || this.state.setState({ error, wish: undefined }));
    return () => void this.settled().then(() => viewer.abort());
  }

  /** Takes the browser as soon as this desk is being watched. */
  take(conversation?: ConversationId, first?: BrowserInput): void {
    const { wish, status } = this.state.getState();
    if (wish && wish.conversation === conversation) return void (wish.first ??= first);
    const ask = deskOf(status, conversation)?.hand?.ask;
    this.state.setState({ wish: { conversation, ask, first }, trouble: undefined });
    this.advance();
  }

  /** The panel is out of view. Coming back to it takes over again only to finish giving a hand. */
  leave(): void {
    this.state.setState(({ wish }) => ({ wish: wish?.ask ? wish : undefined, trouble: undefined }));
  }

  /** With `done`, this also answers the agent's ask, unless the page may be missing the last of what was typed. */
  async handBack(done: boolean): Promise<void> {
    const arrived = await this.settled();
    const { driving, wish } = this.state.getState();
    if (done && !(arrived && driving)) return this.state.setState({ trouble: "dropped" });
    this.state.setState({ wish: undefined, trouble: undefined });
    if (!driving) return;
    const { conversation, ask } = wish ?? {};
    const released = change(this.connection, "browser.release", { workspace: this.workspace, done });
    // A link that is lost just now takes the hold with it, and what was typed is already in.
    if ((await refusedAs("not_holder", released)) && done && conversation && ask) {
      await refusedAs("ask_closed", change(this.connection, "ask.answer", { conversation, ask, option: "done" }));
    }
  }

  /** Without a hold it goes nowhere: a key that arrived later could land in another field. */
  readonly send = (input: BrowserInput): void => this.inputs?.send(input);

  /** Gives files to the page's chooser. It fails if the hold ends first. */
  async upload(uploading: Upload): Promise<void> {
    if (!this.watching) throw new Lost("disconnected");
    this.state.setState({ uploading });
    try {
      await upload(this.watching.link, this.workspace, uploading);
    } finally {
      if (this.state.getState().uploading === uploading) this.state.setState({ uploading: undefined });
    }
  }

  /** The size that the page has whenever this tab drives. */
  fit(size: Size = DESKTOP): void {
    if (size.width !== this.size.width || size.height !== this.size.height) this.send({ type: "resize", ...size });
    this.size = size;
  }

  /** Whether this tab took that hold, perhaps before a reload, on a tunnel that the host still thinks alive. */
  took(hold: HoldId): boolean {
    return this.holds.includes(hold);
  }

  private settled(): Promise<boolean> {
    return this.inputs?.settled() ?? Promise.resolve(true);
  }

  private get holds(): HoldId[] {
    return tab.get(`holds.${this.workspace}`)?.split(" ") ?? [];
  }

  private advance(): void {
    const { wish, status, driving } = this.state.getState();
    const watch = this.watching;
    if (!wish || !watch || watch.signal.aborted) return;
    if (watch.link !== this.heardOn || watch.conversation !== wish.conversation) return;
    const ask = deskOf(status, wish.conversation)?.hand?.ask;
    if (driving) wish.ask = ask ?? wish.ask;
    if (watch.busy) return;
    if (wish.ask && wish.ask !== ask) return this.state.setState({ wish: undefined, trouble: undefined });
    wish.ask = ask;
    void this.drive(watch, wish);
  }

  private async drive(watch: Watch, wish: Wish): Promise<void> {
    const [{ workspace }, { link, conversation, signal }, id] = [this, watch, uuid()];
    const held = this.state.getState().status?.holder?.hold;
    const resume = held && this.took(held) ? held : undefined;
    // If the answer is lost, the host has one of these two.
    tab.set(`holds.${workspace}`, [id, resume].join(" "));
    watch.busy = true;
    try {
      await call(link, { method: "browser.take", params: { workspace, conversation, resume }, id }, signal);
      if (this.state.getState().wish === wish) await this.operate(watch, wish);
      else await call(link, { method: "browser.release", params: { workspace }, id: uuid() }, signal);
    } catch (error) {
      if (signal.aborted || isUncertain(error)) return;
      if (error instanceof Refusal && error.code !== "not_holder") this.state.setState({ trouble: error });
    } finally {
      watch.busy = false;
    }
    if (this.state.getState().wish === wish) this.state.setState({ wish: undefined });
    this.advance();
  }

  private async operate({ link, signal }: Watch, wish: Wish): Promise<void> {
    const inputs = (this.inputs = new Inputs(link, this.workspace, signal));
    if (this.size !== DESKTOP) inputs.send({ type: "resize", ...this.size });
    if (wish.first) inputs.send(wish.first);
    wish.first = undefined;
    this.state.setState({ driving: true });
    try {
      await inputs.run(({ code, message }) => this.state.setState({ trouble: new Refusal(code, message) }));
    } catch (error) {
      if (inputs.unsure && isUncertain(error)) this.state.setState({ trouble: "dropped" });
      throw error;
    } finally {
      if (this.inputs === inputs) {
        this.inputs = undefined;
        this.state.setState({ driving: false });
      }
    }
  }
}

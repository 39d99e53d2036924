// This tab's session with one terminal. It resumes output from a cursor, sends keys in order, and tracks
// which device sets the size.

import { v4 as uuid } from "uuid";
import { createStore } from "zustand/vanilla";
import type { Size, TerminalEvent, TerminalId } from "../../core/protocol/types";
import { encode } from "../../core/protocol/utf8";
import { retryAcrossLinks } from "../../core/tunnel/calls";
import type { Connection } from "../../core/tunnel/connection";
import { Duplex } from "../../core/tunnel/duplex";
import { ConnectionLost } from "../../core/tunnel/failure";
import type { Link } from "../../core/tunnel/link";
import { Keystrokes } from "./keystrokes";

interface Display {
  /** Resolves once the bytes are drawn. */
  draw(bytes: Uint8Array): Promise<void>;
  resize(size: Size): void;
}

interface SessionState {
  phase: "attaching" | "live" | "ended";
  /** Whether another device has set the terminal's size. */
  sizedElsewhere: boolean;
  /** Why some keystrokes were not delivered. */
  warning?: "dropped" | "overflow";
  error?: unknown;
}

type Attachment = Duplex<"terminal.attach">;

/** Hides the cursor and turns off mouse reporting, once the program has ended. */
const RESET_ON_EXIT = "\x1b[?25l\x1b[?1000l";

const same = (a?: Size, b?: Size) => a?.cols === b?.cols && a?.rows === b?.rows;

export class Session {
  readonly state = createStore<SessionState>(() => ({ phase: "attaching", sizedElsewhere: false }));
  private readonly writer = uuid();
  private readonly keys = new Keystrokes();
  private cursor?: number;
  private wanted?: Size;
  private claiming = false;
  /** Set once the host has reported how many typed bytes it has, so that typing can resume. */
  private attachment?: Attachment;
  private flushing = false;

  constructor(
    private readonly connection: Connection,
    private readonly terminal: TerminalId,
    private readonly display: Display,
  ) {}

  /**
   * Attaches, and reattaches after each reconnect. Returns a function that detaches, which lets other devices
   * set the size.
   */
  attach(): () => void {
    const controller = new AbortController();
    const { signal } = controller;
    this.state.setState({ error: undefined });
    if (!this.ended) {
      retryAcrossLinks(this.connection, signal, (link) => this.follow(link, signal)).catch(
        (error: unknown) => signal.aborted || this.state.setState({ error }),
      );
    }
    return () => controller.abort();
  }

  type(bytes: Uint8Array): void {
    if (this.ended) return;
    if (!this.keys.add(bytes)) this.state.setState({ warning: "overflow" });
    void this.flush();
  }

  /** Sets the size that fits on this device. */
  fit(size: Size): void {
    if (same(size, this.wanted)) return;
    this.wanted = size;
    if (this.ended) this.display.resize(size);
    else this.claimSize();
  }

  /** Resizes the terminal to this device's size. */
  claimSize(): void {
    this.claiming = true;
    this.state.setState({ sizedElsewhere: false });
    void this.flush();
  }

  private get ended(): boolean {
    return this.state.getState().phase === "ended";
  }

  private async follow(link: Link, signal: AbortSignal): Promise<void> {
    const params = { terminal: this.terminal, after: this.cursor, writer: this.writer, size: this.wanted };
    const duplex = new Duplex(link, { method: "terminal.attach", params }, signal);
    this.claiming = false;
    try {
      for await (const item of duplex) {
        if (item instanceof Uint8Array) {
          this.cursor = (this.cursor ?? 0) + item.length;
          await this.display.draw(item);
        } else {
          await this.handleEvent(item, duplex);
        }
        if (this.ended) return;
      }
      throw new ConnectionLost("disconnected");
    } finally {
      if (this.attachment === duplex && !this.ended) this.state.setState({ phase: "attaching", sizedElsewhere: false });
    }
  }

  private async handleEvent(event: TerminalEvent, duplex: Attachment): Promise<void> {
    switch (event.type) {
      case "attached":
        if (this.keys.attached(event.typed)) this.state.setState({ warning: "dropped" });
        this.attachment = duplex;
        this.state.setState({ phase: "live" });
        return void this.flush();
      case "typed":
        return this.keys.confirm(event.typed);
      case "screen":
        this.cursor = event.cursor;
        this.applySize(event.size);
        return this.display.draw(encode(event.screen));
      case "resized":
        return this.applySize(event.size);
      case "ended":
        if (this.wanted) this.display.resize(this.wanted);
        this.state.setState({ phase: "ended", sizedElsewhere: false });
        return this.display.draw(encode(RESET_ON_EXIT));
    }
  }

  private applySize(size: Size): void {
    this.display.resize(size);
    this.state.setState({ sizedElsewhere: !same(size, this.wanted) });
  }

  /** Sends one batch at a time. Keys typed in the meantime join the next batch. */
  private async flush(): Promise<void> {
    if (this.flushing) return;
    this.flushing = true;
    while (this.attachment?.open) {
      if (this.claiming && this.wanted) {
        this.claiming = false;
        await this.attachment.send({ type: "resize", size: this.wanted });
        continue;
      }
      const bytes = this.keys.take();
      if (!bytes.length) break;
      await this.attachment.write(bytes);
    }
    this.flushing = false;
  }
}

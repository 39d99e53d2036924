// Sends the user's keyboard and mouse input to the host during a hold. Input may be a password, so it is
// never stored or resent.

import type { BrowserInput, Failure, WorkspaceId } from "../../core/protocol/types";
import { Duplex } from "../../core/tunnel/duplex";
import type { Link } from "../../core/tunnel/link";

/**
 * With this many inputs unacknowledged, moves and wheel events are coalesced, so that the page stops when the
 * user's hand does.
 */
const MAX_UNACKNOWLEDGED = 4;
/** How long handing back waits for the last inputs to be acknowledged. */
const DRAIN_TIMEOUT = 5_000;

type Motion = Extract<BrowserInput, { type: "move" | "wheel" }>;

export class Inputs {
  private readonly duplex;
  private sent = 0;
  private handled = 0;
  /** The value of `sent` at the last input whose loss the user would notice, such as a key or a click. */
  private lastImportantInput = 0;
  private motion?: Motion;
  private readonly waiting: (() => void)[] = [];

  constructor(link: Link, workspace: WorkspaceId, signal: AbortSignal) {
    this.duplex = new Duplex(link, { method: "browser.input", params: { workspace } }, signal);
  }

  /** Whether a key or a click is still unacknowledged. */
  get hasUnconfirmedInput(): boolean {
    return this.handled < this.lastImportantInput;
  }

  /** Reads the host's acknowledgements until the hold ends. */
  async run(refused: (failure: Failure) => void): Promise<void> {
    try {
      for await (const answer of this.duplex) {
        if (answer instanceof Uint8Array) continue;
        this.handled = answer.count;
        if (answer.refused) refused(answer.refused);
        this.flush();
        if (this.handled >= this.sent) this.resolveWaiters();
      }
    } finally {
      this.resolveWaiters();
    }
  }

  send(input: BrowserInput): void {
    if (this.motion?.type !== input.type) this.flush();
    if (input.type !== "move" && input.type !== "wheel") {
      this.write(input);
      if (!["key_up", "resize"].includes(input.type)) this.lastImportantInput = this.sent;
      return;
    }
    const before = this.motion;
    const turning = input.type === "wheel" && before?.type === "wheel";
    this.motion = turning ? { ...input, dx: before.dx + input.dx, dy: before.dy + input.dy } : input;
    if (this.sent - this.handled < MAX_UNACKNOWLEDGED) this.flush();
  }

  /**
   * Waits for the host to acknowledge everything sent. Returns false if a key or a click may have been lost,
   * and reports each such loss only once.
   */
  async drain(): Promise<boolean> {
    if (this.handled < this.sent && this.duplex.open) {
      await new Promise<void>((resolve) => {
        this.waiting.push(resolve);
        setTimeout(resolve, DRAIN_TIMEOUT);
      });
    }
    const arrived = !this.hasUnconfirmedInput;
    this.lastImportantInput = 0;
    return arrived;
  }

  private flush(): void {
    if (this.motion) this.write(this.motion);
    this.motion = undefined;
  }

  private write(input: BrowserInput): void {
    this.sent++;
    void this.duplex.send(input);
  }

  private resolveWaiters(): void {
    for (const resolve of this.waiting.splice(0)) resolve();
  }
}

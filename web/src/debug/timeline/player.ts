// Plays a terminal's recorded output onto a screen. The recording has no timing, so playback advances by
// bytes.

import { concatBytes } from "@noble/hashes/utils.js";
import { base64 } from "@scure/base";
import { createStore } from "zustand/vanilla";
import type { StoredOutput, Size } from "../../core/protocol/types";
import { encode } from "../../core/protocol/utf8";
import { Latest } from "../workbench/latest";

/** The playback speeds, in bytes per second. */
export const SPEEDS = [128, 1 << 10, 8 << 10, 64 << 10, 512 << 10];
/** The default speed is the slowest that plays the whole recording in this many seconds. */
const DEFAULT_DURATION = 30;
/**
 * A jump redraws the screen starting this many bytes before its target, rounded down to a `PIECE` boundary.
 */
const REDRAW_DISTANCE = 1 << 20;
const PIECE = 256 << 10;
const MAX_PIECES = 8;
const FRAME_INTERVAL = 50;
/** Ends any unfinished sequence, and resets the terminal. */
const RESET = encode("\x18\x1bc");

interface PlayerState {
  kept?: Pick<StoredOutput, "start" | "end" | "size">;
  /** `cursor` is the requested position, and `drawn` is the position that the screen shows. */
  cursor: number;
  drawn?: number;
  playing: boolean;
  speed?: number;
  error?: unknown;
}

interface Screen {
  draw(bytes: Uint8Array): Promise<void>;
  resize(size: Size): void;
}

export class Player {
  readonly state = createStore<PlayerState>(() => ({ cursor: 0, playing: false }));
  private pieces: { cursor: number; bytes: Uint8Array }[] = [];
  private cued?: number;
  private timer?: ReturnType<typeof setInterval>;
  private readonly moves = new Latest(
    (cursor: number, signal) => this.move(cursor, signal),
    ({ error }) => {
      if (error) this.pause();
      this.state.setState({ error });
    },
  );

  constructor(
    private readonly read: (from: number | undefined, signal: AbortSignal) => Promise<StoredOutput>,
    private readonly screen: Screen,
  ) {}

  /** Moves to a byte position. `Infinity` means the current end of the host's recording. */
  seek(cursor: number): void {
    this.state.setState({ cursor });
    this.moves.ask(cursor);
  }

  /** Like `seek`, but a repeated cue, caused by new output, is ignored if the user has moved elsewhere. */
  cue(cursor: number): void {
    const away = cursor === this.cued && cursor !== this.state.getState().cursor;
    this.cued = cursor;
    if (!away) this.seek(cursor);
  }

  play(): void {
    const { kept, cursor } = this.state.getState();
    if (!kept) return;
    if (cursor >= kept.end) this.seek(kept.start);
    this.state.setState({ playing: true });
    this.timer ??= setInterval(() => this.advance(), FRAME_INTERVAL);
  }

  pause(): void {
    clearInterval(this.timer);
    this.timer = undefined;
    this.state.setState({ playing: false });
  }

  stop(): void {
    this.pause();
    this.moves.stop();
  }

  private advance(): void {
    const { cursor, kept, speed = 0 } = this.state.getState();
    const { start = 0, end = 0 } = kept ?? {};
    const next = Math.min(Math.max(cursor, start) + Math.ceil((speed * FRAME_INTERVAL) / 1000), end);
    this.seek(next);
    if (next === end) this.pause();
  }

  private async move(wanted: number, signal: AbortSignal): Promise<void> {
    const known = this.state.getState().kept;
    const { start, end } = known && wanted <= known.end ? known : await this.fetch(known?.end, signal);
    const target = Math.max(start, Math.min(wanted, end));
    const { drawn = Infinity } = this.state.getState();
    const redraw = target < drawn || target - drawn > REDRAW_DISTANCE;
    let at = redraw ? Math.max(start, Math.floor((target - REDRAW_DISTANCE) / PIECE) * PIECE) : drawn;
    const parts: Uint8Array[] = redraw ? [RESET] : [];
    while (at < target) {
      const holding = () => this.pieces.find(({ cursor, bytes }) => cursor <= at && at < cursor + bytes.length);
      // The requested bytes may have been discarded by now, in which case the host returns those that follow.
      if (!holding()) at = Math.max(at, (await this.fetch(at, signal)).cursor);
      const piece = holding();
      if (!piece || at >= target) break;
      const part = piece.bytes.subarray(at - piece.cursor, target - piece.cursor);
      parts.push(part);
      at += part.length;
    }
    await this.screen.draw(concatBytes(...parts));
    this.state.setState({ drawn: target });
  }

  private async fetch(from: number | undefined, signal: AbortSignal): Promise<StoredOutput> {
    const output = await this.read(from, signal);
    const { start, end, size, cursor, data } = output;
    if (data) this.pieces = [...this.pieces, { cursor, bytes: base64.decode(data) }].slice(-MAX_PIECES);
    this.screen.resize(size);
    const usual = SPEEDS.find((speed) => speed * DEFAULT_DURATION >= end - start) ?? SPEEDS.at(-1);
    this.state.setState(({ speed = usual }) => ({ kept: { start, end, size }, speed }));
    return output;
  }
}

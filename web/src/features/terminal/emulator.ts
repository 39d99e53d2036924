// Connects xterm.js to a terminal session and fits it to its container.

import { FitAddon } from "@xterm/addon-fit";
import { Unicode11Addon } from "@xterm/addon-unicode11";
import { WebLinksAddon } from "@xterm/addon-web-links";
import { Terminal } from "@xterm/xterm";
import { createStore } from "zustand/vanilla";
import { t } from "../../core/i18n";
import { MAX_COLS, MAX_ROWS } from "../../core/protocol/limits";
import type { Size, TerminalId } from "../../core/protocol/types";
import { encode } from "../../core/protocol/utf8";
import type { Connection } from "../../core/tunnel/connection";
import { copy } from "../../ui/Copy";
import { toast } from "../../ui/Toasts";
import { arrow, withControl, type Arrow } from "./keys";
import { appearance, darkScheme, FONT_SIZE, palette } from "./palette";
import { Session } from "./session";
import { scrollByTouch } from "./touch";
import "@xterm/xterm/css/xterm.css";

/** The number of scrollback lines. */
const SCROLLBACK = 10_000;
/** xterm.js sends these focus reports by itself, so they do not count as user activity. */
const FOCUS_REPORTS = ["\x1b[I", "\x1b[O"];

const clampSize = ({ cols, rows }: Size): Size => ({
  cols: Math.max(2, Math.min(Math.floor(cols), MAX_COLS)),
  rows: Math.max(1, Math.min(Math.floor(rows), MAX_ROWS)),
});

/** Estimates the size for a new terminal, before there is an emulator to measure. */
export const estimateSize = ({ clientWidth, clientHeight }: Element) =>
  clampSize({ cols: (clientWidth - 18) / (FONT_SIZE * 0.6), rows: clientHeight / (FONT_SIZE * 1.4) });

export class Emulator {
  readonly session;
  /** Whether the key row's Ctrl is held for the next key. */
  readonly control = createStore(() => false);
  private readonly fitter = new FitAddon();
  private readonly xterm = new Terminal({ ...appearance(), scrollback: SCROLLBACK });

  constructor(
    connection: Connection,
    terminal: TerminalId,
    private readonly openLink: (url: string) => void,
  ) {
    this.session = new Session(connection, terminal, {
      draw: (bytes) => new Promise((resolve) => this.xterm.write(bytes, resolve)),
      resize: ({ cols, rows }) => this.xterm.resize(cols, rows),
    });
  }

  /**
   * Returns a function that disposes of the emulator. `leave` moves the focus out, since Tab goes to the
   * program.
   */
  mount(frame: HTMLElement, leave: () => void): () => void {
    const { xterm, session } = this;
    const unmounting = new AbortController();
    const { signal } = unmounting;
    const links = new WebLinksAddon((_, url) => this.openLink(url));
    for (const addon of [this.fitter, new Unicode11Addon(), links]) xterm.loadAddon(addon);
    xterm.unicode.activeVersion = "11";
    xterm.open(frame);
    xterm.textarea?.setAttribute("aria-label", t("terminal.input"));
    xterm.textarea?.addEventListener("focus", () => session.claimSize(), { signal });
    xterm.attachCustomKeyEventHandler((event) => this.handleShortcut(event, leave));
    xterm.onData((text) => this.input(text));
    xterm.onBinary((text) => session.type(Uint8Array.from(text, (byte) => byte.charCodeAt(0))));
    xterm.onRender(() => this.revealCursor(frame));
    darkScheme.addEventListener("change", () => (xterm.options.theme = palette()), { signal });
    scrollByTouch(xterm, frame, () => this.cell.height, signal);

    const observer = new ResizeObserver(() => this.fit(frame));
    observer.observe(frame);
    this.fit(frame);
    return () => {
      unmounting.abort();
      observer.disconnect();
      xterm.dispose();
    };
  }

  focus(): void {
    this.xterm.focus();
  }

  press(key: Arrow | "escape" | "tab"): void {
    const modes = { control: this.control.getState(), application: this.xterm.modes.applicationCursorKeysMode };
    this.control.setState(false);
    this.xterm.input(key === "escape" ? "\x1b" : key === "tab" ? "\t" : arrow(key, modes));
  }

  /** Pastes text, as a bracketed paste if the program has enabled that mode. */
  paste(text: string): void {
    this.control.setState(false);
    this.xterm.paste(text);
  }

  /** The screen and its scrollback, with wrapped lines joined. */
  text(): string {
    const buffer = this.xterm.buffer.active;
    const lines = Array.from({ length: buffer.length }, (_, row) => {
      const continues = buffer.getLine(row + 1)?.isWrapped;
      return (buffer.getLine(row)?.translateToString(!continues) ?? "") + (continues ? "" : "\n");
    });
    return lines.join("").trimEnd();
  }

  private input(text: string): void {
    if (this.session.state.getState().sizedElsewhere && !FOCUS_REPORTS.includes(text)) this.session.claimSize();
    const held = this.control.getState() && !text.startsWith("\x1b");
    if (held) this.control.setState(false);
    this.session.type(encode(held ? withControl(text) : text));
  }

  /** Handles the client's own shortcuts. Returns whether the key should go to the program. */
  private handleShortcut(event: KeyboardEvent, leave: () => void): boolean {
    if (!event.ctrlKey || !event.shiftKey || !["ArrowUp", "C"].includes(event.key)) return true;
    event.preventDefault();
    if (event.type !== "keydown") return false;
    if (event.key === "ArrowUp") leave();
    else if (this.xterm.hasSelection()) copy(this.xterm.getSelection()).catch(() => toast(t("action.copyFailed")));
    return false;
  }

  private fit(frame: HTMLElement): void {
    const size = frame.clientHeight ? this.fitter.proposeDimensions() : undefined;
    if (size?.cols && size.rows) this.session.fit(clampSize(size));
    this.revealCursor(frame);
  }

  private get cell() {
    const { cols, rows, element } = this.xterm;
    const style = element?.querySelector<HTMLElement>(".xterm-screen")?.style;
    return { width: parseFloat(style?.width ?? "") / cols, height: parseFloat(style?.height ?? "") / rows };
  }

  /**
   * Scrolls the cursor into view. The screen can be larger than its frame while another device sets the size,
   * or before the host applies ours.
   */
  private revealCursor(frame: HTMLElement): void {
    const { cursorX, cursorY } = this.xterm.buffer.active;
    const { width, height } = this.cell;
    frame.scrollTo((cursorX + 1) * width - frame.clientWidth, Math.ceil((cursorY + 1) * height) - frame.clientHeight);
    frame.dataset.cursor = cursorY * height < frame.clientHeight / 2 ? "high" : "low";
  }
}

// Connects a read-only xterm.js screen to a player.

import { Unicode11Addon } from "@xterm/addon-unicode11";
import { Terminal } from "@xterm/xterm";
import { t } from "../../core/i18n";
import type { TerminalId } from "../../core/protocol/types";
import { appearance, darkScheme, FONT_SIZE, palette } from "../../features/terminal/palette";
import { query } from "../../core/tunnel/calls";
import type { Connection } from "../../core/tunnel/connection";
import { Player } from "./player";
import "@xterm/xterm/css/xterm.css";

/** The number of scrollback lines. */
const SCROLLBACK = 2_000;
/** The font shrinks until the recorded width fits. Below this size, the screen scrolls instead. */
const SMALLEST_FONT = 7;
/** The ratio of a character's width to the font size. */
const CHARACTER_WIDTH_RATIO = 0.61;

export function playbackScreen(connection: Connection, terminal: TerminalId) {
  const xterm = new Terminal({ ...appearance(), disableStdin: true, scrollback: SCROLLBACK });
  xterm.loadAddon(new Unicode11Addon());
  xterm.unicode.activeVersion = "11";
  const player = new Player((from, signal) => query(connection, "log.output", { terminal, from }, signal), {
    draw: (bytes) => new Promise((drawn) => xterm.write(bytes, drawn)),
    resize: ({ cols, rows }) => xterm.resize(cols, rows),
  });

  /** Returns a function that disposes of the screen and stops the player. */
  function mount(frame: HTMLElement): () => void {
    const fit = () => {
      const fitting = Math.floor((frame.clientWidth - 28) / xterm.cols / CHARACTER_WIDTH_RATIO);
      xterm.options.fontSize = Math.max(SMALLEST_FONT, Math.min(fitting, FONT_SIZE));
    };
    const recolour = () => (xterm.options.theme = palette());
    xterm.open(frame);
    xterm.textarea?.setAttribute("aria-label", t("pane.output"));
    xterm.textarea?.setAttribute("inputmode", "none");
    xterm.attachCustomKeyEventHandler(() => false);
    xterm.onResize(fit);
    const observer = new ResizeObserver(fit);
    observer.observe(frame);
    darkScheme.addEventListener("change", recolour);
    return () => {
      darkScheme.removeEventListener("change", recolour);
      observer.disconnect();
      player.stop();
      xterm.dispose();
    };
  }
  return { player, mount };
}

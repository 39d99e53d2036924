// A terminal's kept output, on a screen that takes no input.

import { Unicode11Addon } from "@xterm/addon-unicode11";
import { Terminal } from "@xterm/xterm";
import { Pause, Play } from "lucide-react";
import { useEffect, useRef, useState } from "react";
import { useStore } from "zustand";
import { useHost } from "../app/host";
import { t } from "../i18n";
import { size } from "../i18n/format";
import type { LoggedEvent, TerminalId } from "../protocol/types";
import { appearance, darkness, FONT_SIZE, palette } from "../terminal/palette";
import { query } from "../tunnel/calls";
import type { Connection } from "../tunnel/connection";
import { Refusal } from "../tunnel/failure";
import { IconButton } from "../ui/IconButton";
import { Awaited } from "../ui/Split";
import { fieldsOf } from "../workbench/JsonTree";
import { idOf } from "../workbench/names";
import { useLatest } from "../workbench/useLatest";
import { Player, SPEEDS } from "./player";
import "@xterm/xterm/css/xterm.css";

/** Lines. */
const SCROLLBACK = 2_000;
/** The text shrinks until the recorded width fits, and below this the screen scrolls instead. */
const SMALLEST_FONT = 7;
/** Of a character's width to its font's size. */
const ADVANCE = 0.61;

function equip(connection: Connection, terminal: TerminalId) {
  const xterm = new Terminal({ ...appearance(), disableStdin: true, scrollback: SCROLLBACK });
  xterm.loadAddon(new Unicode11Addon());
  xterm.unicode.activeVersion = "11";
  const player = new Player((from, signal) => query(connection, "log.output", { terminal, from }, signal), {
    draw: (bytes) => new Promise((drawn) => xterm.write(bytes, drawn)),
    resize: ({ cols, rows }) => xterm.resize(cols, rows),
  });

  /** Returns what ends it for good. */
  function mount(frame: HTMLElement): () => void {
    const fit = () => {
      const fitting = Math.floor((frame.clientWidth - 28) / xterm.cols / ADVANCE);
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
    darkness.addEventListener("change", recolour);
    return () => {
      darkness.removeEventListener("change", recolour);
      observer.disconnect();
      player.stop();
      xterm.dispose();
    };
  }
  return { player, mount };
}

export default function Playback({ event: { stream, revision }, newest }: { event: LoggedEvent; newest: boolean }) {
  const { connection } = useHost();
  const [{ player, mount }] = useState(() => equip(connection, idOf(stream)));
  const { kept, cursor, drawn, playing, speed, error } = useStore(player.state);
  const frame = useRef<HTMLDivElement>(null);
  useEffect(() => (frame.current ? mount(frame.current) : undefined), [mount]);

  // The Timeline's scrubber moves it to as much output as the log had noted by then.
  const { value: noted } = useLatest({ revision, newest }, async (to, asked, signal) => {
    if (asked.newest) return { cursor: Infinity };
    const { state } = await query(to, "log.state", { stream, to: asked.revision }, signal);
    return { cursor: Number(fieldsOf(state).find(([name]) => name === "cursor")?.[1] ?? 0) };
  });
  useEffect(() => noted && player.cue(noted.cursor), [player, noted]);

  const gone = error instanceof Refusal && error.code === "not_found";
  const at = kept ? Math.max(kept.start, Math.min(cursor, kept.end)) : 0;
  return (
    <>
      {kept && !gone && (
        <div className="pane-tools playback-controls">
          <IconButton
            icon={playing ? Pause : Play}
            label={t(playing ? "playback.pause" : "playback.play")}
            onClick={() => (playing ? player.pause() : player.play())}
          />
          <input
            type="range"
            aria-label={t("playback.seek")}
            aria-valuetext={size(at)}
            min={kept.start}
            max={kept.end}
            value={at}
            onChange={({ target }) => player.seek(target.valueAsNumber)}
          />
          <span className="soft">{size(at)}</span>
          <select
            className="input small"
            aria-label={t("playback.speed")}
            value={speed}
            onChange={({ target }) => player.state.setState({ speed: Number(target.value) })}
          >
            {SPEEDS.map((bytes) => (
              <option key={bytes} value={bytes}>
                {t("playback.rate", { size: size(bytes) })}
              </option>
            ))}
          </select>
        </div>
      )}
      {gone ? (
        <p className="split-note">{t("playback.gone")}</p>
      ) : (
        (!kept || Boolean(error)) && <Awaited error={error} />
      )}
      <div ref={frame} className="playback" data-empty={!kept || gone} aria-busy={drawn !== at} />
    </>
  );
}

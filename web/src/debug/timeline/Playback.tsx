// Plays back a terminal's recorded output, with playback controls.

import { Pause, Play } from "lucide-react";
import { useEffect, useRef, useState } from "react";
import { useStore } from "zustand";
import { useHost } from "../../features/host/hooks";
import { t } from "../../core/i18n";
import { size } from "../../core/i18n/format";
import { query } from "../../core/tunnel/calls";
import { isRefusal } from "../../core/tunnel/failure";
import { IconButton } from "../../ui/IconButton";
import { PendingResult } from "../../ui/Split";
import { fieldsOf } from "../workbench/JsonTree";
import { idOf } from "../workbench/names";
import { useLatest } from "../workbench/useLatest";
import { SPEEDS } from "./player";
import { playbackScreen } from "./screen";
import type { Moment } from "./useMoment";

export default function Playback({ moment: { stream, revision }, newest }: { moment: Moment; newest: boolean }) {
  const { connection } = useHost();
  const [{ player, mount }] = useState(() => playbackScreen(connection, idOf(stream)));
  const { kept, cursor, drawn, playing, speed, error } = useStore(player.state);
  const frame = useRef<HTMLDivElement>(null);
  useEffect(() => (frame.current ? mount(frame.current) : undefined), [mount]);

  // When the Timeline's scrubber moves, seek to the output position that the log recorded at that revision.
  const { value: recorded } = useLatest({ revision, newest }, async (to, asked, signal) => {
    if (asked.newest) return { cursor: Infinity };
    const { state } = await query(to, "log.state", { stream, to: asked.revision }, signal);
    return { cursor: Number(fieldsOf(state).find(([name]) => name === "cursor")?.[1] ?? 0) };
  });
  useEffect(() => recorded && player.cue(recorded.cursor), [player, recorded]);

  const gone = isRefusal(error, "not_found");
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
        (!kept || Boolean(error)) && <PendingResult error={error} />
      )}
      <div ref={frame} className="playback" data-empty={!kept || gone} aria-busy={drawn !== at} />
    </>
  );
}

// Moves through time: by dragging, by one event, to a number, or along with the end.

import { ChevronLeft, ChevronRight, Radio } from "lucide-react";
import { useState } from "react";
import { t } from "../i18n";
import { instant, number } from "../i18n/format";
import type { LoggedEvent } from "../protocol/types";
import { Form } from "../ui/Form";
import { IconButton } from "../ui/IconButton";
import type { Place } from "./reel";

interface Props {
  unit: "revision" | "position";
  place: Place;
  events: LoggedEvent[];
  current?: LoggedEvent;
  busy: boolean;
  following: boolean;
  go: (at?: number) => void;
}

export function Scrubber({ unit, place: { at, first, last }, events, current, busy, following, go }: Props) {
  const [typed, setTyped] = useState<string>();
  const index = current ? events.indexOf(current) : 0;
  const [previous, next] = [events[index - 1], events[index + 1]];
  function jump() {
    if (Number(typed) > 0) go(Math.floor(Number(typed)));
    setTyped(undefined);
  }
  return (
    <footer className="scrubber" aria-busy={busy}>
      <Form className="scrubber-place" submit={jump}>
        <label>
          {t(`timeline.${unit}`)}
          <input
            className="input small"
            inputMode="numeric"
            enterKeyHint="go"
            style={{ width: `calc(${String(last).length}ch + 20px)` }}
            value={typed ?? at}
            onChange={({ target }) => setTyped(target.value)}
            onFocus={({ target }) => target.select()}
            onBlur={jump}
          />
        </label>
        <span className="soft">{t("timeline.of", { last: number(last) })}</span>
        {current && <time className="soft clip">{instant(current.time)}</time>}
      </Form>
      <button className="button small follow" aria-pressed={following} onClick={() => go(following ? at : undefined)}>
        <Radio />
        {t("timeline.follow")}
      </button>
      <div className="scrubber-track">
        <IconButton
          icon={ChevronLeft}
          label={t("timeline.previous")}
          disabled={!previous}
          onClick={() => go(previous?.[unit])}
        />
        <input
          type="range"
          aria-label={t("timeline.scrubber")}
          aria-valuetext={[number(at), current?.type].join(" ")}
          min={first}
          max={last}
          value={at}
          onChange={({ target }) => go(target.valueAsNumber)}
        />
        <IconButton icon={ChevronRight} label={t("timeline.next")} disabled={!next} onClick={() => go(next?.[unit])} />
      </div>
    </footer>
  );
}

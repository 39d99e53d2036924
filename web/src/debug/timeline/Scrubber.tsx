// The control that moves through the log: drag, step by one event, jump to a number, or follow the end.

import { ChevronLeft, ChevronRight, Radio } from "lucide-react";
import { useState } from "react";
import { t } from "../../core/i18n";
import { preciseDateAndTime, number } from "../../core/i18n/format";
import type { LoggedEvent } from "../../core/protocol/types";
import { Form } from "../../ui/Form";
import { IconButton } from "../../ui/IconButton";
import type { Place } from "./eventWindow";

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
  const previous = events.findLast((event) => event[unit] < at);
  const next = events.find((event) => event[unit] > at);
  // A filter may hide the event at the scrubber. While the list is loading, keep showing the previous event.
  const here = busy || current?.[unit] === at ? current : undefined;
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
        {here && <time className="soft clip">{preciseDateAndTime(here.time)}</time>}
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
          aria-valuetext={[number(at), here?.type].join(" ")}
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

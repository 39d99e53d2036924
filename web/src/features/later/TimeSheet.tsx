// Asks for a time in the future: one of a few shortcuts, or any date and time.

import { useState } from "react";
import { t } from "../../core/i18n";
import { timeOfDay } from "../../core/i18n/format";
import { Field } from "../../ui/Field";
import { Form } from "../../ui/Form";
import { Problem } from "../../ui/Page";
import { Sheet } from "../../ui/Sheet";
import { useAction } from "../../ui/useAction";
import { useNow } from "../../ui/useNow";
import { nextHour, parseLocalText, toLocalText, type TimeProblem } from "./localTime";
import "./later.css";

const HOUR = 3_600_000;
/** The hours of the day that have a shortcut. */
const SHORTCUT_HOURS = [22, 8];

interface Props {
  title: string;
  verb: string;
  initial?: string | null;
  /** Receives the time in RFC 3339. The sheet closes once it succeeds. */
  act: (at: string) => Promise<unknown>;
  onClose: () => void;
}

export function TimeSheet({ title, verb, initial, act, onClose }: Props) {
  const now = useNow();
  const [text, setText] = useState(() => toLocalText(initial ? Date.parse(initial) : now + HOUR));
  const [problem, setProblem] = useState<TimeProblem>();
  const { run, busy, error } = useAction();
  const delays = [1, 4].map((count) => ({ time: now + count * HOUR, label: t("later.inHours", { count }) }));
  const hours = SHORTCUT_HOURS.map((hour) => nextHour(hour, now)).sort((a, b) => a - b);
  const shortcuts = [...delays, ...hours.map((time) => ({ time, label: timeOfDay(new Date(time).toISOString()) }))];

  function choose(next: string) {
    setText(next);
    setProblem(undefined);
  }

  function submit() {
    const parsed = parseLocalText(text, Date.now());
    if ("problem" in parsed) setProblem(parsed.problem);
    else run(() => act(parsed.at).then(onClose));
  }

  return (
    <Sheet title={title} onClose={onClose}>
      <Form noValidate submit={submit}>
        <div className="time-shortcuts">
          {shortcuts.map(({ time, label }) => (
            <button
              key={label}
              type="button"
              className="chip"
              aria-pressed={toLocalText(time) === text}
              onClick={() => choose(toLocalText(time))}
            >
              {label}
            </button>
          ))}
        </div>
        <Field type="datetime-local" label={t("later.time")} value={text} onChange={choose} />
        <Problem error={problem ? t(`later.problem.${problem}`) : error} />
        <button className="button primary" disabled={busy}>
          {verb}
        </button>
      </Form>
    </Sheet>
  );
}

// The common timings of a schedule, as cron expressions and in words.

import { locale, t } from "../../core/i18n";

export const REPEATS = ["daily", "weekdays", "weekly", "hourly", "cron"] as const;

export interface Preset {
  repeat: (typeof REPEATS)[number];
  /** `HH:MM`, or empty while it is being typed. */
  time: string;
  /** 0 is Sunday. */
  weekday: number;
  /** The expression, if `repeat` is `cron`. */
  cron: string;
}

/** Returns an empty string while the preset is incomplete. */
export function toCron({ repeat, time, weekday, cron }: Preset): string {
  if (repeat === "cron") return cron.trim();
  if (repeat === "hourly") return "0 * * * *";
  const [, hour, minute] = /^(\d\d):(\d\d)/.exec(time) ?? [];
  const days = { daily: "*", weekdays: "1-5", weekly: weekday }[repeat];
  return hour ? `${Number(minute)} ${Number(hour)} * * ${days}` : "";
}

/** 7 January 2024 was a Sunday. */
export const weekdayName = (weekday: number) =>
  new Date(Date.UTC(2024, 0, 7 + weekday)).toLocaleDateString(locale, { weekday: "long", timeZone: "UTC" });

/** Describes an expression that a preset gives. Any other is shown as it is. */
export function describeCron(cron: string): string {
  if (cron === "0 * * * *") return t("schedules.repeat.hourly");
  const [, minute, hour, days] = /^(\d+) (\d+) \* \* (\*|1-5|[0-7])$/.exec(cron) ?? [];
  if (!days) return cron;
  const clock = new Date(Date.UTC(2024, 0, 1, Number(hour), Number(minute)));
  const time = clock.toLocaleTimeString(locale, { timeStyle: "short", timeZone: "UTC" });
  if (days === "*") return t("schedules.daily", { time });
  return days === "1-5"
    ? t("schedules.weekdays", { time })
    : t("schedules.weekly", { day: weekdayName(Number(days)), time });
}

/** Formats a run's time on the clock of its schedule's zone. */
export function inZone(time: string, timeZone: string): string {
  const format = { weekday: "short", day: "numeric", month: "short", hour: "numeric", minute: "2-digit" } as const;
  try {
    return new Date(time).toLocaleString(locale, { ...format, timeZone });
  } catch {
    // The host may know a zone that is newer than this browser.
    return new Date(time).toLocaleString(locale, { ...format, timeZoneName: "short" });
  }
}

// Formats sizes, times and money for the user's locale.

import type { Cost } from "../protocol/types";
import { locale, t } from ".";

const MINUTE = 60_000;
const HOUR = 60 * MINUTE;
const DAY = 24 * HOUR;

const relative = (amount: number, unit: Intl.RelativeTimeFormatUnit) =>
  new Intl.RelativeTimeFormat(locale, { style: "narrow" }).format(amount, unit);

export const number = (value: number, options?: Intl.NumberFormatOptions) => value.toLocaleString(locale, options);

export function size(bytes: number): string {
  if (bytes < 1 << 10) return t("size.bytes", { amount: number(bytes) });
  if (bytes < 1 << 20) return t("size.kib", { amount: number(Math.round(bytes / (1 << 10))) });
  if (bytes < 1 << 30) return t("size.mib", { amount: number(bytes / (1 << 20), { maximumFractionDigits: 1 }) });
  return t("size.gib", { amount: number(bytes / (1 << 30), { maximumFractionDigits: 2 }) });
}

export function ago(time: string, now: number): string {
  const age = now - Date.parse(time);
  if (!(age >= MINUTE)) return t("time.now");
  if (age < HOUR) return relative(-Math.floor(age / MINUTE), "minute");
  if (age < DAY) return relative(-Math.floor(age / HOUR), "hour");
  if (age < 7 * DAY) return relative(-Math.floor(age / DAY), "day");
  return new Date(time).toLocaleDateString(locale, { day: "numeric", month: "short" });
}

export const timeOfDay = (time: string) => new Date(time).toLocaleTimeString(locale, { timeStyle: "short" });

export const dateAndTime = (time: string) =>
  new Date(time).toLocaleString(locale, { dateStyle: "medium", timeStyle: "short" });

/** An agent may name any currency, and Intl throws on one that is not three letters. */
export function money({ amount, currency }: Cost): string {
  return /^[a-z]{3}$/i.test(currency)
    ? number(amount, { style: "currency", currency })
    : `${number(amount)} ${currency}`;
}

const PRECISE = {
  hour: "2-digit",
  minute: "2-digit",
  second: "2-digit",
  fractionalSecondDigits: 3,
  hourCycle: "h23",
} as const;
let preciseFormat: Intl.DateTimeFormat | undefined;

/** The time of day, to the millisecond. The format is cached: it is slow to build, and every row uses it. */
export const preciseTime = (time: string) =>
  (preciseFormat ??= new Intl.DateTimeFormat(locale, PRECISE)).format(new Date(time));

export const preciseDateAndTime = (time: string) =>
  new Date(time).toLocaleString(locale, { year: "numeric", month: "short", day: "numeric", ...PRECISE });

export function duration(microseconds: number): string {
  const [scale, unit] = microseconds < 1e3 ? [1, "µs"] : microseconds < 1e6 ? [1e3, "ms"] : [1e6, "s"];
  const amount = microseconds / scale;
  return `${number(amount, { maximumFractionDigits: scale > 1 && amount < 10 ? 1 : 0 })}\u00a0${unit}`;
}

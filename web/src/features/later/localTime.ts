// Converts between instants and the text of a `datetime-local` input, in this device's time zone.

const MINUTE = 60_000;
/** The amounts, in minutes, by which a zone's clocks go back. */
const CLOCK_CHANGES = [30, 60, 120];

export type TimeProblem = "malformed" | "past" | "skipped" | "repeated";

export function toLocalText(time: number): string {
  const offset = new Date(time).getTimezoneOffset() * MINUTE;
  return new Date(time - offset).toISOString().slice(0, 16);
}

/** Returns the instant in RFC 3339, or why the text names no single instant after `now`. */
export function parseLocalText(text: string, now: number): { at: string } | { problem: TimeProblem } {
  const time = /^\d{4}-\d\d-\d\dT\d\d:\d\d$/.test(text) ? new Date(text).getTime() : NaN;
  if (Number.isNaN(time)) return { problem: "malformed" };
  // `Date` moves a skipped time forward, and takes the first of a repeated one.
  if (toLocalText(time) !== text) return { problem: "skipped" };
  if (CLOCK_CHANGES.some((minutes) => toLocalText(time + minutes * MINUTE) === text)) return { problem: "repeated" };
  return time > now ? { at: new Date(time).toISOString() } : { problem: "past" };
}

/** The next time at which the clock shows `hour` o'clock. */
export function nextHour(hour: number, now: number): number {
  const date = new Date(now);
  date.setHours(hour, 0, 0, 0);
  if (date.getTime() <= now) date.setDate(date.getDate() + 1);
  return date.getTime();
}

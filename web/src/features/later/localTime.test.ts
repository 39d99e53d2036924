// Tests the reading of local times, around the changes of the clocks in New York.

import { afterAll, beforeAll, expect, test, vi } from "vitest";
import { nextHour, parseLocalText, toLocalText } from "./localTime";

const NOW = Date.parse("2027-03-13T17:00:00Z");

beforeAll(() => void vi.stubEnv("TZ", "America/New_York"));
afterAll(() => void vi.unstubAllEnvs());

test.each([
  ["2027-03-14T07:30", { at: "2027-03-14T11:30:00.000Z" }],
  ["2027-11-07T02:00", { at: "2027-11-07T07:00:00.000Z" }],
  ["2027-03-13T12:00", { problem: "past" }],
  ["2027-03-14T02:30", { problem: "skipped" }],
  ["2027-11-07T01:30", { problem: "repeated" }],
  ["", { problem: "malformed" }],
])("%j reads as %j", (text, expected) => {
  expect(parseLocalText(text, NOW)).toEqual(expected);
});

test("the next morning is on the clock, however long the night is", () => {
  expect(toLocalText(nextHour(8, NOW))).toBe("2027-03-14T08:00");
});

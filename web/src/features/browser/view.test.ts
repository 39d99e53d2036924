// Tests coordinates and scrolling on a page that is scaled, zoomed or covered by a keyboard.

import { expect, test } from "vitest";
import { pageSizeOf, reveal, roomFor, scaleOf, scroll, constrainPan, toPage, zoom, type View } from "./view";

const PHONE = { width: 320, height: 600 };
const whole: View = { page: { width: 1280, height: 800 }, stage: PHONE, room: PHONE, zoom: 1, x: 0, y: 0 };

test("a point beside the page is outside, and maps to its edge", () => {
  expect(toPage(whole, { x: 160, y: 100 })).toEqual({ x: 640, y: 400, inside: true });
  expect(toPage(whole, { x: 320, y: 500 })).toEqual({ x: 1279, y: 799, inside: false });
});

test("a small page is centred, and not enlarged", () => {
  const view = constrainPan({ ...whole, page: { width: 200, height: 200 } });
  expect(toPage(view, { x: 70, y: 10 })).toEqual({ x: 10, y: 10, inside: true });
});

test("zooming keeps the point between the fingers, and has both limits", () => {
  const at = { x: 80, y: 50 };
  expect(toPage(zoom(whole, 4, at), at)).toEqual(toPage(whole, at));
  expect([0.1, 100].map((factor) => scaleOf(zoom(whole, factor, at)))).toEqual([0.25, 3]);
});

test("scrolling pans a zoomed page to its end, and leaves the rest in page pixels", () => {
  const { view, rest } = scroll(zoom(whole, 8, { x: 0, y: 0 }), { x: 50, y: 1200 });
  expect(view).toMatchObject({ x: -50, y: -1000 });
  expect(rest).toEqual({ x: 0, y: 100 });
});

test("an on-screen keyboard keeps the page's scale, and the last pressed point visible", () => {
  const stage = { width: 320, height: 200 };
  const view = reveal({ ...whole, page: PHONE, stage, room: roomFor(stage, PHONE, true) }, { x: 0, y: 450 });
  expect(toPage(view, { x: 10, y: 100 })).toEqual({ x: 10, y: 450, inside: true });
  expect(roomFor(stage, PHONE, false)).toBe(stage);
  const underATallerBar = { ...PHONE, height: PHONE.height - 11 };
  expect(roomFor(underATallerBar, PHONE, true)).toBe(underATallerBar);
});

test("a picture from before a resize is not stretched, and a scaled-down picture keeps the page's size", () => {
  expect(pageSizeOf(whole.page, PHONE)).toEqual(PHONE);
  expect(pageSizeOf(whole.page, { width: 641, height: 400 })).toEqual(whole.page);
});

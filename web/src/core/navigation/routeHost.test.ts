// Tests that a route keeps its host, and that only a hub's addresses name one.

import { afterEach, expect, test } from "vitest";
import { href, parseRoute } from "./route";
import { setOpenHost } from "./routeHost";

const DESK = "d".repeat(64);
const LOFT = "f".repeat(64);
const id = "01234567-89ab-cdef-0123-456789abcdef";

afterEach(() => setOpenHost());

test("on a hub, a link names the open host unless its route has another", () => {
  setOpenHost(DESK);
  expect(href({ page: "conversation", id })).toBe(`#/m/${DESK}/c/${id}`);
  expect(href({ page: "machines" })).toBe("#/machines");
  for (const rest of ["/", "/inbox", `/c/${id}/7/files`, "/timeline/all/3", "/new?folder=%2Fa+%26+b"]) {
    expect(href(parseRoute(`#/m/${LOFT}${rest}`))).toBe(`#/m/${LOFT}${rest}`);
  }
});

test("on a host's own address, no link names a host", () => {
  expect(href({ page: "conversation", id, host: LOFT })).toBe(`#/c/${id}`);
  expect(parseRoute("#/inbox")).toStrictEqual({ page: "inbox" });
});

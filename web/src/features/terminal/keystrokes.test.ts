// Tests which keystrokes are resent after a reconnect.

import { expect, test } from "vitest";
import { decode, encode } from "../../core/protocol/utf8";
import { Keystrokes, MAX_HELD } from "./keystrokes";

function typed(sent: string, unsent = "") {
  const keys = new Keystrokes();
  keys.add(encode(sent));
  keys.take();
  keys.add(encode(unsent));
  return keys;
}

test("only what the host did not get is sent again, in one piece with what came after", () => {
  const keys = typed("echo o", "ne");
  keys.confirm(2);
  expect(keys.attached(4)).toBe(false);
  expect(decode(keys.take())).toBe(" one");
});

test("a host that lost count gets nothing twice, nor the tail of a command", () => {
  const keys = typed("# ", "reboot\r");
  expect(keys.attached(null)).toBe(true);
  keys.add(encode("ls"));
  expect(decode(keys.take())).toBe("ls");
  keys.attached(1);
  expect(decode(keys.take())).toBe("s");
});

test("keys typed offline go to a host that lost count, if nothing before them is in doubt", () => {
  const keys = typed("ls\r", "pwd\r");
  keys.confirm(3);
  expect(keys.attached(null)).toBe(false);
  expect(decode(keys.take())).toBe("pwd\r");
});

test("a host that got none of the keys gets them all", () => {
  const keys = typed("ls\r");
  expect(keys.attached(0)).toBe(false);
  expect(decode(keys.take())).toBe("ls\r");
});

test("a paste that does not fit is refused whole", () => {
  const keys = typed("a");
  expect(keys.add(new Uint8Array(MAX_HELD))).toBe(false);
  expect(keys.take()).toHaveLength(0);
});

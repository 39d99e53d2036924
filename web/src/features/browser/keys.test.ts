// Tests key handling with the events that different systems' keyboards report.

import { expect, test } from "vitest";
import { Keys, type Stroke } from "./keys";

function stroke(key: string, code: string, ...held: string[]): Stroke {
  const has = (name: string) => held.includes(name);
  const modifiers = { altKey: has("Alt"), ctrlKey: has("Control"), metaKey: has("Meta"), shiftKey: has("Shift") };
  return { key, code, keyCode: 0, isComposing: false, getModifierState: has, ...modifiers };
}

const pc = () => new Keys(() => false, false);
const mac = () => new Keys(() => false, true);

test("AltGr on Windows and Option on a Mac type a character, and are no shortcut", () => {
  const typed = [{ key: "@", modifiers: ["alt_graph"] }];
  expect(pc().down(stroke("@", "KeyQ", "Control", "Alt", "AltGraph"))).toMatchObject(typed);
  expect(mac().down(stroke("@", "KeyL", "Alt"))).toMatchObject(typed);
  expect(pc().down(stroke("d", "KeyD", "Alt"))).toMatchObject([{ modifiers: ["alt"] }]);
});

test("a key under Cmd comes up at once", () => {
  expect(mac().down(stroke("a", "KeyA", "Meta"))).toMatchObject([{ type: "key_down" }, { type: "key_up" }]);
});

test("the letter after a dead key is left to the field, even a capital", () => {
  const keys = pc();
  expect(keys.down(stroke("Dead", "Quote"))).toEqual([]);
  keys.down(stroke("Shift", "ShiftLeft", "Shift"));
  expect(keys.down(stroke("E", "KeyE", "Shift"))).toEqual([]);
  expect(keys.down(stroke("E", "KeyE", "Shift"))).toHaveLength(1);
});

test("pasting is left to the field, on any layout", () => {
  expect(pc().down(stroke("м", "KeyV", "Control"))).toEqual([]);
  expect(pc().down(stroke("v", "Period", "Control"))).toEqual([]);
  expect(pc().down(stroke("Insert", "Insert", "Shift"))).toEqual([]);
  expect(pc().down(stroke("k", "KeyV", "Control"))).toHaveLength(1);
});

test("a key comes up under the name that it went down with, and only once", () => {
  const keys = pc();
  keys.down(stroke("A", "KeyA", "Shift"));
  keys.down(stroke("Tab", "Tab"));
  expect(keys.up(stroke("a", "KeyA"))).toMatchObject([{ key: "A" }]);
  expect(keys.releaseAll()).toEqual([{ type: "key_up", key: "Tab", code: "Tab" }]);
  expect(keys.up(stroke("Tab", "Tab"))).toEqual([]);
});

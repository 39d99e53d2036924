// Tests that a row shows the start of a reply as plain text.

import { expect, test } from "vitest";
import type { Summary } from "../../core/protocol/types";
import { previewOf } from "./preview";

test.each([
  ["## Summary\n\nThe test **passes** *now*.", "Summary: The test passes now."],
  ["- [x] See [the file](src/a.rs)\n- `a ** b` and 2 * 3 * 4", "See the file a ** b and 2 * 3 * 4"],
  ["Run:\n```sh\nmake_all\n```\n> Done in [a long lin](https://exa…", "Run: make_all Done in a long lin"],
  ["Try 2~4 times <b>", "Try 2~4 times <b>"],
])("%j reads %j", (text, shown) => {
  expect(previewOf({ preview: { kind: "reply", text } } as Summary)).toBe(shown);
});

// Tests that the tree nests children under their parents and lists flagged actors first.

import { renderToStaticMarkup } from "react-dom/server";
import { expect, test } from "vitest";
import type { ActorInfo } from "../../core/protocol/types";
import { ActorTree } from "./ActorTree";

const actor = (caption: string, more: Partial<ActorInfo> = {}) =>
  ({ actor: `conversation/${caption}`, kind: "conversation", caption, handled: 0, depth: 0, ...more }) as ActorInfo;

/** Renders the tree as text, with each list in brackets. */
const outline = (actors: ActorInfo[]) =>
  renderToStaticMarkup(<ActorTree actors={actors} open="" />)
    .replace(/<(\/?)ul.*?>/g, (_, closing) => (closing ? "]" : "["))
    .replace(/(<.*?>|0 handled)+/g, " ")
    .replace(/\s+/g, " ")
    .trim();

test("a child is nested under its parent, or at the top level once the parent is evicted", () => {
  const child = actor("child", { parent: "conversation/parent" });
  const orphan = actor("orphan", { parent: "gone" });
  expect(outline([child, actor("parent"), orphan])).toBe("Conversations 2 [ parent [ child ] orphan ]");
});

test("a stuck and saturated actor is also listed first, with its depth", () => {
  const troubled = actor("slow", { stuck: true, saturated: true, depth: 800 });
  expect(outline([actor("well"), troubled])).toBe(
    "Flagged [ slow Stuck Saturated 800 ] Conversations 2 [ well slow Stuck Saturated 800 ]",
  );
});

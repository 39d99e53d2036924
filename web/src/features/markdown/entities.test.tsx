// Tests that HTML entities in Markdown are decoded once, and never become markup.

import { renderToStaticMarkup } from "react-dom/server";
import { expect, test } from "vitest";
import { Markdown } from "./Markdown";

test.each([
  ["&copy; &mdash; &#65; &#x42;", "© — A B"],
  ["&#0; &#xd800; &#1114112; &#x1F600;", "\ufffd \ufffd \ufffd 😀"],
  ["&lt;b&gt;", "<b>"],
  ["&amp;lt; &#38;lt;", "&lt; &lt;"],
  ["?a=1&copy=2 &unknown; &constructor;", "?a=1&copy=2 &unknown; &constructor;"],
])("%j is shown as the text %j", (source, text) => {
  expect(renderToStaticMarkup(<Markdown text={source} />)).toContain(renderToStaticMarkup(<p>{text}</p>));
});

// Converts TeX to MathML, in a worker.

import temml from "temml";
import type { Job } from "../background/messages";

/** Macros can expand a short formula into more than a page can lay out. */
const MAX_MATHML = 100_000;

export function prepare({ options, text }: Job<{ display: boolean }>) {
  return () => {
    const mathml = temml.renderToString(text, {
      displayMode: options.display,
      throwOnError: true,
      trust: false,
      xml: true,
      // The largest rule or space, in em and in points.
      maxSize: [20, 200],
    });
    return mathml.length > MAX_MATHML ? null : mathml;
  };
}

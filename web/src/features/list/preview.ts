// The line under a conversation's title: what its agent is doing, or how its answer begins.

import { t } from "../../core/i18n";
import { explainNotice } from "../../core/i18n/explain";
import type { Summary } from "../../core/protocol/types";

/** The start of a reply may end anywhere, so its marks are dropped one by one rather than parsed. */
function withoutMarkdown(text: string): string {
  return text
    .replace(/^\s*(```|~~~).*$|^[\s|:-]+$/gm, "")
    .replace(/^ {0,3}#{1,6} +(.*?)[:.]?[ #]*\n(?=\s*\S)/gm, "$1: ")
    .replace(/^\s*(#{1,6} |> ?|[-*+] (\[[ xX]\] )?)/gm, "")
    .replace(/!?\[([^[\]]*)\]\([^)]*(\)|$)/g, "$1")
    .split("`")
    .map((part, index) => (index % 2 ? part : part.replace(/\*\*|~~/g, "").replace(/(^|\s)\*(\S[^*]*)\*/g, "$1$2")))
    .join("")
    .replace(/\s+/g, " ")
    .trim();
}

export function previewOf({ preview, state }: Summary): string | undefined {
  switch (preview?.kind) {
    case "working":
      return t("preview.working");
    case "reply":
      return withoutMarkdown(preview.text);
    case "failure":
      return explainNotice(state === "rate_limited" ? state : "failed", preview.text);
    default:
      return preview?.text;
  }
}

// Renders a reply or a thought as Markdown, with a button to load the rest if it is truncated.

import { LazyMarkdown } from "../markdown/LazyMarkdown";
import { missing, type Entry } from "../../core/sync/entry";
import { useTranscriptScope } from "./context";
import { LoadRest } from "./LoadRest";
import { fetchWhole } from "./fullText";

export function Prose({ entry }: { entry: Entry }) {
  const { transcript } = useTranscriptScope();
  const cut = missing(entry, "text") > 0 ? { whole: transcript && (() => fetchWhole(transcript, entry)) } : undefined;
  return (
    <>
      <LazyMarkdown key={entry.base} text={entry.record.text} cut={cut} />
      <LoadRest entry={entry} part="text" />
    </>
  );
}

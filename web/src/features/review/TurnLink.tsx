// A link from the Changes panel to a turn's prompt in the transcript.

import { ChevronRight } from "lucide-react";
import { href, type Route } from "../../core/navigation/route";
import type { TurnInfo } from "../../core/protocol/types";
import { useRoute } from "../../ui/useRoute";
import { useWider } from "../../ui/useWider";

/** From this width, the tool panel is beside the conversation rather than over it. See `tools.css`. */
const BESIDE_WIDTH = 1200;

/** The open conversation's route, without the tool panel if that would cover the transcript. */
export function useTranscriptRoute(): Extract<Route, { page: "conversation" }> | undefined {
  const route = useRoute();
  const isBeside = useWider(BESIDE_WIDTH);
  return route.page === "conversation" ? { ...route, tool: isBeside ? route.tool : undefined } : undefined;
}

export function TurnLink({ turn, label }: { turn: TurnInfo; label: string }) {
  const route = useTranscriptRoute();
  return (
    <a className="turn-link" href={route && href({ ...route, order: turn.first, query: undefined })}>
      <span className="clip">
        <b>{label}</b> {turn.prompt}
      </span>
      <ChevronRight />
    </a>
  );
}

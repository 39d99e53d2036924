// The line that ends a turn: how long it took, what it cost, and what can be done with it.

import { Timer } from "lucide-react";
import { t } from "../../core/i18n";
import { dateAndTime } from "../../core/i18n/format";
import { FailureLink } from "../host/WorkbenchLinks";
import { figuresOf } from "./figures";
import { TurnActions, type TurnProps } from "./TurnActions";

export function TurnEnd(props: TurnProps) {
  const { ending } = props;
  const figures = figuresOf(ending);
  return (
    <div className="record turn-end" data-turn={ending.turn}>
      <p className="turn-figures soft" title={dateAndTime(ending.time)}>
        {figures && <Timer role="img" aria-label={t("transcript.took")} />}
        {figures}
      </p>
      {/* The latest failure has its link above the message box. */}
      {ending.outcome === "failed" && !props.latest && (
        <FailureLink conversation={props.conversation} at={ending.revision} />
      )}
      <TurnActions {...props} />
    </div>
  );
}

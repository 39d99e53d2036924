// The controls on the line that ends a turn.

import { ForkTurn } from "../fork/ForkButtons";
import { TurnChanges } from "../review/TurnChanges";
import type { ConversationId, TurnEnding } from "../../core/protocol/types";
import type { Prompt } from "./layout";

export interface TurnProps {
  conversation: ConversationId;
  ending: TurnEnding;
  /** The turn's last user record. Missing if it is not loaded, or was deleted. */
  prompt?: Prompt;
  /** No prompt follows this turn. */
  latest: boolean;
}

export function TurnActions(props: TurnProps) {
  return (
    <>
      <TurnChanges {...props} />
      <ForkTurn conversation={props.conversation} order={props.ending.turn} />
    </>
  );
}

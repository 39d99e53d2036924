// Names the turn that wrote or removed the chosen line, as a link to its prompt.

import type { Line } from "../changes/patch";
import type { Picked } from "../changes/quotation";
import { useCan, useQuery } from "../host/hooks";
import { t } from "../../core/i18n";
import { explain } from "../../core/i18n/explain";
import type { ChangedFile, ConversationId, TurnRange } from "../../core/protocol/types";
import { useFresh } from "./answers";
import { soughtLine } from "./origin";
import { TurnLink } from "./TurnLink";

interface Props {
  conversation: ConversationId;
  turns: TurnRange;
  file: Pick<ChangedFile, "path" | "from">;
  lines: Line[];
  picked: Picked;
}

export function LineOrigin({ conversation, turns, file, lines, picked }: Props) {
  const line = soughtLine(lines, picked);
  const path = (line?.removed ? file.from : null) ?? file.path;
  const params = useCan("turn.origin", "read") && line ? { conversation, turns, path, line } : null;
  const { value, error } = useFresh(useQuery("turn.origin", params), JSON.stringify(params));
  if (!params) return <p className="clip">{t("diff.extendTip")}</p>;
  if (error) return <p className="clip">{explain(error)}</p>;
  if (value === undefined) return <p className="clip">{t("origin.looking")}</p>;
  if (value === null) return <p className="clip">{t("origin.unknown")}</p>;
  return <TurnLink turn={value} label={t(line?.removed ? "origin.removed" : "origin.added", { turn: value.number })} />;
}

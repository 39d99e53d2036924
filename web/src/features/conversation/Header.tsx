// The conversation's header: its title, state and cost.

import { ChartPie, Ellipsis } from "lucide-react";
import { useState, type ReactNode } from "react";
import { useNames } from "../host/hooks";
import { t } from "../../core/i18n";
import { money, number } from "../../core/i18n/format";
import { titleOf } from "../list/status";
import type { Summary, Usage } from "../../core/protocol/types";
import { IconButton } from "../../ui/IconButton";
import { Back } from "../../ui/Page";
import { useWider } from "../../ui/useWider";
import { Menu } from "./Menu";

interface Props {
  summary?: Summary;
  usage?: Usage | null;
  opener: ReactNode;
  onDelegate: () => void;
  onDeleted: () => void;
}

export function Header({ summary, usage, opener, ...actions }: Props) {
  const { agent, workspace } = useNames(summary);
  const [menu, setMenu] = useState(false);
  return (
    <header className="bar">
      <Back />
      <div className="grow">
        <h1 className="clip">{summary ? titleOf(summary) : t("app.loading")}</h1>
        {summary && (
          <p className="facts soft clip">
            <b role="status" data-signal={summary.state}>
              {t(`state.${summary.state}`)}
            </b>
            {[workspace, agent, summary.archived && t("chat.archived")].map((fact) => fact && ` · ${fact}`)}
          </p>
        )}
      </div>
      {usage && <UsageMeter usage={usage} />}
      {opener}
      {summary && <IconButton icon={Ellipsis} label={t("chat.actions")} onClick={() => setMenu(true)} />}
      {summary && menu && <Menu summary={summary} {...actions} onClose={() => setMenu(false)} />}
    </header>
  );
}

function UsageMeter({ usage: { used, size, cost } }: { usage: Usage }) {
  const percent = number(used / size, { style: "percent" });
  // A phone shows only the percentage, to leave room for the title.
  const wide = useWider(520);
  return (
    <p className="gauge" title={t("chat.tokens", { used: number(used), size: number(size) })}>
      {cost && <span>{money(cost)}</span>}
      {size > 0 && (
        <span>
          {wide ? (
            t("chat.context", { percent })
          ) : (
            <>
              <ChartPie role="img" aria-label={t("chat.context", { percent })} /> {percent}
            </>
          )}
        </span>
      )}
    </p>
  );
}

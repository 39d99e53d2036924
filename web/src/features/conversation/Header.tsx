// The conversation's header: its title, state and usage.

import { Ellipsis } from "lucide-react";
import { useState, type ReactNode } from "react";
import { useMachineName } from "../host/allHosts";
import { useNames } from "../host/hooks";
import { t } from "../../core/i18n";
import { titleOf } from "../list/status";
import type { ChatState, Summary } from "../../core/protocol/types";
import { IconButton } from "../../ui/IconButton";
import { Back } from "../../ui/Page";
import { UsageMeter } from "../usage/UsageMeter";
import { Menu } from "./Menu";

interface Props {
  summary?: Summary;
  chat?: ChatState;
  opener: ReactNode;
  onDelegate: () => void;
  onDeleted: () => void;
}

export function Header({ summary, chat, opener, ...actions }: Props) {
  const { agent, workspace } = useNames(summary);
  const machine = useMachineName();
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
            {[agent, machine, workspace, summary.archived && t("chat.archived")].map((fact) => fact && ` · ${fact}`)}
          </p>
        )}
      </div>
      {chat && <UsageMeter usage={chat.usage} allowances={chat.allowances} />}
      {opener}
      {summary && <IconButton icon={Ellipsis} label={t("chat.actions")} onClick={() => setMenu(true)} />}
      {summary && menu && <Menu summary={summary} {...actions} onClose={() => setMenu(false)} />}
    </header>
  );
}

// The agents that the host lacks, each with the command that installs it.

import { useHost, useOnline } from "../app/host";
import { t } from "../i18n";
import type { Agent } from "../protocol/types";
import { Command } from "../ui/Copy";
import { useAction } from "../ui/useAction";

export function MissingAgents({ agents, open }: { agents: Agent[]; open: boolean }) {
  const { overview } = useHost();
  const [online, { run, busy }] = [useOnline(), useAction()];
  if (!agents.length) return null;
  return (
    <details className="missing" open={open}>
      <summary>
        {t("start.missing")} <span className="soft">{agents.map(({ title }) => title).join(", ")}</span>
      </summary>
      <ul className="stack">
        {agents.map(({ name, title, install }) => (
          <li className="field" key={name}>
            <span className="label">{title}</span>
            {install ? <Command text={install} /> : <span className="soft">{t("start.notFound")}</span>}
          </li>
        ))}
      </ul>
      <button className="button small" disabled={!online || busy} onClick={() => run(() => overview.findAgents())}>
        {t("start.lookAgain")}
      </button>
    </details>
  );
}

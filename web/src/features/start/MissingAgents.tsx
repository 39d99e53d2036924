// Lists the agents that are not installed on a machine, each with its install command.

import { useOnline } from "../host/hooks";
import { t } from "../../core/i18n";
import type { Agent } from "../../core/protocol/types";
import { Command } from "../../ui/Copy";
import { useAction } from "../../ui/useAction";

interface Props {
  agents: Agent[];
  open: boolean;
  /** The SSH machine's name. It is missing for the host itself. */
  machine?: string | null;
  lookAgain: () => Promise<void>;
}

export function MissingAgents({ agents, open, machine, lookAgain }: Props) {
  const notFound = machine ? t("start.notFoundOn", { machine }) : t("start.notFound");
  const online = useOnline();
  const { run, busy } = useAction();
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
            {install ? <Command text={install} /> : <span className="soft">{notFound}</span>}
          </li>
        ))}
      </ul>
      <button className="button small" disabled={!online || busy} onClick={() => run(lookAgain)}>
        {t("start.lookAgain")}
      </button>
    </details>
  );
}

// The ports that a workspace's terminals and agents listen on. A tap opens one in the Browser tool.

import { Globe } from "lucide-react";
import { useOpenInBrowser } from "../browser/useOpenInBrowser";
import { useCan } from "../host/hooks";
import { usePolledQuery } from "../host/usePolledQuery";
import { t } from "../../core/i18n";
import type { ConversationId, WorkspaceId } from "../../core/protocol/types";
import { useVisible } from "../../ui/useVisible";

/** How often the host looks for ports while the panel is in view. */
const POLL_SECONDS = 3;

interface Props {
  workspace: WorkspaceId;
  conversation?: ConversationId;
}

export function Ports({ workspace, conversation }: Props) {
  const allowed = useCan("port.list", "browser");
  const visible = useVisible();
  const open = useOpenInBrowser(workspace, conversation);
  const { value } = usePolledQuery("port.list", allowed ? { workspace } : null, visible ? POLL_SECONDS : undefined);
  if (!open || !value?.length) return null;
  return (
    <ul className="ports" aria-label={t("tools.ports")}>
      {value.map(({ port, program }) => (
        <li key={port}>
          <button
            aria-label={t("tools.openPort", { port: String(port), program })}
            onClick={() => open(`http://localhost:${port}/`)}
          >
            <Globe />
            <b>{port}</b>
            <span className="soft">{program}</span>
          </button>
        </li>
      ))}
    </ul>
  );
}

// Imports a session that was started in an agent's own command line.

import { useChange, useQuery } from "../host/hooks";
import { replaceRoute } from "../../core/navigation/route";
import { t } from "../../core/i18n";
import { dateAndTime } from "../../core/i18n/format";
import type { ChatSessions } from "../../core/protocol/types";
import { Problem } from "../../ui/Page";
import { Sheet } from "../../ui/Sheet";
import { toast } from "../../ui/Toasts";
import { useAction } from "../../ui/useAction";
import { useIsMounted } from "../../ui/useIsMounted";

export function Import({ workspace, agent, onClose }: ChatSessions & { onClose: () => void }) {
  const sessions = useQuery("chat.sessions", { workspace, agent });
  const change = useChange();
  const { run, busy, error } = useAction();
  const isOpen = useIsMounted();

  async function adopt(session: string) {
    const { id, added } = await change("chat.import", { workspace, agent, session });
    toast(t("import.added", { count: added }));
    if (isOpen.current) replaceRoute({ page: "conversation", id });
  }

  return (
    <Sheet title={t("import.title")} onClose={onClose}>
      <p className="soft">{t("import.hint")}</p>
      <Problem error={error ?? sessions.error} />
      {(busy || (!sessions.value && !sessions.error)) && <p role="status">{t("app.loading")}</p>}
      {sessions.value?.length === 0 && <p>{t("import.none")}</p>}
      <ul className="card choices">
        {sessions.value?.map(({ session, title, updated, conversation }) => (
          <li className="line" key={session}>
            <span className="grow">
              <strong>{title || session}</strong>
              {updated && <span className="soft">{dateAndTime(updated)}</span>}
            </span>
            <button className="button small" disabled={busy} onClick={() => run(() => adopt(session))}>
              {t(conversation ? "import.again" : "import.go")}
            </button>
          </li>
        ))}
      </ul>
    </Sheet>
  );
}

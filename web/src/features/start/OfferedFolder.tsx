// Offers the folder in which `daymark open` was run. Any link can name a folder, so adding it takes a tap.

import { useEffect, useEffectEvent } from "react";
import { useCan, useChange, useOnline, useOverview } from "../host/hooks";
import { t } from "../../core/i18n";
import { replaceRoute } from "../../core/navigation/route";
import type { WorkspaceId } from "../../core/protocol/types";
import { Problem } from "../../ui/Page";
import { useAction } from "../../ui/useAction";
import { useIsMounted } from "../../ui/useIsMounted";

export function OfferedFolder({ path, onChoose }: { path: string; onChoose: (workspace: WorkspaceId) => void }) {
  const known = useOverview().workspaces?.find((it) => it.path === path && !it.connection)?.id;
  const canAdd = useCan("workspace.add", "admin");
  const online = useOnline();
  const change = useChange();
  const { run, busy, error } = useAction();
  const isOpen = useIsMounted();
  function finish(workspace?: WorkspaceId) {
    if (workspace) onChoose(workspace);
    if (isOpen.current) replaceRoute({ page: "new" });
  }
  const skipQuestion = useEffectEvent(finish);
  useEffect(() => {
    if (known || !canAdd) skipQuestion(known);
  }, [known, canAdd]);
  if (known || !canAdd) return null;

  const add = async () => finish((await change("workspace.add", { path })).id);
  return (
    <section className="card offered-folder stack" aria-label={t("start.offer")}>
      <h2>{t("start.offer")}</h2>
      <code>{path}</code>
      <p className="soft">{t("start.offerHint")}</p>
      <Problem error={error} />
      <div className="actions fill">
        <button className="button" onClick={() => finish()}>
          {t("start.offerNo")}
        </button>
        <button className="button primary" data-guarded disabled={!online || busy} onClick={() => run(add)}>
          {t("start.offerYes")}
        </button>
      </div>
    </section>
  );
}

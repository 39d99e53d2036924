// The conversation's menu: delegation, rename, archive, export and delete.

import { Archive, ArchiveRestore, Download, Network, Pencil, Trash2 } from "lucide-react";
import { useState } from "react";
import { useCan, useChange, useConnection, useHost } from "../host/hooks";
import { parseRoute, replaceRoute } from "../../core/navigation/route";
import { t } from "../../core/i18n";
import { titleOf } from "../list/status";
import { MAX_TITLE } from "../../core/protocol/limits";
import type { Summary } from "../../core/protocol/types";
import { Form } from "../../ui/Form";
import { MenuItem } from "../../ui/MenuItem";
import { Problem } from "../../ui/Page";
import { Confirm, Sheet } from "../../ui/Sheet";
import { useAction } from "../../ui/useAction";
import { WorkbenchLinks } from "../host/WorkbenchLinks";
import { startExport } from "./export";

interface Props {
  summary: Summary;
  onClose: () => void;
}

export function Menu({
  summary,
  onClose,
  onDelegate,
  onDeleted,
}: Props & { onDelegate: () => void; onDeleted: () => void }) {
  const { id: conversation, archived } = summary;
  const [step, setStep] = useState<"rename" | "delete">();
  const { connection } = useHost();
  const { link } = useConnection();
  const change = useChange();
  const { run, busy, error } = useAction();
  const canWrite = useCan("chat.rename", "agent");
  const canDelegate = useCan("chat.delegate", "agent") && !summary.parent;
  const finish = (work: () => Promise<unknown>) => run(() => work().then(onClose));
  function exportAndClose() {
    startExport(connection, summary);
    onClose();
  }
  function delegate() {
    onClose();
    onDelegate();
  }

  if (step === "rename") return <Rename summary={summary} onClose={onClose} />;
  if (step === "delete") {
    const remove = async () => {
      await change("chat.delete", { conversation });
      onDeleted();
      const route = parseRoute(location.hash);
      if (route.page === "conversation" && route.id === conversation) replaceRoute({ page: "home" });
    };
    return (
      <Confirm title={t("chat.deleteTitle")} verb={t("action.delete")} act={remove} onClose={onClose}>
        {t("chat.deleteHint")}
      </Confirm>
    );
  }
  return (
    <Sheet title={titleOf(summary)} onClose={onClose}>
      {/* Delegation stays enabled offline, because a revocation is retried until the host answers. */}
      {canDelegate && (
        <div className="card">
          <MenuItem icon={Network} label={t("delegation.title")} onClick={delegate} />
        </div>
      )}
      <fieldset className="card" disabled={!link || busy}>
        {canWrite && (
          <>
            <MenuItem icon={Pencil} label={t("chat.rename")} onClick={() => setStep("rename")} />
            <MenuItem
              icon={archived ? ArchiveRestore : Archive}
              label={t(archived ? "chat.unarchive" : "chat.archive")}
              onClick={() => finish(() => change("chat.archive", { conversation, archived: !archived }))}
            />
          </>
        )}
        <MenuItem icon={Download} label={t("chat.export")} onClick={exportAndClose} />
        {canWrite && <MenuItem icon={Trash2} label={t("action.delete")} danger onClick={() => setStep("delete")} />}
      </fieldset>
      <Problem error={error} />
      <WorkbenchLinks stream={`conversation/${conversation}`} />
    </Sheet>
  );
}

function Rename({ summary, onClose }: Props) {
  const [title, setTitle] = useState(summary.title);
  const change = useChange();
  const { run, busy, error } = useAction();
  return (
    <Sheet title={t("chat.rename")} onClose={onClose}>
      <Form submit={() => run(() => change("chat.rename", { conversation: summary.id, title }).then(onClose))}>
        <input
          className="input"
          type="text"
          aria-label={t("chat.name")}
          required
          maxLength={MAX_TITLE}
          value={title}
          onChange={(event) => setTitle(event.target.value)}
        />
        <Problem error={error} />
        <button className="button primary" disabled={busy}>
          {t("action.save")}
        </button>
      </Form>
    </Sheet>
  );
}

// Browses the folders of the host, or of a machine that it reaches over SSH, to choose one as a workspace.

import { CornerLeftUp, Folder } from "lucide-react";
import { useState } from "react";
import { useChange, useQuery } from "../host/hooks";
import { nameOf } from "../files/path";
import { t } from "../../core/i18n";
import type { HostFolder } from "../../core/protocol/types";
import { IconButton } from "../../ui/IconButton";
import { visibleControls } from "../../ui/visibleControls";
import { Problem } from "../../ui/Page";
import { Sheet } from "../../ui/Sheet";
import { useAction } from "../../ui/useAction";
import "./settings.css";

export function HostFolders({ connection, onClose }: { connection?: string; onClose: () => void }) {
  const [path, setPath] = useState<string | null>(null);
  const [filter, setFilter] = useState("");
  const change = useChange();
  const { run, busy, error } = useAction();
  const answer = useQuery("host.browse", { path, connection });
  // If a folder cannot be read, the previous one stays visible along with the error.
  const [here, setHere] = useState<HostFolder>();
  if (answer.value && answer.value !== here) {
    setHere(answer.value);
    setFilter("");
  }

  const found = here?.folders.filter((name) => name.toLowerCase().includes(filter.toLowerCase())) ?? [];
  const hiddenLast = found.toSorted((a, b) => Number(a.startsWith(".")) - Number(b.startsWith(".")));
  return (
    <Sheet title={connection ? t("browse.titleOn", { machine: connection }) : t("browse.title")} onClose={onClose}>
      {!here && !answer.error && <p role="status">{t("app.loading")}</p>}
      {here && (
        <>
          <div className="current-folder">
            <IconButton
              icon={CornerLeftUp}
              label={t("browse.up")}
              disabled={here.parent === null}
              onClick={() => setPath(here.parent)}
            />
            <code role="status">{visibleControls(here.path)}</code>
          </div>
          <input
            className="input"
            type="search"
            aria-label={t("browse.filter")}
            placeholder={t("browse.filter")}
            autoCapitalize="none"
            value={filter}
            onChange={(event) => setFilter(event.target.value)}
          />
          <div key={here.path} className="card host-folders" role="group" aria-label={t("browse.folders")}>
            {hiddenLast.map((name) => (
              <button
                key={name}
                className="menu-item"
                onClick={() => setPath(`${here.path.replace(/\/$/, "")}/${name}`)}
              >
                <Folder />
                <span className="clip">{visibleControls(name)}</span>
              </button>
            ))}
            {!found.length && <p className="line soft">{t("browse.none")}</p>}
            {here.more && <p className="line soft">{t("browse.more")}</p>}
          </div>
        </>
      )}
      <Problem error={answer.error ?? error} />
      {here && (
        <button
          className="button primary"
          disabled={busy}
          onClick={() => run(() => change("workspace.add", { path: here.path, connection }).then(onClose))}
        >
          {t("browse.add", { name: visibleControls(nameOf(here.path) || here.path) })}
        </button>
      )}
    </Sheet>
  );
}

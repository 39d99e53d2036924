// Adds a workspace by its path, or by browsing to it.

import { FolderSearch } from "lucide-react";
import { useState } from "react";
import { useCan, useChange, useOnline } from "../host/hooks";
import { t } from "../../core/i18n";
import { Form } from "../../ui/Form";
import { Problem } from "../../ui/Page";
import { useAction } from "../../ui/useAction";
import { HostFolders } from "./HostFolders";
import { MachineChoice } from "./MachineChoice";

export function AddWorkspace() {
  const [path, setPath] = useState("");
  const [connection, setConnection] = useState<string>();
  const online = useOnline();
  const change = useChange();
  const { run, busy, error } = useAction();
  const [browsing, setBrowsing] = useState(false);
  const canBrowse = useCan("host.browse", "admin");
  return (
    <>
      <Form
        submit={() => run(() => change("workspace.add", { path: path.trim(), connection }).then(() => setPath("")))}
      >
        <MachineChoice chosen={connection} onChoose={setConnection} />
        <label className="field">
          <span className="label">
            {connection ? t("workspaces.pathOn", { machine: connection }) : t("workspaces.path")}
          </span>
          <input
            className="input"
            placeholder={t("workspaces.example")}
            autoCapitalize="none"
            spellCheck={false}
            required
            value={path}
            onChange={(event) => setPath(event.target.value)}
          />
        </label>
        <Problem error={error} />
        <div className="actions fill">
          {canBrowse && (
            <button type="button" className="button" disabled={!online} onClick={() => setBrowsing(true)}>
              <FolderSearch />
              {t("browse.open")}
            </button>
          )}
          <button className="button" disabled={!online || busy}>
            {t("workspaces.add")}
          </button>
        </div>
      </Form>
      {browsing && <HostFolders connection={connection} onClose={() => setBrowsing(false)} />}
    </>
  );
}

// The folders that agents may work in.

import { Folder, Trash2 } from "lucide-react";
import { useState } from "react";
import { useCan, useChange, useOnline, useOverview } from "../app/host";
import { t } from "../i18n";
import type { Workspace } from "../protocol/types";
import { Form } from "../ui/Form";
import { IconButton } from "../ui/IconButton";
import { Problem } from "../ui/Page";
import { Confirm } from "../ui/Sheet";
import { useAction } from "../ui/useAction";

export function Workspaces() {
  const { workspaces = [] } = useOverview();
  const [administers, change] = [useCan("workspace.add", "admin"), useChange()];
  const [doomed, setDoomed] = useState<Workspace>();
  return (
    <section className="stack">
      <div>
        <h2 className="heading">{t("workspaces.title")}</h2>
        <ul className="card">
          {!workspaces.length && <li className="line soft">{t("workspaces.none")}</li>}
          {workspaces.map((workspace) => (
            <li className="line" key={workspace.id}>
              <Folder />
              <span className="grow">
                <strong>{workspace.name}</strong>
                <span className="soft">{workspace.path}</span>
              </span>
              {administers && (
                <IconButton
                  icon={Trash2}
                  label={t("workspaces.removeNamed", { name: workspace.name })}
                  onClick={() => setDoomed(workspace)}
                />
              )}
            </li>
          ))}
        </ul>
      </div>
      {administers && <AddWorkspace />}
      {doomed && (
        <Confirm
          title={t("workspaces.removeTitle", { name: doomed.name })}
          verb={t("workspaces.remove")}
          act={() => change("workspace.remove", { workspace: doomed.id })}
          onClose={() => setDoomed(undefined)}
        >
          {t("workspaces.removeHint")}
        </Confirm>
      )}
    </section>
  );
}

export function AddWorkspace() {
  const [path, setPath] = useState("");
  const [online, change, { run, busy, error }] = [useOnline(), useChange(), useAction()];
  return (
    <Form submit={() => run(() => change("workspace.add", { path: path.trim() }).then(() => setPath("")))}>
      <label className="field">
        <span className="label">{t("workspaces.path")}</span>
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
      <button className="button" disabled={!online || busy}>
        {t("workspaces.add")}
      </button>
    </Form>
  );
}

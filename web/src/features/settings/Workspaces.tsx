// Lists the workspaces, the folders that agents may work in, and lets an admin add or remove them.

import { Folder, GitBranch, Trash2 } from "lucide-react";
import { useState } from "react";
import { useCan, useChange, useOverview, workspaceName } from "../host/hooks";
import { RemoveWorktree } from "../changes/RemoveWorktree";
import { t } from "../../core/i18n";
import type { Workspace } from "../../core/protocol/types";
import { IconButton } from "../../ui/IconButton";
import { Confirm } from "../../ui/Sheet";
import { AddWorkspace } from "./AddWorkspace";

/**
 * Describes a workspace by its path. A worktree's path is internal to the host, so its origin is shown
 * instead.
 */
export function describeLocation({ path, worktree }: Workspace, all: Workspace[]): string {
  const parent = all.find(({ id }) => id === worktree?.parent)?.name;
  return worktree && parent ? t("worktree.of", { parent, base: worktree.base }) : path;
}

export function Workspaces() {
  const { workspaces = [] } = useOverview();
  const isAdmin = useCan("workspace.add", "admin");
  const change = useChange();
  const [toRemove, setToRemove] = useState<Workspace>();
  return (
    <section className="stack">
      <div>
        <h2 className="heading">{t("workspaces.title")}</h2>
        <ul className="card">
          {!workspaces.length && <li className="line soft">{t("workspaces.none")}</li>}
          {workspaces.map((workspace) => (
            <li className="line" key={workspace.id}>
              {workspace.worktree ? <GitBranch /> : <Folder />}
              <span className="grow">
                <strong>{workspaceName(workspace)}</strong>
                <span className="soft">{describeLocation(workspace, workspaces)}</span>
              </span>
              {isAdmin && (
                <IconButton
                  icon={Trash2}
                  label={t("workspaces.removeNamed", { name: workspaceName(workspace) })}
                  onClick={() => setToRemove(workspace)}
                />
              )}
            </li>
          ))}
        </ul>
      </div>
      {isAdmin && <AddWorkspace />}
      {toRemove?.worktree && (
        <RemoveWorktree workspace={toRemove.id} worktree={toRemove.worktree} onClose={() => setToRemove(undefined)} />
      )}
      {toRemove && !toRemove.worktree && (
        <Confirm
          title={t("workspaces.removeTitle", { name: workspaceName(toRemove) })}
          verb={t("workspaces.remove")}
          act={() => change("workspace.remove", { workspace: toRemove.id })}
          onClose={() => setToRemove(undefined)}
        >
          {toRemove.connection
            ? t("workspaces.removeHintOn", { machine: toRemove.connection })
            : t("workspaces.removeHint")}
        </Confirm>
      )}
    </section>
  );
}

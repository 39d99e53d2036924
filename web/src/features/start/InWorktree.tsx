// The option to start a conversation in a new worktree, and the field for its branch name.

import { useQuery } from "../host/hooks";
import { t } from "../../core/i18n";
import type { WorkspaceId } from "../../core/protocol/types";
import { Option } from "../../ui/Option";

interface Props {
  workspace: WorkspaceId;
  /** `undefined` while no worktree is wanted. */
  branch?: string;
  disabled: boolean;
  onChange: (branch?: string) => void;
}

/** Shows nothing unless the workspace has a commit on a branch to begin from. */
export function InWorktree({ workspace, branch, disabled, onChange }: Props) {
  const status = useQuery("git.status", { workspace }).value;
  if (!status?.head || !status.branch) return null;
  return (
    <fieldset className="card" disabled={disabled}>
      <Option
        type="checkbox"
        label={t("worktree.begin")}
        hint={t("worktree.beginHint", { base: status.branch })}
        checked={branch !== undefined}
        onChange={({ target }) => onChange(target.checked ? "" : undefined)}
      />
      {branch !== undefined && (
        <label className="field new-branch">
          <span className="label">{t("worktree.branch")}</span>
          <input
            className="input"
            autoFocus
            autoCapitalize="none"
            autoComplete="off"
            spellCheck={false}
            placeholder={t("worktree.example")}
            value={branch}
            onChange={({ target }) => onChange(target.value.replace(/\s/g, "-"))}
          />
        </label>
      )}
    </fieldset>
  );
}

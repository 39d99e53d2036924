// The choice of which files a fork works on.

import { useId } from "react";
import { t } from "../../core/i18n";
import type { TurnInfo, WorkspaceId } from "../../core/protocol/types";
import { Field } from "../../ui/Field";
import { Option } from "../../ui/Option";
import { useCan, useQuery } from "../host/hooks";
import type { ForkDraft } from "./useForkDraft";

interface Props {
  workspace: WorkspaceId;
  turn: TurnInfo;
  /** The fork is from before the turn, which may then be undone. */
  before: boolean;
  draft: ForkDraft;
  edit: (more: ForkDraft) => void;
}

const suggestBranch = ({ number }: TurnInfo) => `turn-${number}-${Date.now().toString(36).slice(-4)}`;

export function FileChoice({ workspace, turn, before, draft, edit }: Props) {
  const name = useId();
  const canWrite = useCan("worktree.create", "write");
  const status = useQuery("git.status", canWrite ? { workspace } : null).value;
  const { files = "keep", branch = "" } = draft;
  const hasCheckpoint = Boolean(turn.changes && !turn.changes.missing && !turn.expired);
  const choices = [
    "keep" as const,
    ...(canWrite && before ? ["undo" as const] : []),
    ...(status?.head && status.branch ? ["worktree" as const] : []),
  ];
  const choose = (files: ForkDraft["files"]) => edit({ files, branch: branch || suggestBranch(turn) });

  if (choices.length === 1 || (!hasCheckpoint && files === "keep"))
    return <p className="soft">{t("fork.sameFiles")}</p>;
  return (
    <>
      <fieldset>
        <legend className="label">{t("fork.files")}</legend>
        <div className="card">
          {choices.map((choice) => (
            <Option
              key={choice}
              name={name}
              label={t(`fork.choice.${choice}`)}
              hint={t(`fork.hint.${choice === "worktree" && before ? "worktreeBefore" : choice}`)}
              checked={choice === files}
              onChange={() => choose(choice)}
            />
          ))}
        </div>
      </fieldset>
      {files === "worktree" && (
        <Field
          label={t("worktree.branch")}
          value={branch}
          onChange={(name) => edit({ branch: name.replace(/\s/g, "-") })}
        />
      )}
    </>
  );
}

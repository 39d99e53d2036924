// Lists the conflicted, staged and unstaged files, with the commit form.

import { useState } from "react";
import { useChange, useHost } from "../host/hooks";
import { t } from "../../core/i18n";
import { number } from "../../core/i18n/format";
import type { ChangedFile } from "../../core/protocol/types";
import { Form } from "../../ui/Form";
import { Empty } from "../../ui/Page";
import { useTabText } from "../../ui/useTabText";
import { Discard } from "./Discard";
import { FileActions } from "./FileActions";
import { FileRows, type ListProps } from "./FileRows";
import { canDiscard, canStage, isConflicted, pathsOf, type Git } from "./git";

const MAX_MESSAGE = 64 << 10;
/** The most files that the host lists in a group. */
const MAX_LISTED = 5_000;

export function Uncommitted({ git, ...list }: ListProps) {
  const { workspace, canWrite, blocked, status } = git;
  const [toRemove, setToRemove] = useState<ChangedFile[]>();
  const change = useChange();
  const conflicted = status.unstaged.filter(isConflicted);
  const unstaged = status.unstaged.filter((file) => !isConflicted(file));
  const clean = !status.staged.length && !status.unstaged.length;

  // A bulk button acts only on the listed files, not on any that have appeared since.
  const bulk = (label: string, files: ChangedFile[], act: (files: ChangedFile[]) => void) =>
    files.length > 0 && (
      <button key={label} className="button small quiet" disabled={blocked} onClick={() => act(files)}>
        {label}
      </button>
    );
  const move = (method: "git.stage" | "git.unstage") => (files: ChangedFile[]) =>
    git.run(() => change(method, { workspace, paths: pathsOf(files) }));
  const groups = [
    { name: "conflicted", type: "unstaged", files: conflicted, buttons: [] },
    {
      name: "staged",
      type: "staged",
      files: status.staged,
      buttons: [bulk(t("changes.unstageAll"), status.staged, move("git.unstage"))],
    },
    {
      name: "unstaged",
      type: "unstaged",
      files: unstaged,
      buttons: [
        bulk(t("changes.discardAll"), unstaged.filter(canDiscard), setToRemove),
        bulk(t("changes.stageAll"), unstaged.filter(canStage), move("git.stage")),
      ],
    },
  ] as const;

  return (
    <>
      {clean ? (
        <Empty
          title={t(status.head ? "changes.clean" : "changes.emptyRepository")}
          hint={t(status.head ? "changes.cleanHint" : "changes.emptyRepositoryHint")}
        />
      ) : (
        <div className="split-scroll">
          {groups
            .filter(({ files }) => files.length)
            .map(({ name, type, files, buttons }) => (
              <section key={name} aria-label={t(`changes.group.${name}`)}>
                <header className="group-head">
                  <h2 className="heading grow">
                    {t(`changes.group.${name}`)} · {number(files.length)}
                  </h2>
                  {canWrite && buttons}
                </header>
                <FileRows
                  {...list}
                  git={git}
                  compare={{ type }}
                  files={files}
                  actions={(file) => <FileActions git={git} file={file} staged={type === "staged"} />}
                />
              </section>
            ))}
          {status.more && <p className="split-note">{t("changes.more")}</p>}
        </div>
      )}
      {canWrite && !conflicted.length && (!clean || status.operation === "merge") && <CommitForm git={git} />}
      {toRemove && <Discard git={git} files={toRemove} onClose={() => setToRemove(undefined)} />}
    </>
  );
}

function CommitForm({ git }: { git: Git }) {
  const { workspace, status } = git;
  const [message, setMessage] = useTabText(`commit.${useHost().key}.${workspace}`);
  const change = useChange();
  const [sending, setSending] = useState(false);
  const stagesAll = !status.staged.length && !status.operation;
  const paths = pathsOf(stagesAll ? status.unstaged.filter(canStage) : status.staged);
  // When more files are staged than the list can show, it says so, and the commit names no paths.
  const overflows = status.more && status.staged.length >= MAX_LISTED;
  const ready = !git.blocked && message.trim() !== "" && (!stagesAll || paths.length > 0);

  async function commit(allow_markers: boolean) {
    setSending(true);
    try {
      // When markers are allowed, the first attempt has staged the files already.
      if (stagesAll && !allow_markers) await change("git.stage", { workspace, paths });
      await change("git.commit", { workspace, message, paths: overflows ? null : paths, allow_markers });
      setMessage("");
    } finally {
      setSending(false);
    }
  }

  return (
    <Form className="split-foot" submit={() => ready && git.runCheckingMarkers("commit", commit)}>
      <textarea
        className="input commit-message"
        rows={1}
        readOnly={sending}
        maxLength={MAX_MESSAGE}
        aria-label={t("changes.message")}
        placeholder={t("changes.message")}
        value={message}
        onChange={(event) => setMessage(event.target.value)}
        onKeyDown={({ key, ctrlKey, metaKey, currentTarget }) => {
          if (key === "Enter" && (ctrlKey || metaKey)) currentTarget.form?.requestSubmit();
        }}
      />
      <button className="button primary" data-guarded={paths.join()} disabled={!ready}>
        {stagesAll ? t("changes.commitAll") : t("changes.commit", { count: status.staged.length })}
      </button>
    </Form>
  );
}

// What is staged and what is not, and committing it.

import { useState } from "react";
import { useChange } from "../app/host";
import { t } from "../i18n";
import { number } from "../i18n/format";
import type { ChangedFile } from "../protocol/types";
import { Form } from "../ui/Form";
import { Empty } from "../ui/Page";
import { useTabText } from "../ui/useTabText";
import { Discard, FileActions } from "./FileActions";
import { FileRows, type ListProps } from "./FileRows";
import { isConflicted, pathsOf, type Git } from "./git";

const MAX_MESSAGE = 64 << 10;

export function Uncommitted({ git, ...list }: ListProps) {
  const { workspace, writes, blocked, status } = git;
  const [[doomed, setDoomed], change] = [useState<ChangedFile[]>(), useChange()];
  const conflicted = status.unstaged.filter(isConflicted);
  const unstaged = status.unstaged.filter((file) => !isConflicted(file));
  const clean = !status.staged.length && !status.unstaged.length;

  const bulk = (label: string, act: () => void) => (
    <button key={label} className="button small quiet" disabled={blocked} onClick={act}>
      {label}
    </button>
  );
  // "Everything" would mark conflicts as resolved too, or forget that they were conflicts.
  const all = (method: "git.stage" | "git.unstage", files: ChangedFile[]) =>
    git.run(() => change(method, { workspace, paths: conflicted.length ? pathsOf(files) : [""] }));
  const groups = [
    { name: "conflicted", type: "unstaged", files: conflicted, buttons: [] },
    {
      name: "staged",
      type: "staged",
      files: status.staged,
      buttons: [bulk(t("changes.unstageAll"), () => all("git.unstage", status.staged))],
    },
    {
      name: "unstaged",
      type: "unstaged",
      files: unstaged,
      buttons: [
        bulk(t("changes.discardAll"), () => setDoomed(unstaged)),
        bulk(t("changes.stageAll"), () => all("git.stage", unstaged)),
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
                  {writes && buttons}
                </header>
                <FileRows
                  {...list}
                  compare={{ type }}
                  files={files}
                  actions={(file) => <FileActions git={git} file={file} staged={type === "staged"} />}
                />
              </section>
            ))}
          {status.more && <p className="split-note">{t("changes.more")}</p>}
        </div>
      )}
      {writes && !conflicted.length && (!clean || status.operation === "merge") && <CommitForm git={git} />}
      {doomed && <Discard git={git} files={doomed} onClose={() => setDoomed(undefined)} />}
    </>
  );
}

function CommitForm({ git }: { git: Git }) {
  const { workspace, status } = git;
  const [[message, setMessage], change] = [useTabText(`commit.${workspace}`), useChange()];
  const [sending, setSending] = useState(false);
  const stages = !status.staged.length && !status.operation;
  const ready = !git.blocked && message.trim() !== "";

  async function commit() {
    setSending(true);
    if (stages) await change("git.stage", { workspace, paths: [""] });
    await change("git.commit", { workspace, message });
    setMessage("");
  }

  return (
    <Form className="split-foot" submit={() => ready && git.run(() => commit().finally(() => setSending(false)))}>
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
      <button className="button primary" data-guarded disabled={!ready}>
        {stages ? t("changes.commitAll") : t("changes.commit", { count: status.staged.length })}
      </button>
    </Form>
  );
}

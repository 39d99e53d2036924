// Lists the current branch's commits. Each commit expands to show its files.

import { ChevronDown, ChevronRight } from "lucide-react";
import { useState } from "react";
import { useQuery } from "../host/hooks";
import { t } from "../../core/i18n";
import { ago, dateAndTime } from "../../core/i18n/format";
import type { Commit } from "../../core/protocol/types";
import { Empty } from "../../ui/Page";
import { PendingResult } from "../../ui/Split";
import { useNow } from "../../ui/useNow";
import { FileRows, type ListProps } from "./FileRows";

/** The number of commits that the host returns per request. */
const PAGE = 50;
const MAX_COMMITS = 2_000;

export function History(list: ListProps) {
  if (!list.git.status.head) return <Empty title={t("history.none")} hint={t("history.noneHint")} />;
  return (
    <div className="split-scroll" role="group" aria-label={t("history.title")}>
      <Commits skip={0} {...list} />
    </div>
  );
}

/** Renders one page of commits, and the next page when the user asks for more. */
export function Commits({ skip, ...list }: ListProps & { skip: number }) {
  const [tries, setTries] = useState(0);
  const [more, setMore] = useState(false);
  const now = useNow();
  const { value: commits, error } = useQuery("git.log", { workspace: list.git.workspace, skip }, tries);
  if (!commits) return <PendingResult error={error} retry={() => setTries(tries + 1)} />;

  function rest() {
    if (skip + PAGE >= MAX_COMMITS) return <p className="split-note">{t("history.older")}</p>;
    if (more) return <Commits skip={skip + PAGE} {...list} />;
    return (
      <button className="button quiet further" onClick={() => setMore(true)}>
        {t("list.more")}
      </button>
    );
  }
  return (
    <>
      {commits.map((commit) => (
        <CommitRow key={commit.id} commit={commit} now={now} {...list} />
      ))}
      {commits.length === PAGE && rest()}
    </>
  );
}

function CommitRow({ commit, now, git, ...list }: ListProps & { commit: Commit; now: number }) {
  const [open, setOpen] = useState(false);
  const compare = { type: "commit", commit: commit.id } as const;
  const { value, error } = useQuery("git.files", open ? { workspace: git.workspace, compare } : null);
  return (
    <div className="commit">
      <div className="entry">
        <button className="entry-open" aria-expanded={open} onClick={() => setOpen(!open)}>
          {open ? <ChevronDown /> : <ChevronRight />}
          <span className="grow">
            <span className={open ? "verbatim" : "clip"}>{commit.subject}</span>
            <span className="soft clip" title={dateAndTime(commit.time)}>
              {[commit.id.slice(0, 7), commit.author, ago(commit.time, now)].join(" · ")}
            </span>
          </span>
        </button>
      </div>
      {open && (
        <div className="commit-files">
          {value ? <FileRows git={git} compare={compare} {...value} {...list} /> : <PendingResult error={error} />}
          {value?.files.length === 0 && <p className="split-note">{t("history.noFiles")}</p>}
        </div>
      )}
    </div>
  );
}

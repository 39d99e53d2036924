// The row under the Changes panel's branch: its pull request or a way to create one, and the last push's links.

import { GitPullRequestCreate } from "lucide-react";
import { useState } from "react";
import { t } from "../../core/i18n";
import type { ConversationId, WorkspaceId } from "../../core/protocol/types";
import { Command } from "../../ui/Copy";
import { Problem } from "../../ui/Page";
import { Sheet } from "../../ui/Sheet";
import { useCan } from "../host/hooks";
import { useToolWatched } from "../tools/visibility";
import { Create } from "./Create";
import { PullRequestChip } from "./PullRequestChip";
import { refreshPullRequests, usePullRequest } from "./usePullRequest";
import { WebLink } from "./WebLink";

/** Work on these is rarely proposed to another branch. */
const TRUNKS = ["main", "master"];

interface Props {
  workspace: WorkspaceId;
  conversation?: ConversationId;
  branch: string;
  links: string[];
}

export function Publishing({ workspace, conversation, branch, links }: Props) {
  const { status, error } = usePullRequest(workspace, useToolWatched());
  const [creating, setCreating] = useState(false);
  const canCreate = useCan("pr.create", "write");
  const pull = status?.type === "found" ? status.pull_request : undefined;
  const isOpen = pull?.state === "open" || pull?.state === "draft";
  const isOnGitHub = status ? status.type !== "unavailable" : Boolean(error);
  const offered = canCreate && isOnGitHub && !isOpen && !TRUNKS.includes(branch);
  const close = () => setCreating(false);

  if (!pull && !offered && !links.length) return null;
  return (
    <div className="actions publishing">
      {pull && <PullRequestChip pull={pull} error={error} workspace={workspace} conversation={conversation} />}
      {offered && (
        <button className="button small" onClick={() => setCreating(true)}>
          <GitPullRequestCreate />
          {t("pull.create")}
        </button>
      )}
      {links.length > 0 && (
        <ul className="push-links" aria-label={t("pull.links")}>
          {links.map((link) => (
            <li key={link}>
              <WebLink url={link}>{link.replace("https://", "")}</WebLink>
            </li>
          ))}
        </ul>
      )}
      {creating && (
        <Sheet title={t("pull.create")} onClose={close}>
          {status?.type === "no_gh" || status?.type === "signed_out" ? (
            <SetUp missing={status.type === "no_gh"} error={error} />
          ) : (
            <Create workspace={workspace} onDone={close} />
          )}
        </Sheet>
      )}
    </div>
  );
}

function SetUp({ missing, error }: { missing: boolean; error: unknown }) {
  return (
    <>
      <p>{t(missing ? "pull.noGh" : "pull.signedOut")}</p>
      {missing && <WebLink url="https://cli.github.com">cli.github.com</WebLink>}
      <Command text="gh auth login" />
      <Problem error={error} />
      <button className="button primary" onClick={refreshPullRequests}>
        {t("pull.lookAgain")}
      </button>
    </>
  );
}

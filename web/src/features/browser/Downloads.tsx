// Lists the downloads started while the user controls the browser, with their progress and saved paths.

import { Download, X } from "lucide-react";
import { useCan, useHost } from "../host/hooks";
import { t } from "../../core/i18n";
import { explainRefusal } from "../../core/i18n/explain";
import { size } from "../../core/i18n/format";
import type { DownloadState } from "../../core/protocol/types";
import { download } from "../transfers";
import { IconButton } from "../../ui/IconButton";
import type { Browser } from "./useBrowser";

function describeState(state: DownloadState): string {
  if (state.type === "saved") return t("browser.savedIn", { path: state.path });
  if (state.type === "failed") return explainRefusal(state.failure.code, state.failure.message);
  const done = size(state.received);
  return state.size === null ? done : t("transfer.progress", { done, size: size(state.size) });
}

export function Downloads({ browser: { remote, desk, driving, wanted } }: { browser: Browser }) {
  const { connection } = useHost();
  const canRead = useCan("transfer.download", "read");
  if (!wanted || !desk?.downloads.length) return null;
  return (
    <ul className="browser-downloads" aria-label={t("browser.downloads")} aria-live="polite">
      {desk.downloads.toReversed().map(({ id, name, state }) => (
        <li key={id} data-state={state.type}>
          <div className="grow">
            <p className="clip">{name}</p>
            <p className="soft verbatim" aria-hidden={state.type === "running"}>
              {describeState(state)}
            </p>
          </div>
          {state.type === "saved" && canRead && (
            <IconButton
              icon={Download}
              label={t("browser.saveHere", { name })}
              onClick={() => void download(connection, remote.workspace, state.path)}
            />
          )}
          <IconButton
            icon={X}
            label={t(state.type === "running" ? "browser.cancelDownload" : "browser.dismissDownload", { name })}
            data-guarded
            disabled={!driving}
            onClick={() => remote.send({ type: "dismiss", id })}
          />
        </li>
      ))}
    </ul>
  );
}

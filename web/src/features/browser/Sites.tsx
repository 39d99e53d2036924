// Lists the sites that a workspace's agents may visit without asking.

import { useChange, useOnline } from "../host/hooks";
import { t } from "../../core/i18n";
import type { WorkspaceId } from "../../core/protocol/types";
import { Problem } from "../../ui/Page";
import { Sheet } from "../../ui/Sheet";
import { useAction } from "../../ui/useAction";

export function Sites({ workspace, sites, onClose }: { workspace: WorkspaceId; sites: string[]; onClose: () => void }) {
  const online = useOnline();
  const change = useChange();
  const { run, busy, error } = useAction();
  return (
    <Sheet title={t("browser.sites")} onClose={onClose}>
      <p className="soft">{t(sites.length ? "browser.sitesHint" : "browser.noSites")}</p>
      <Problem error={error} />
      {sites.length > 0 && (
        <ul className="card">
          {sites.map((site) => (
            <li key={site} className="line">
              <span className="grow">{site}</span>
              <button
                className="button small"
                aria-label={t("browser.forgetSite", { site })}
                data-guarded
                disabled={!online || busy}
                onClick={() => run(() => change("browser.forget", { workspace, site }))}
              >
                {t("browser.forget")}
              </button>
            </li>
          ))}
        </ul>
      )}
    </Sheet>
  );
}

// The placeholder shown when the browser has no page, and the error notices shown over a page.

import { useOnline } from "../host/hooks";
import { t } from "../../core/i18n";
import { explain, explainRefusal } from "../../core/i18n/explain";
import { number } from "../../core/i18n/format";
import { MAX_BROWSER_TEXT } from "../../core/protocol/limits";
import { Empty } from "../../ui/Page";
import type { Browser } from "./useBrowser";

/** `open` means that a tab is open and its first frame has not arrived yet. */
export function Placeholder({ browser: { status, error, conversation }, open }: { browser: Browser; open: boolean }) {
  const online = useOnline();
  const note = (text: string) => <p className="empty soft">{text}</p>;
  if (error !== undefined) return null;
  if (!online || !status) return note(t("browser.unknown"));
  if (status.phase === "starting") return note(t("browser.starting"));
  if (open) return note(t("app.loading"));
  return (
    <Empty
      title={t(status.phase === "off" ? "browser.off" : "browser.noTabs")}
      hint={t(conversation ? "browser.agentHint" : "browser.ownHint")}
    />
  );
}

/** Notices overlay the page, because taking up layout space would resize it. */
export function Notices({ browser, onRetry }: { browser: Browser; onRetry: () => void }) {
  const { remote, error, warning, desk, driving } = browser;
  const problem = driving && desk?.problem;
  const limit = number(MAX_BROWSER_TEXT);
  return (
    <div className="browser-notices" role="alert">
      {warning && (
        <p>
          <span className="verbatim">
            {typeof warning === "string" ? t(`browser.${warning}`, { limit }) : explain(warning)}
          </span>
          <button onClick={() => remote.state.setState({ warning: undefined })}>{t("action.dismiss")}</button>
        </p>
      )}
      {problem && (
        <p>
          <span className="verbatim">{explainRefusal(problem.failure.code, problem.failure.message)}</span>
          <button onClick={() => remote.send({ type: "dismiss", id: problem.id })}>{t("action.dismiss")}</button>
        </p>
      )}
      {error !== undefined && (
        <p>
          <span>{explain(error)}</span>
          <button onClick={onRetry}>{t("action.retry")}</button>
        </p>
      )}
    </div>
  );
}

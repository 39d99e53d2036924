// The card body for an agent that needs the user to take over the browser, for example to sign in.

import { useHost, useOnline, useOverview } from "../host/hooks";
import { href, replaceRoute } from "../../core/navigation/route";
import { useRoute } from "../../ui/useRoute";
import { useBrowser, describeControl } from "../browser/useBrowser";
import { t } from "../../core/i18n";
import { useAction } from "../../ui/useAction";
import { useWholeDetail, type AskBodyProps } from "./askBody";
import { RefusalNote } from "./RefusalNote";

export function Hand({ ask, answer, disabled, draft, setDraft }: AskBodyProps) {
  const { key: host } = useHost();
  const online = useOnline();
  const route = useRoute();
  const { detail } = useWholeDetail(ask);
  const summary = useOverview().conversations?.find(({ id }) => id === ask.conversation);
  const browser = useBrowser(summary?.workspace, ask.conversation);
  const { remote, allowed, driving, otherHolder } = browser;
  const { run, busy } = useAction("toast");
  const finish = () => (driving ? run(() => remote.handBack(true)) : answer({ option: "done" }));

  function open() {
    if (!otherHolder) remote.take(ask.conversation);
    const here = route.page === "conversation" ? route : undefined;
    const panel = { ...here, page: "conversation", id: ask.conversation, tool: "browser", host } as const;
    if (here?.tool) replaceRoute(panel);
    else location.assign(href(panel));
  }

  return (
    <>
      <h2 className="verbatim">{detail}</h2>
      <p className="soft">
        <b role="status">{describeControl(browser)}</b> {t(allowed || !summary ? "hand.secret" : "hand.noScope")}
      </p>
      {draft ? (
        <RefusalNote
          label={t("hand.noteLabel")}
          verb={t("hand.refuse")}
          disabled={disabled}
          text={draft.text}
          onType={(text) => setDraft({ kind: "note", text })}
          onSend={(note) => answer({ option: "refuse", note })}
          onCancel={() => setDraft()}
        />
      ) : (
        <div className="verdicts">
          <div className="actions fill">
            <button className="button" disabled={disabled} onClick={() => setDraft({ kind: "note", text: "" })}>
              {t("hand.refuse")}
            </button>
            <button
              className={`button ${driving ? "primary" : ""}`}
              disabled={disabled || busy}
              data-guarded
              onClick={finish}
            >
              {t(driving ? "browser.done" : "hand.done")}
            </button>
            {allowed && !driving && (
              <button className="button primary" disabled={!online} onClick={open}>
                {t(otherHolder ? "browser.watch" : "browser.take")}
              </button>
            )}
          </div>
        </div>
      )}
    </>
  );
}

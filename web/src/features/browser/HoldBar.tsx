// The bar that shows who controls the browser and who is waiting, with the button to take over or hand back.
// It is always visible.

import type { ReactNode, Ref } from "react";
import { useOnline } from "../host/hooks";
import { t } from "../../core/i18n";
import { useAction } from "../../ui/useAction";
import { describeControl, type Browser } from "./useBrowser";

interface Props {
  /** A ref to the main button. */
  ref: Ref<HTMLButtonElement>;
  browser: Browser;
  /** Tool buttons, shown while this tab has or is taking control. */
  children: ReactNode;
}

export function HoldBar({ ref, browser, children }: Props) {
  const { remote, conversation, status, desk, wanted, driving, otherHolder, uploading } = browser;
  const online = useOnline();
  const { run, busy } = useAction("toast");
  const hand = desk?.hand;
  const handBack = (done: boolean) => run(() => remote.handBack(done));

  function statusText() {
    if (!online) return t(wanted ? "browser.reconnecting" : "browser.offline");
    if (busy) return t("browser.handingBack");
    if (wanted && !driving) return t("browser.taking");
    return describeControl(browser) || t(conversation && desk?.tabs.length ? "browser.agentDrives" : "browser.free");
  }

  const main = wanted
    ? {
        label: t(hand ? "browser.done" : "browser.handBack"),
        ready: !uploading && (driving || !hand),
        act: () => handBack(!!hand),
      }
    : {
        label: t("browser.take"),
        ready: online && status && !otherHolder && !busy,
        act: () => remote.take(conversation),
      };
  return (
    <footer className="hold-bar" data-asking={Boolean(hand)}>
      <div className="hold-status">
        <p role="status">{statusText()}</p>
        {hand && (
          <p className="hold-task verbatim" role="group" aria-label={t("browser.task")} tabIndex={0}>
            {hand.task}
          </p>
        )}
      </div>
      {/* These buttons must not take the focus, which would close the on-screen keyboard. */}
      <div className="hold-tools" onMouseDown={(event) => event.preventDefault()}>
        {wanted && children}
      </div>
      {wanted && hand && (
        <button className="button quiet" data-guarded title={t("browser.pauseHint")} onClick={() => handBack(false)}>
          {t("browser.pause")}
        </button>
      )}
      {/* The same element serves every state, so that it keeps the focus. */}
      <button
        ref={ref}
        className={`button ${wanted || hand ? "primary" : ""}`}
        aria-disabled={!main.ready}
        data-guarded
        onClick={() => main.ready && main.act()}
      >
        {main.label}
      </button>
    </footer>
  );
}

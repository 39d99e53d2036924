// The button that opens the tool panel. While the panel is closed, it shows who controls or waits for the
// browser.

import { PanelRight } from "lucide-react";
import type { ComponentProps } from "react";
import { describeControl, type Browser } from "../browser/useBrowser";
import { t } from "../../core/i18n";

export function Opener({ browser, open, ...button }: { browser: Browser; open: boolean } & ComponentProps<"button">) {
  const { otherHolder, waitingAgent } = browser;
  const name = open ? undefined : (otherHolder ?? waitingAgent);
  const label = name ? t("browser.opener", { standing: describeControl(browser) }) : t("tools.title");
  return (
    <button
      className={name ? "opener" : "icon-button"}
      data-driven={Boolean(otherHolder)}
      aria-label={label}
      aria-expanded={open}
      title={label}
      {...button}
    >
      <PanelRight />
      {name && (
        <span>
          <b className="clip">{name}</b>
          {t(otherHolder ? "browser.isDriving" : "browser.isWaiting")}
        </span>
      )}
    </button>
  );
}

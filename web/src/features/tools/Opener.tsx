// The button that opens the tool panel. While the panel is closed, it shows who controls or waits for the
// browser.

import { PanelRight } from "lucide-react";
import type { ComponentProps } from "react";
import { whoHasIt, type Browser } from "../browser/useBrowser";
import { t } from "../../core/i18n";

export function Opener({ browser, open, ...button }: { browser: Browser; open: boolean } & ComponentProps<"button">) {
  const { rival, waiter } = browser;
  const name = open ? undefined : (rival ?? waiter);
  const label = name ? t("browser.opener", { standing: whoHasIt(browser) }) : t("tools.title");
  return (
    <button
      className={name ? "opener" : "icon-button"}
      data-driven={Boolean(rival)}
      aria-label={label}
      aria-expanded={open}
      title={label}
      {...button}
    >
      <PanelRight />
      {name && (
        <span>
          <b className="clip">{name}</b>
          {t(rival ? "browser.isDriving" : "browser.isWaiting")}
        </span>
      )}
    </button>
  );
}

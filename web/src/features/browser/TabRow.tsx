// The remote browser's tab strip. It is hidden when there is only one tab.

import { X } from "lucide-react";
import { t } from "../../core/i18n";
import type { BrowserTab } from "../../core/protocol/types";
import { IconButton } from "../../ui/IconButton";
import { Tabs } from "../../ui/Tabs";
import { addressOf } from "./AddressBar";
import type { Browser } from "./useBrowser";

export function TabRow({ browser: { remote, desk, driving } }: { browser: Browser }) {
  if (!desk || desk.tabs.length < 2) return null;
  const nameOf = (tab: BrowserTab) => (addressOf(tab) ? tab.title || tab.url : t("browser.newTab"));
  return (
    <fieldset className="browser-tab-row" disabled={!driving}>
      <Tabs
        label={t("browser.tabs")}
        className="tab-strip"
        tabs={desk.tabs.map((tab) => ({ id: String(tab.id), content: <span className="clip">{nameOf(tab)}</span> }))}
        chosen={String(desk.current)}
        onChoose={(id) => remote.send({ type: "tab", tab: Number(id) })}
      />
      <IconButton
        icon={X}
        label={t("browser.closeTab")}
        onClick={() => desk.current !== null && remote.send({ type: "close_tab", tab: desk.current })}
      />
    </fieldset>
  );
}

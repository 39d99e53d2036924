// The remote browser's toolbar: its address field, history buttons and menu.

import { ArrowLeft, ArrowRight, Ellipsis, LoaderCircle, Plus, RotateCw, ShieldCheck, X } from "lucide-react";
import { useRef, useState } from "react";
import { useOnline } from "../host/hooks";
import { t } from "../../core/i18n";
import type { BrowserInput, BrowserTab } from "../../core/protocol/types";
import { Form } from "../../ui/Form";
import { IconButton } from "../../ui/IconButton";
import { MenuItem } from "../../ui/MenuItem";
import { Sheet } from "../../ui/Sheet";
import { Sites } from "./Sites";
import type { Browser } from "./useBrowser";

const BLANK = "about:blank";

export const addressOf = (tab?: BrowserTab) => (!tab || tab.url === BLANK ? "" : tab.url);

export function AddressBar({ browser }: { browser: Browser }) {
  const { remote, desk, driving, otherHolder, conversation, status } = browser;
  const online = useOnline();
  const field = useRef<HTMLInputElement>(null);
  const [typed, setTyped] = useState<string>();
  const [sheet, setSheet] = useState<"menu" | "sites">();
  const tab = desk?.tabs.find(({ id }) => id === desk.current);
  const canOpen = online && !otherHolder;
  const canNavigate = driving && tab !== undefined;

  /** Sends an input, taking control first if needed: a user who opens an address wants to drive. */
  function act(input: BrowserInput) {
    remote.state.setState({ warning: undefined });
    if (driving) remote.send(input);
    else remote.take(conversation, input);
    setSheet(undefined);
  }
  function open() {
    const url = (typed ?? addressOf(tab)).trim();
    if (!url || !canOpen) return;
    act({ type: "open", url });
    field.current?.blur();
  }

  const closeTab = () => tab && act({ type: "close_tab", tab: tab.id });
  const items = [
    [ArrowRight, "forward", canNavigate, () => act({ type: "forward" })],
    [Plus, "newTab", canOpen, () => act({ type: "open", url: BLANK, new_tab: true })],
    [X, "closeTab", canNavigate, closeTab],
    [ShieldCheck, "sites", status !== undefined, () => setSheet("sites")],
  ] as const;
  return (
    <div className="browser-bar">
      <IconButton
        icon={ArrowLeft}
        label={t("browser.back")}
        disabled={!canNavigate}
        onClick={() => act({ type: "back" })}
      />
      <IconButton
        icon={tab?.loading ? LoaderCircle : RotateCw}
        className={tab?.loading ? "loading" : ""}
        label={t("browser.reload")}
        disabled={!canNavigate}
        onClick={() => act({ type: "reload" })}
      />
      <Form className="grow" submit={open}>
        <input
          ref={field}
          className="browser-address"
          aria-label={t("browser.address")}
          placeholder={t("browser.addressHint")}
          inputMode="url"
          enterKeyHint="go"
          autoCapitalize="none"
          autoComplete="off"
          autoCorrect="off"
          spellCheck={false}
          readOnly={!canOpen}
          value={typed ?? addressOf(tab)}
          onChange={({ target }) => setTyped(target.value)}
          onFocus={({ target }) => target.select()}
          onBlur={() => document.hasFocus() && setTyped(undefined)}
        />
      </Form>
      <IconButton icon={Ellipsis} label={t("browser.menu")} onClick={() => setSheet("menu")} />
      {sheet === "menu" && (
        <Sheet title={t("browser.menu")} onClose={() => setSheet((it) => (it === "menu" ? undefined : it))}>
          <div className="card">
            {items.map(([Icon, name, enabled, choose]) => (
              <MenuItem key={name} icon={Icon} label={t(`browser.${name}`)} disabled={!enabled} onClick={choose} />
            ))}
          </div>
        </Sheet>
      )}
      {sheet === "sites" && (
        <Sites workspace={remote.workspace} sites={status?.sites ?? []} onClose={() => setSheet(undefined)} />
      )}
    </div>
  );
}

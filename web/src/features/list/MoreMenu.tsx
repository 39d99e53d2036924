// The sidebar's menu, for the pages that are seldom needed.

import { Activity, ChevronRight, Command, Ellipsis, History } from "lucide-react";
import { useState } from "react";
import { useCan } from "../host/hooks";
import { t } from "../../core/i18n";
import { href } from "../../core/navigation/route";
import { KEYS, openPalette } from "../palette/keys";
import { IconButton } from "../../ui/IconButton";
import { Sheet } from "../../ui/Sheet";

const ICONS = { timeline: History, inspector: Activity };

export function MoreMenu() {
  const [open, setOpen] = useState(false);
  const canReplay = useCan("log.streams", "admin");
  const canInspect = useCan("actor.watch", "admin");
  const close = () => setOpen(false);
  function showPalette() {
    close();
    openPalette();
  }
  return (
    <>
      <IconButton icon={Ellipsis} label={t("list.menu")} onClick={() => setOpen(true)} />
      {open && (
        <Sheet title={t("list.menu")} onClose={close}>
          <div className="card">
            <button className="menu-item" onClick={showPalette}>
              <Command />
              {t("palette.title")}
              <kbd>{KEYS.palette}</kbd>
            </button>
          </div>
          {canReplay && (
            <section>
              <h3 className="heading">{t("list.troubleshooting")}</h3>
              <div className="card">
                <ToWorkbench page="timeline" onClick={close} />
                {canInspect && <ToWorkbench page="inspector" onClick={close} />}
              </div>
            </section>
          )}
        </Sheet>
      )}
    </>
  );
}

function ToWorkbench({ page, onClick }: { page: "timeline" | "inspector"; onClick: () => void }) {
  const Icon = ICONS[page];
  return (
    <a className="line" href={href({ page })} onClick={onClick}>
      <Icon />
      <span className="grow">
        <strong>{t(`${page}.title`)}</strong>
        <span className="soft">{t(`${page}.hint`)}</span>
      </span>
      <ChevronRight />
    </a>
  );
}

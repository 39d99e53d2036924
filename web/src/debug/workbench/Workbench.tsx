// The layout that the Timeline and the Inspector share: a list, and a view of the selected item.

import type { ReactNode } from "react";
import { useCan, useConnection, useFeed } from "../../features/host/hooks";
import { href, type Route } from "../../core/navigation/route";
import { t } from "../../core/i18n";
import { isViewer } from "../../core/protocol/viewer";
import { Beacon } from "../../ui/Beacon";
import { Back } from "../../ui/Page";
import { DevicesContext } from "./names";
import "../../ui/split.css";
import "./workbench.css";

const NONE: never[] = [];

interface Props {
  page: "timeline" | "inspector";
  /** Whether an item is selected. On a phone its view covers the list. */
  open: boolean;
  list: ReactNode;
  footer?: ReactNode;
  children: ReactNode;
}

export function Workbench({ page, open, list, footer, children }: Props) {
  const devices = useFeed("device.watch", {}).value?.devices ?? NONE;
  const viewer = isViewer(useConnection().welcome);
  const canInspect = useCan("actor.watch", "admin");
  const other = page === "timeline" ? "inspector" : "timeline";
  return (
    <DevicesContext value={devices}>
      <div className="workbench" data-open={open}>
        <nav className="bench-list" aria-label={t(`${page}.list`)}>
          <header className="bar">
            {viewer ? <Beacon size={34} /> : <Back to={{ page: "home" }} />}
            <h1 className="grow clip">{t(`${page}.title`)}</h1>
            {viewer && <span className="tag">{t("timeline.readOnly")}</span>}
            {canInspect && (
              <a className="button small quiet" href={href({ page: other })}>
                {t(`${other}.title`)}
              </a>
            )}
          </header>
          <div className="bench-groups">{list}</div>
          {footer && <footer className="actions fill">{footer}</footer>}
        </nav>
        <div className="bench-view">{children}</div>
      </div>
    </DevicesContext>
  );
}

interface RowProps {
  to: Route;
  current: boolean;
  name: string;
  hint: string;
  children?: ReactNode;
}

export function BenchRow({ to, current, name, hint, children }: RowProps) {
  return (
    <a className="bench-row" href={href(to)} aria-current={current && "page"}>
      <span className="grow">
        <strong className="clip">{name}</strong>
        <span className="soft clip">{hint}</span>
      </span>
      {children}
    </a>
  );
}

interface BarProps {
  page: Props["page"];
  title: string;
  hint: string;
  children?: ReactNode;
}

export function BenchBar({ page, title, hint, children }: BarProps) {
  return (
    <header className="bar">
      <Back to={{ page }} narrow />
      <div className="grow">
        <h2 className="clip">{title}</h2>
        <p className="soft clip">{hint}</p>
      </div>
      {children}
    </header>
  );
}

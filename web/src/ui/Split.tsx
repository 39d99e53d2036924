// A list and the item opened from it: side by side where there is room, and otherwise one at a time.

import { ChevronLeft } from "lucide-react";
import { useEffect, useRef, type ReactNode } from "react";
import { t } from "../core/i18n";
import { IconButton } from "./IconButton";
import { Problem } from "./Page";
import "./split.css";

export function Split({ detail, hint, children }: { detail: ReactNode; hint: string; children: ReactNode }) {
  return (
    <div className="split" data-open={Boolean(detail)}>
      <div className="split-list">{children}</div>
      <div className="split-detail">{detail || <p className="split-note">{hint}</p>}</div>
    </div>
  );
}

interface BarProps {
  title: string;
  hint?: ReactNode;
  onClose: () => void;
  children?: ReactNode;
}

export function DetailBar({ title, hint, onClose, children }: BarProps) {
  const bar = useRef<HTMLElement>(null);
  // Move the focus here from the list, because the row that led here may now be hidden.
  useEffect(() => {
    const from = document.activeElement;
    if (!(from instanceof HTMLElement) || !from.closest(".split-list")) return;
    bar.current?.focus();
    return () => void requestAnimationFrame(() => document.activeElement === document.body && from.focus());
  }, []);
  return (
    <header className="strip" ref={bar} tabIndex={-1}>
      <IconButton icon={ChevronLeft} label={t("action.backToList")} onClick={onClose} />
      <div className="grow">
        <h2 className="clip">{title}</h2>
        {hint && <p className="soft clip">{hint}</p>}
      </div>
      {children}
    </header>
  );
}

/** A placeholder for a result that is still loading, or that failed to load. */
export function PendingResult({ error, retry }: { error: unknown; retry?: () => void }) {
  return (
    <div className="split-note">
      {error ? <Problem error={error} /> : <p role="status">{t("app.loading")}</p>}
      {Boolean(error) && retry && (
        <button className="button small" onClick={retry}>
          {t("action.retry")}
        </button>
      )}
    </div>
  );
}

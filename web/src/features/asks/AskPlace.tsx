// Holds an ask's place in a list. When the ask closes, a notice of the same height replaces its card.

import { useLayoutEffect, useRef, type ReactNode } from "react";
import { t } from "../../core/i18n";

export function AskPlace({ settled, children }: { settled: boolean; children: ReactNode }) {
  const place = useRef<HTMLDivElement>(null);
  useLayoutEffect(() => {
    const element = place.current;
    if (!element || settled) return;
    const observer = new ResizeObserver(() =>
      element.style.setProperty("--card-height", `${element.getBoundingClientRect().height}px`),
    );
    observer.observe(element);
    return () => observer.disconnect();
  }, [settled]);
  return <div ref={place}>{settled ? <p className="settled soft">{t("ask.settled")}</p> : children}</div>;
}

// Holds an ask's place in a list. When the ask closes, a notice of the same height replaces its card.

import { useLayoutEffect, useRef, type ReactNode } from "react";
import { t } from "../../core/i18n";

export function AskPlace({ closed, children }: { closed: boolean; children: ReactNode }) {
  const place = useRef<HTMLDivElement>(null);
  useLayoutEffect(() => {
    const element = place.current;
    if (!element || closed) return;
    const observer = new ResizeObserver(() =>
      element.style.setProperty("--card-height", `${element.getBoundingClientRect().height}px`),
    );
    observer.observe(element);
    return () => observer.disconnect();
  }, [closed]);
  return <div ref={place}>{closed ? <p className="ask-closed soft">{t("ask.settled")}</p> : children}</div>;
}

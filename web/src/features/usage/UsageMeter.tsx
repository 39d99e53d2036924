// Shows how much of its context and of its plan's limits the agent has used: briefly in the header, and in full
// in a sheet.

import { useState } from "react";
import { t } from "../../core/i18n";
import { dateAndTime, money, number } from "../../core/i18n/format";
import type { Allowance, Usage } from "../../core/protocol/types";
import { Sheet } from "../../ui/Sheet";
import { useNow } from "../../ui/useNow";
import "./usage.css";

const KNOWN_WINDOWS = ["five_hour", "seven_day", "overage"] as const;

const percentOf = (share: number) => number(share, { style: "percent" });

/** A weekly limit may be for one model, as in `seven_day_opus`. */
function windowName(window: string): string {
  const known = KNOWN_WINDOWS.find((it) => window.startsWith(it));
  const rest = window.slice(known?.length).replaceAll("_", " ").trim();
  return [known && t(`usage.window.${known}`), rest].filter(Boolean).join(" · ");
}

export function UsageMeter({ usage, allowances = [] }: { usage?: Usage | null; allowances?: Allowance[] }) {
  const [open, setOpen] = useState(false);
  const now = useNow();
  // What was used of a limit that has since reset is no longer known.
  const current = allowances.filter(({ resets }) => !resets || Date.parse(resets) > now);
  const context = usage?.size ? usage.used / usage.size : undefined;
  const limit = current.length ? Math.max(...current.map(({ percent }) => percent)) / 100 : undefined;
  if (context === undefined && limit === undefined && !usage?.cost) return null;
  return (
    <>
      <button className="gauge" title={t("usage.title")} onClick={() => setOpen(true)}>
        {limit === undefined ? (
          usage?.cost && <span>{money(usage.cost)}</span>
        ) : (
          <span>{t("usage.limit", { percent: percentOf(limit) })}</span>
        )}
        {context !== undefined && <span>{t("chat.context", { percent: percentOf(context) })}</span>}
      </button>
      {open && (
        <Sheet title={t("usage.title")} onClose={() => setOpen(false)}>
          {usage && context !== undefined && (
            <Bar
              name={t("usage.context")}
              share={context}
              hint={t("chat.tokens", { used: number(usage.used), size: number(usage.size) })}
            />
          )}
          {current.map(({ window, percent, resets }) => (
            <Bar
              key={window}
              name={windowName(window)}
              share={percent / 100}
              hint={resets && t("chat.limitResets", { time: dateAndTime(resets) })}
            />
          ))}
          {usage?.cost && <p>{t("usage.cost", { amount: money(usage.cost) })}</p>}
          {!allowances.length && <p className="soft">{t("usage.noLimits")}</p>}
        </Sheet>
      )}
    </>
  );
}

function Bar({ name, share, hint }: { name: string; share: number; hint: string | null }) {
  return (
    <div className="usage-bar">
      <span className="label">{name}</span>
      <span>{percentOf(share)}</span>
      <meter aria-label={name} value={share} low={0.75} high={0.9} optimum={0} />
      {hint && <span className="soft">{hint}</span>}
    </div>
  );
}

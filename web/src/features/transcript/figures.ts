// Formats a turn's duration and cost.

import { t } from "../../core/i18n";
import { money, number } from "../../core/i18n/format";
import type { Cost, TurnEnding } from "../../core/protocol/types";

const inUnit = (amount: number, unit: string) => number(amount, { style: "unit", unit, unitDisplay: "short" });

function elapsed(milliseconds: number): string {
  const seconds = Math.max(1, Math.round(milliseconds / 1000));
  const minutes = Math.floor(seconds / 60);
  const hours = Math.floor(minutes / 60);
  if (hours) return [inUnit(hours, "hour"), minutes % 60 && inUnit(minutes % 60, "minute")].filter(Boolean).join(" ");
  const parts = [minutes && inUnit(minutes, "minute"), seconds % 60 && inUnit(seconds % 60, "second")];
  return parts.filter(Boolean).join(" ");
}

/** A cost that would be rounded to nothing is shown as less than a cent. */
const price = (cost: Cost) =>
  cost.amount < 0.005 ? t("transcript.under", { amount: money({ ...cost, amount: 0.01 }) }) : money(cost);

export const figuresOf = ({ milliseconds, cost }: TurnEnding) =>
  [milliseconds !== null && elapsed(milliseconds), cost && price(cost)].filter(Boolean).join(" · ");

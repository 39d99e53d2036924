// The label that this browser offers when it pairs.

import { t } from "../../core/i18n";

// In this order, because each browser also claims to be the later ones.
const BROWSERS = { Edge: /Edg/, Firefox: /Firefox|FxiOS/, Chrome: /Chrome|CriOS/, Safari: /Safari/ };
const SYSTEMS = { iPhone: /iPhone/, iPad: /iPad/, Android: /Android/, Mac: /Mac/, Windows: /Windows/, Linux: /Linux/ };

export function deviceName(userAgent: string): string {
  const match = (names: Record<string, RegExp>) => Object.entries(names).find(([, sign]) => sign.test(userAgent))?.[0];
  const [browser = t("pair.browser"), system] = [match(BROWSERS), match(SYSTEMS)];
  return system ? t("pair.device", { browser, system }) : browser;
}

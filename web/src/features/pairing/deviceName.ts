// Derives the device name that this browser proposes when it pairs.

import { t } from "../../core/i18n";

// The order matters, because a browser's user agent also names the later browsers.
const BROWSERS = { Edge: /Edg/, Firefox: /Firefox|FxiOS/, Chrome: /Chrome|CriOS/, Safari: /Safari/ };
const SYSTEMS = { iPhone: /iPhone/, iPad: /iPad/, Android: /Android/, Mac: /Mac/, Windows: /Windows/, Linux: /Linux/ };

export function deviceName(userAgent: string): string {
  const match = (names: Record<string, RegExp>) => Object.entries(names).find(([, sign]) => sign.test(userAgent))?.[0];
  const browser = match(BROWSERS) ?? t("pair.browser");
  const system = match(SYSTEMS);
  return system ? t("pair.device", { browser, system }) : browser;
}

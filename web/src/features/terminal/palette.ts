// A terminal's font and colours, taken from the app's theme where it defines them.

import type { ITerminalOptions, ITheme } from "@xterm/xterm";

export const darkScheme = matchMedia("(prefers-color-scheme: dark)");

const NAMES = ["Black", "Red", "Green", "Yellow", "Blue", "Magenta", "Cyan", "White"];
const LIGHT = "#14283a #ab2437 #1c7040 #835c00 #175d8f #86409a #0f6e78 #d9d4c7";
const LIGHT_BRIGHT = "#546270 #c93a3a #23854d #9a6e00 #2473b0 #9d52b3 #13838f #ffffff";
const DARK = "#283642 #f2808b #7fcf9a #e3c273 #74b0e0 #cd9fe0 #69cdc8 #c9d1d6";
const DARK_BRIGHT = "#7d8d9b #ffa3ab #a0e3b5 #f5dc9d #9ccdf2 #e0bcef #95e3de #ffffff";

export const FONT_SIZE = 13;

export const appearance = () =>
  ({
    allowProposedApi: true,
    fontFamily: getComputedStyle(document.documentElement).getPropertyValue("--mono"),
    fontSize: FONT_SIZE,
    lineHeight: 1.15,
    minimumContrastRatio: 4.5,
    // This is the width of the scrollbar too.
    overviewRuler: { width: 8 },
    theme: palette(),
  }) satisfies ITerminalOptions;

export function palette(): ITheme {
  const style = getComputedStyle(document.documentElement);
  const page = (name: string) => style.getPropertyValue(name).trim();
  const [plain, bright] = (darkScheme.matches ? [DARK, DARK_BRIGHT] : [LIGHT, LIGHT_BRIGHT]).map((it) => it.split(" "));
  const theme: Record<string, string | undefined> = {
    background: page("--paper"),
    foreground: page("--ink"),
    cursor: page("--ink"),
    cursorAccent: page("--paper"),
    overviewRulerBorder: page("--paper"),
    selectionBackground: darkScheme.matches ? "#8cc4ec4d" : "#175d8f38",
  };
  NAMES.forEach((name, index) => {
    theme[name.toLowerCase()] = plain?.[index];
    theme[`bright${name}`] = bright?.[index];
  });
  return theme;
}

// The keyboard shortcuts that work on every page, and whether the command palette is open.

import { create } from "zustand";

const IS_APPLE = /Mac|iPhone|iPad/.test(navigator.userAgent);

export const KEYS = IS_APPLE
  ? { palette: "⌘K", next: "⌥J", previous: "⌥K" }
  : { palette: "Ctrl+K", next: "Alt+J", previous: "Alt+K" };

export function shortcutOf(event: KeyboardEvent): keyof typeof KEYS | undefined {
  const { altKey, ctrlKey, metaKey, shiftKey, key, code } = event;
  if (shiftKey || event.isComposing || Number(altKey) + Number(ctrlKey) + Number(metaKey) !== 1) return undefined;
  // With Option on a Mac, or a layout that is not Latin, the character is not the letter on the key.
  const letter = /^[a-z]$/i.test(key) ? key.toUpperCase() : code.replace("Key", "");
  if (altKey) return letter === "J" ? "next" : letter === "K" ? "previous" : undefined;
  return letter === "K" && metaKey === IS_APPLE ? "palette" : undefined;
}

export const usePaletteOpen = create(() => false);
export const openPalette = () => usePaletteOpen.setState(true, true);
export const closePalette = () => usePaletteOpen.setState(false, true);

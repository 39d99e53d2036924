// Decides which keys are sent to the remote page as key events, and which the hidden field turns into text.

import type { BrowserInput, Modifier } from "../../core/protocol/types";

type Modified = Pick<KeyboardEvent, "altKey" | "ctrlKey" | "metaKey" | "shiftKey" | "getModifierState">;
export type Stroke = Modified & Pick<KeyboardEvent, "key" | "code" | "isComposing"> & { keyCode: number };

/** The key code that browsers report for a key that an input method has consumed. */
const IME_KEY_CODE = 229;
const UNNAMED = ["Dead", "Process", "Unidentified", "Compose"];
const MODIFIERS = ["Alt", "AltGraph", "CapsLock", "Control", "Meta", "Shift"];

const isApple = () => /Mac|iPhone|iPad/.test(navigator.userAgent);
const isCharacter = (key: string) => /^.$/u.test(key);

/** Windows also reports AltGr as Control and Alt, which would turn typing "@" into a shortcut. */
export function modifiersOf(event: Modified, option = false): Modifier[] {
  const graph = event.getModifierState("AltGraph") || (option && event.altKey && !event.ctrlKey && !event.metaKey);
  const held = {
    alt: event.altKey && !graph,
    control: event.ctrlKey && !graph,
    meta: event.metaKey,
    shift: event.shiftKey,
    alt_graph: graph,
  };
  return (Object.keys(held) as Modifier[]).filter((modifier) => held[modifier]);
}

function isPaste({ key, code }: Stroke, modifiers: Modifier[]): boolean {
  if (key === "Insert") return modifiers.includes("shift");
  // A layout without Latin letters keeps its shortcuts in the QWERTY positions.
  const v = /^[ -~]$/.test(key) ? key.toLowerCase() === "v" : code === "KeyV";
  return v && (modifiers.includes("control") || modifiers.includes("meta"));
}

export class Keys {
  /** The keys that are down, by code, because a key's name may change before it is released. */
  private readonly held = new Map<string, string>();
  private accented = false;

  /** An on-screen keyboard edits the field's text, so its characters must be left to the field. */
  constructor(
    private readonly onScreen: () => boolean,
    private readonly apple = isApple(),
  ) {}

  /** Returns no inputs when the hidden field should handle the key. */
  down(stroke: Stroke): BrowserInput[] {
    const { key, code } = stroke;
    const modifiers = modifiersOf(stroke, this.apple);
    const afterAccent = this.accented;
    const modifier = MODIFIERS.includes(key);
    if (!modifier) this.accented = key === "Dead";
    if (stroke.isComposing || stroke.keyCode === IME_KEY_CODE || UNNAMED.includes(key) || isPaste(stroke, modifiers))
      return [];
    const plain = modifiers.every((it) => it === "shift" || it === "alt_graph");
    if (plain && isCharacter(key) && afterAccent) return [];
    if (plain && (isCharacter(key) || key === "Backspace" || key === "Shift") && this.onScreen()) return [];

    const down = { type: "key_down", key, code, modifiers } as const;
    // macOS fires no keyup for other keys while Cmd is down.
    if (stroke.metaKey && !modifier) return [down, { ...down, type: "key_up" }];
    this.held.set(code, key);
    return [down];
  }

  up(stroke: Stroke): BrowserInput[] {
    const { code } = stroke;
    const key = this.held.get(stroke.code);
    this.held.delete(code);
    return key ? [{ type: "key_up", key, code, modifiers: modifiersOf(stroke, this.apple) }] : [];
  }

  /** Releases every key. It is for when the field loses the focus and will get no keyup events. */
  releaseAll(): BrowserInput[] {
    const ups = [...this.held].map(([code, key]) => ({ type: "key_up", key, code }) as const);
    this.held.clear();
    return ups;
  }
}

export const movesCaret = (input: BrowserInput) => input.type === "key_down" && !MODIFIERS.includes(input.key);

// The byte sequences that the key row's buttons send.

const ARROWS = { left: "D", down: "B", up: "A", right: "C" };

export type Arrow = keyof typeof ARROWS;

/** Full-screen programs enable `application` cursor keys, which send a different sequence. */
export function arrow(name: Arrow, { control, application }: { control: boolean; application: boolean }): string {
  return (control ? "\x1b[1;5" : application ? "\x1bO" : "\x1b[") + ARROWS[name];
}

/** Applies Ctrl to a character. Text with no control code is returned unchanged. */
export function withControl(text: string): string {
  if (text === "?") return "\x7f";
  return /^[ @-_a-z]$/.test(text) ? String.fromCharCode(text.charCodeAt(0) & 0x1f) : text;
}

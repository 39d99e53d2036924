// What the keys that a phone lacks send.

const ARROWS = { left: "D", down: "B", up: "A", right: "C" };

export type Arrow = keyof typeof ARROWS;

/** Full-screen programs ask for the `application` form. */
export function arrow(name: Arrow, { control, application }: { control: boolean; application: boolean }): string {
  return (control ? "\x1b[1;5" : application ? "\x1bO" : "\x1b[") + ARROWS[name];
}

/** Leaves alone whatever has no control form. */
export function withControl(text: string): string {
  if (text === "?") return "\x7f";
  return /^[ @-_a-z]$/.test(text) ? String.fromCharCode(text.charCodeAt(0) & 0x1f) : text;
}

// The host counts text in bytes of UTF-8, and JavaScript does not.

const encoder = new TextEncoder();
// A byte order mark at the start of a piece is text like any other.
const decoder = new TextDecoder("utf-8", { ignoreBOM: true });

export const encode = (text: string) => encoder.encode(text);
export const decode = (bytes: Uint8Array) => decoder.decode(bytes);
export const byteLength = (text: string) => encode(text).length;

/** At most `units` code units, never ending in half a character. */
export function beginning(text: string, units: number): string {
  if (text.length <= units) return text;
  const splitsPair = (text.codePointAt(units - 1) ?? 0) > 0xffff;
  return text.slice(0, splitsPair ? units - 1 : units);
}

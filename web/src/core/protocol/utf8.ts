// UTF-8 conversions. The host measures text in UTF-8 bytes, while JavaScript uses UTF-16 code units.

const encoder = new TextEncoder();
// Keep a leading byte order mark: at the start of a piece, it is part of the text.
const decoder = new TextDecoder("utf-8", { ignoreBOM: true });

export const encode = (text: string) => encoder.encode(text);
export const decode = (bytes: Uint8Array) => decoder.decode(bytes);
export const byteLength = (text: string) => encode(text).length;

/** Cuts `text` to at most `units` code units, without splitting a surrogate pair. */
export function truncateText(text: string, units: number): string {
  if (text.length <= units) return text;
  const splitsPair = (text.codePointAt(units - 1) ?? 0) > 0xffff;
  return text.slice(0, splitsPair ? units - 1 : units);
}

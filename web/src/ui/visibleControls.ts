// Makes visible the characters that could have one name or command read as another.

/** Those that reorder or hide their neighbours become their codes. */
export const reveal = (text: string) =>
  text.replace(/[\u200b\u202a-\u202e\u2066-\u2069]/g, (found) => `\\u${found.charCodeAt(0).toString(16)}`);

/** As `reveal`, for a single line: control characters become their pictures too. */
export const visibleControls = (text: string) =>
  // eslint-disable-next-line no-control-regex -- They are what it looks for.
  reveal(text).replace(/[\0-\x08\n-\x1f]/g, (found) => String.fromCharCode(0x2400 + found.charCodeAt(0)));

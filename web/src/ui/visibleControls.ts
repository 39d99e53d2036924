// Makes control characters visible, so that a name or a command cannot be disguised as another.

/** Replaces zero-width spaces and bidirectional controls with their escape codes. */
export const escapeInvisible = (text: string) =>
  text.replace(/[\u200b\u202a-\u202e\u2066-\u2069]/g, (found) => `\\u${found.charCodeAt(0).toString(16)}`);

/** Like `escapeInvisible`, for a single line: ASCII control characters also become visible symbols. */
export const visibleControls = (text: string) =>
  // eslint-disable-next-line no-control-regex -- They are what it looks for.
  escapeInvisible(text).replace(/[\0-\x08\n-\x1f]/g, (found) => String.fromCharCode(0x2400 + found.charCodeAt(0)));

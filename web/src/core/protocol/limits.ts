// Copies of the host's limits, so that the client can report a problem before it sends anything.

export const MAX_PROMPT = 1 << 20;
export const MAX_ATTACHMENT = 10 << 20;
export const MAX_ATTACHMENTS = 16;
export const MAX_MENTIONS = 32;
export const MAX_REQUEST = 16 << 20;
/** A change with more JSON than this goes through the spool, so that it can resume. */
export const MAX_UNSPOOLED = 32 << 10;
export const MAX_TITLE = 200;
export const MAX_COLS = 1000;
export const MAX_ROWS = 500;
export const MAX_BROWSER_TEXT = 10_000;
export const MIN_PAGE = 200;
export const MAX_PAGE = 3840;

// How a text's colours pass from the worker to the page: as one byte for each character.

export const COLOURS = ["keyword", "string", "literal", "type", "comment", "function", "strong", "emphasis"] as const;

export type Colour = (typeof COLOURS)[number];

/** A byte is 0 for plain text, or `CHANGED`, or else one more than the index of its colour. */
export type Styles = Uint8Array;

/** A word that a diff has changed. It has no colour, since colours lack contrast on its background. */
export const CHANGED = 0xff;

/** Longer code gets no colours. */
export const MAX_COLOURED = 512 << 10;

export interface StyleOptions {
  /** A language's name or a file's path. */
  language: string;
  /** The text is a diff's lines, each of which begins with "+", "-" or " ". Any other line separates hunks. */
  diff?: boolean;
}

export const classOf = (colour: Colour) => `syntax-${colour}`;

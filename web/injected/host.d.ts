/** Tells the host what a field holds after a keystroke. The host defines it. */
declare function reportTyping(json: string): void;

/** Tells the host the page's title, since the browser reports no change to it. */
declare function reportTitle(title: string): void;

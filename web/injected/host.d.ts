/** Tells the host what a field holds after a keystroke. The host defines it. */
declare function reportTyping(json: string): void;

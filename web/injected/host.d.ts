/** Reports a field's value to the host after a keystroke. The host defines this function. */
declare function reportTyping(json: string): void;

/** Reports the page's title to the host, because the browser sends no event when it changes. */
declare function reportTitle(title: string): void;

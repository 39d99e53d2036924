// Forwards typing to the remote page through a hidden text field, which provides dead keys, input methods and
// paste.

import { createStore } from "zustand/vanilla";
import { MAX_BROWSER_TEXT } from "../../core/protocol/limits";
import type { BrowserInput } from "../../core/protocol/types";
import { edits, press } from "./edits";
import { Keys, movesCaret } from "./keys";

/** The field starts with this text, because an on-screen keyboard reports no Backspace in an empty field. */
const BLANK = " ";

type Field = Pick<HTMLTextAreaElement, "value" | "addEventListener" | "focus" | "blur">;

interface Page {
  send: (input: BrowserInput) => void;
  tooLong: () => void;
}

export class Keyboard {
  /** Text that an input method is still composing, which has not been sent to the page. */
  readonly draft = createStore(() => "");
  private field?: Field;
  /** The field's text as last sent to the page. */
  private sentText = BLANK;
  private composing = false;
  /**
   * Whether to send text during composition. Android composes every word as it is typed, and users expect
   * each letter to appear.
   */
  private eager = false;
  /** Whether a tap on a field, rather than the keyboard button, raised the on-screen keyboard. */
  private raisedByTap = false;

  constructor(
    private readonly page: Page,
    private readonly keys: Keys,
  ) {}

  listen(field: Field, signal: AbortSignal): void {
    this.field = field;
    this.clear();
    const on = <K extends keyof HTMLElementEventMap>(type: K, listener: (event: HTMLElementEventMap[K]) => void) =>
      field.addEventListener(type, listener, { signal });

    on("keydown", (event) => {
      this.eager = event.key === "Unidentified";
      const inputs = this.keys.down(event);
      if (inputs.length) event.preventDefault();
      if (inputs.some(movesCaret)) this.commit();
      this.send(inputs);
    });
    on("keyup", (event) => this.send(this.keys.up(event)));
    on("beforeinput", (event) => {
      if (event.inputType !== "insertLineBreak" && event.inputType !== "insertParagraph") return;
      event.preventDefault();
      this.commit();
      this.send(press("Enter", "Enter"));
    });
    on("compositionstart", () => (this.composing = true));
    on("compositionupdate", ({ data }) => this.draft.setState(this.eager ? "" : data));
    on("compositionend", () => {
      this.composing = false;
      this.draft.setState("");
      this.changed();
    });
    on("input", () => this.changed());
    on("paste", (event) => {
      event.preventDefault();
      this.paste(event.clipboardData?.getData("text/plain") ?? "");
    });
    on("blur", () => {
      this.raisedByTap = false;
      this.commit();
      this.send(this.keys.releaseAll());
    });
  }

  /** Raises the on-screen keyboard for a tap on a field, and lowers it again for a tap elsewhere. */
  tapped(onField: boolean): void {
    if (onField) this.field?.focus({ preventScroll: true });
    else if (this.raisedByTap) this.field?.blur();
    this.raisedByTap = onField;
  }

  paste(text: string): void {
    this.commit();
    if (text) this.send([{ type: "text", text }]);
  }

  /** Sends any text still being composed and clears the field. Call it before the page's caret moves. */
  commit(): void {
    this.sendChanges();
    this.clear();
  }

  /** Clears the field without sending, for when the page may not have received what was typed. */
  clear(): void {
    if (this.field && this.field.value !== BLANK) this.field.value = BLANK;
    this.sentText = BLANK;
    this.composing = false;
    this.draft.setState("");
  }

  /**
   * The text stays in the field until the caret moves, because a keyboard suggestion may still replace it.
   */
  private changed(): void {
    if (!this.composing || this.eager) this.sendChanges();
    if (!this.composing && !this.sentText) this.clear();
  }

  private sendChanges(): void {
    const before = this.sentText;
    const after = this.field?.value ?? BLANK;
    this.sentText = after;
    // Text that was too long never reached the page, so later edits must not send Backspaces for it.
    if (!this.send(edits(before, after))) this.clear();
  }

  private send(inputs: BrowserInput[]): boolean {
    const fits = inputs.every((input) => input.type !== "text" || Array.from(input.text).length <= MAX_BROWSER_TEXT);
    if (fits) inputs.forEach((input) => this.page.send(input));
    else this.page.tooLong();
    return fits;
  }
}

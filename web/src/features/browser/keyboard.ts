// Typing into the page through a hidden field, which is what gives it dead keys, input methods and paste.

import { createStore } from "zustand/vanilla";
import { MAX_BROWSER_TEXT } from "../../core/protocol/limits";
import type { BrowserInput } from "../../core/protocol/types";
import { edits, press } from "./edits";
import { Keys, movesCaret } from "./keys";

/** An on-screen keyboard says nothing of a Backspace that has nothing to delete. */
const BLANK = " ";

type Field = Pick<HTMLTextAreaElement, "value" | "addEventListener">;

interface Page {
  send: (input: BrowserInput) => void;
  tooLong: () => void;
}

export class Keyboard {
  /** What an input method has not yet settled on, and the page has not been given. */
  readonly draft = createStore(() => "");
  private field?: Field;
  /** The field's text, as far as the page has been told of it. */
  private told = BLANK;
  private composing = false;
  /** Android composes every word as it is typed, and people expect to see its letters arrive. */
  private eager = false;

  constructor(
    private readonly page: Page,
    private readonly keys: Keys,
  ) {}

  listen(field: Field, signal: AbortSignal): void {
    this.field = field;
    this.clear();
    const on = <K extends keyof HTMLElementEventMap>(type: K, hear: (event: HTMLElementEventMap[K]) => void) =>
      field.addEventListener(type, hear, { signal });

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
      this.commit();
      this.send(this.keys.releaseAll());
    });
  }

  paste(text: string): void {
    this.commit();
    if (text) this.send([{ type: "text", text }]);
  }

  /** Sends what is still being composed, and forgets it all: the page's caret is about to be somewhere else. */
  commit(): void {
    this.catchUp();
    this.clear();
  }

  /** Forgets without sending, for when the page may not have what was typed. */
  clear(): void {
    if (this.field && this.field.value !== BLANK) this.field.value = BLANK;
    [this.told, this.composing] = [BLANK, false];
    this.draft.setState("");
  }

  /** The text stays in the field until the caret moves, since a suggestion may yet replace it. */
  private changed(): void {
    if (!this.composing || this.eager) this.catchUp();
    if (!this.composing && !this.told) this.clear();
  }

  private catchUp(): void {
    const [before, after] = [this.told, this.field?.value ?? BLANK];
    this.told = after;
    // The page never had what was too long, so nothing there must be deleted in its name.
    if (!this.send(edits(before, after))) this.clear();
  }

  private send(inputs: BrowserInput[]): boolean {
    const fits = inputs.every((input) => input.type !== "text" || Array.from(input.text).length <= MAX_BROWSER_TEXT);
    if (fits) inputs.forEach((input) => this.page.send(input));
    else this.page.tooLong();
    return fits;
  }
}

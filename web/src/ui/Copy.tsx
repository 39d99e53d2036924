// Copies text to the clipboard, with a fallback for plain HTTP.

import { Check, Copy } from "lucide-react";
import { useState } from "react";
import { t } from "../core/i18n";
import { explain } from "../core/i18n/explain";
import { IconButton } from "./IconButton";
import { toast } from "./Toasts";

/** A text, or a function that fetches it. */
type Copied = string | (() => Promise<string>);

export async function copy(text: Copied): Promise<void> {
  if (typeof text !== "string") return copyFetched(text());
  if (isSecureContext) return navigator.clipboard.writeText(text);
  const field = document.createElement("textarea");
  const focused = document.activeElement;
  field.className = "unseen";
  field.readOnly = true;
  field.value = text;
  // While a modal dialog is open, only elements inside it can be selected.
  (document.querySelector("dialog[open]") ?? document.body).append(field);
  field.select();
  // eslint-disable-next-line @typescript-eslint/no-deprecated -- An insecure origin has nothing else.
  const copied = document.execCommand("copy");
  field.remove();
  if (focused instanceof HTMLElement) focused.focus();
  if (!copied) throw new DOMException(t("action.copyFailed"));
}

/** Safari allows a clipboard write only during the tap, so start it at once with a promise of the text. */
async function copyFetched(text: Promise<string>): Promise<void> {
  if (!isSecureContext || !("ClipboardItem" in window)) return copy(await text);
  const blob = text.then((whole) => new Blob([whole], { type: "text/plain" }));
  await Promise.all([blob, navigator.clipboard.write([new ClipboardItem({ "text/plain": blob })])]);
}

export function CopyButton({ text }: { text: Copied }) {
  const [copied, setCopied] = useState(false);
  function confirm() {
    setCopied(true);
    setTimeout(() => setCopied(false), 1500);
  }
  const refuse = (error: unknown) => toast(error instanceof DOMException ? t("action.copyFailed") : explain(error));
  return (
    <IconButton
      icon={copied ? Check : Copy}
      label={t(copied ? "action.copied" : "action.copy")}
      onClick={() => void copy(text).then(confirm, refuse)}
    />
  );
}

export function Command({ text }: { text: string }) {
  return (
    <div className="command">
      <code>{text}</code>
      <CopyButton text={text} />
    </div>
  );
}

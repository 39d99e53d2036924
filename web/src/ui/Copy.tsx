// Copying to the clipboard, on plain HTTP too.

import { Check, Copy } from "lucide-react";
import { useState } from "react";
import { t } from "../i18n";
import { IconButton } from "./IconButton";
import { toast } from "./Toasts";

export async function copy(text: string): Promise<void> {
  if (isSecureContext) return navigator.clipboard.writeText(text);
  const [field, focused] = [document.createElement("textarea"), document.activeElement];
  field.className = "unseen";
  field.readOnly = true;
  field.value = text;
  // Outside an open dialog, nothing can be selected.
  (document.querySelector("dialog[open]") ?? document.body).append(field);
  field.select();
  // eslint-disable-next-line @typescript-eslint/no-deprecated -- An insecure origin has nothing else.
  const copied = document.execCommand("copy");
  field.remove();
  if (focused instanceof HTMLElement) focused.focus();
  if (!copied) throw new DOMException(t("action.copyFailed"));
}

export function CopyButton({ text }: { text: string }) {
  const [copied, setCopied] = useState(false);
  function confirm() {
    setCopied(true);
    setTimeout(() => setCopied(false), 1500);
  }
  return (
    <IconButton
      icon={copied ? Check : Copy}
      label={t(copied ? "action.copied" : "action.copy")}
      onClick={() => void copy(text).then(confirm, () => toast(t("action.copyFailed")))}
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

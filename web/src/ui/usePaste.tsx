// Pasting with a button, for screens that have no text field to long-press.

import { useState, type ReactNode } from "react";
import { t } from "../core/i18n";
import { Form } from "./Form";
import { Sheet } from "./Sheet";

/** Returns the button's handler, and a fallback sheet for the caller to render. */
export function usePaste(onPaste: (text: string) => void): [() => void, ReactNode] {
  const [asking, setAsking] = useState(false);
  async function paste() {
    try {
      onPaste(await navigator.clipboard.readText());
    } catch {
      // An insecure origin has no clipboard API, and the user may deny the permission.
      setAsking(true);
    }
  }
  return [() => void paste(), asking && <PasteSheet onPaste={onPaste} onClose={() => setAsking(false)} />];
}

function PasteSheet({ onPaste, onClose }: { onPaste: (text: string) => void; onClose: () => void }) {
  const [text, setText] = useState("");
  function submit() {
    onPaste(text);
    onClose();
  }
  return (
    <Sheet title={t("keys.paste")} onClose={onClose}>
      <Form submit={submit}>
        <label className="field">
          <span className="soft">{t("keys.pasteHint")}</span>
          <textarea
            className="input mono"
            rows={3}
            autoCapitalize="off"
            autoComplete="off"
            autoCorrect="off"
            spellCheck={false}
            value={text}
            onChange={(event) => setText(event.target.value)}
          />
        </label>
        <button className="button primary" disabled={!text}>
          {t("keys.insert")}
        </button>
      </Form>
    </Sheet>
  );
}

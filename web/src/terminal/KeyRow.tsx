// The keys that a phone's keyboard lacks.

import { ArrowDown, ArrowLeft, ArrowRight, ArrowUp, ClipboardPaste } from "lucide-react";
import { useState } from "react";
import { useStore } from "zustand";
import { t } from "../i18n";
import { Form } from "../ui/Form";
import { Sheet } from "../ui/Sheet";
import type { Emulator } from "./emulator";

const ARROWS = [
  ["left", ArrowLeft],
  ["down", ArrowDown],
  ["up", ArrowUp],
  ["right", ArrowRight],
] as const;

export function KeyRow({ emulator }: { emulator: Emulator }) {
  const control = useStore(emulator.control);
  const [asking, setAsking] = useState(false);

  function holdControl() {
    emulator.control.setState(!control);
    emulator.focus();
  }

  async function paste() {
    try {
      emulator.paste(await navigator.clipboard.readText());
    } catch {
      // An insecure origin has no clipboard, and a person may refuse it.
      setAsking(true);
    }
  }

  return (
    <>
      {/* Taking the focus would close the keyboard. */}
      <div className="key-row" role="group" aria-label={t("keys.title")} onMouseDown={(it) => it.preventDefault()}>
        <button onClick={() => emulator.press("escape")}>{t("keys.escape")}</button>
        <button onClick={() => emulator.press("tab")}>{t("keys.tab")}</button>
        <button aria-pressed={control} onClick={holdControl}>
          {t("keys.control")}
        </button>
        {ARROWS.map(([name, Icon]) => (
          <button key={name} aria-label={t(`keys.${name}`)} onClick={() => emulator.press(name)}>
            <Icon />
          </button>
        ))}
        <button aria-label={t("keys.paste")} onClick={() => void paste()}>
          <ClipboardPaste />
        </button>
      </div>
      {asking && <PasteSheet onPaste={(text) => emulator.paste(text)} onClose={() => setAsking(false)} />}
    </>
  );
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

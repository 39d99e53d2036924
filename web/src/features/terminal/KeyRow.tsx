// A row of buttons for the terminal keys that a phone's keyboard lacks.

import { ArrowDown, ArrowLeft, ArrowRight, ArrowUp, ClipboardPaste } from "lucide-react";
import { useStore } from "zustand";
import { t } from "../../core/i18n";
import { usePaste } from "../../ui/usePaste";
import type { Emulator } from "./emulator";

const ARROWS = [
  ["left", ArrowLeft],
  ["down", ArrowDown],
  ["up", ArrowUp],
  ["right", ArrowRight],
] as const;

export function KeyRow({ emulator }: { emulator: Emulator }) {
  const control = useStore(emulator.control);
  const [paste, sheet] = usePaste((text) => emulator.paste(text));

  function holdControl() {
    emulator.control.setState(!control);
    emulator.focus();
  }

  return (
    <>
      {/* These buttons must not take the focus, which would close the on-screen keyboard. */}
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
        <button aria-label={t("keys.paste")} onClick={paste}>
          <ClipboardPaste />
        </button>
      </div>
      {sheet}
    </>
  );
}

// A terminal's output as plain text, which a finger can select and a screen reader can read.

import { useEffect, useRef } from "react";
import { t } from "../../core/i18n";
import { Sheet } from "../../ui/Sheet";

export function TextSheet({ text, onClose }: { text: string; onClose: () => void }) {
  const block = useRef<HTMLPreElement>(null);
  useEffect(() => {
    block.current?.scrollTo(0, block.current.scrollHeight);
  }, []);
  return (
    <Sheet title={t("terminal.textTitle")} onClose={onClose}>
      <pre ref={block} className="terminal-text verbatim" tabIndex={0}>
        {text}
      </pre>
    </Sheet>
  );
}

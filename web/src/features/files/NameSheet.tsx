// Asks for the name of a file or a folder.

import { useState } from "react";
import { t } from "../../core/i18n";
import { Form } from "../../ui/Form";
import { Problem } from "../../ui/Page";
import { Sheet } from "../../ui/Sheet";
import { useAction } from "../../ui/useAction";

/** A text input drops line breaks, so they are replaced with Unicode control pictures while being edited. */
const escapeLineBreaks = (name: string) => name.replaceAll("\n", "␊").replaceAll("\r", "␍");
const unescapeLineBreaks = (name: string) => name.replaceAll("␊", "\n").replaceAll("␍", "\r");

interface Props {
  title: string;
  verb: string;
  hint?: string;
  initial?: string;
  /** Whether `initial` may be submitted unchanged. */
  suggested?: boolean;
  act: (name: string) => Promise<unknown>;
  onClose: () => void;
}

export function NameSheet({ title, verb, hint, initial = "", suggested, act, onClose }: Props) {
  const [name, setName] = useState(escapeLineBreaks(initial));
  const { run, busy, error } = useAction();
  const untouched = name === escapeLineBreaks(initial);
  return (
    <Sheet title={title} onClose={onClose}>
      <Form submit={() => run(() => act(unescapeLineBreaks(name)).then(onClose))}>
        <input
          className="input"
          type="text"
          aria-label={t("files.name")}
          autoCapitalize="none"
          autoComplete="off"
          spellCheck={false}
          required
          value={name}
          onFocus={({ target }) => {
            const start = name.lastIndexOf("/") + 1;
            const dot = name.lastIndexOf(".");
            if (untouched) target.setSelectionRange(start, dot > start ? dot : name.length);
          }}
          onChange={(event) => setName(event.target.value)}
        />
        {hint && <p className="soft">{hint}</p>}
        <Problem error={error} />
        <button className="button primary" disabled={busy || (untouched && !suggested)}>
          {verb}
        </button>
      </Form>
    </Sheet>
  );
}

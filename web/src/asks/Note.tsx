// A refusal, with a few words on why.

import { useState } from "react";
import { t } from "../i18n";
import { Form } from "../ui/Form";

interface Props {
  label: string;
  verb: string;
  disabled: boolean;
  onSend: (note?: string) => void;
  onCancel: () => void;
}

export function Note({ label, verb, disabled, onSend, onCancel }: Props) {
  const [text, setText] = useState("");
  return (
    <Form submit={() => onSend(text.trim() || undefined)}>
      <label className="field">
        <span className="label">{label}</span>
        <textarea className="input" rows={2} autoFocus value={text} onChange={({ target }) => setText(target.value)} />
      </label>
      <div className="actions fill">
        <button type="button" className="button" onClick={onCancel}>
          {t("action.cancel")}
        </button>
        <button className="button primary" data-guarded disabled={disabled}>
          {verb}
        </button>
      </div>
    </Form>
  );
}

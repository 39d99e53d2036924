// The form for refusing an ask, with an optional reason.

import { t } from "../../core/i18n";
import { Form } from "../../ui/Form";

interface Props {
  label: string;
  verb: string;
  disabled: boolean;
  text: string;
  onType: (text: string) => void;
  onSend: (note?: string) => void;
  onCancel: () => void;
}

export function RefusalNote({ label, verb, disabled, text, onType, onSend, onCancel }: Props) {
  return (
    <Form submit={() => onSend(text.trim() || undefined)}>
      <label className="field">
        <span className="label">{label}</span>
        <textarea
          className="input"
          rows={2}
          autoFocus={!text}
          value={text}
          onChange={({ target }) => onType(target.value)}
        />
      </label>
      <div className="actions fill">
        <button type="button" className="button" data-guarded onClick={onCancel}>
          {t("action.cancel")}
        </button>
        <button className="button primary" data-guarded disabled={disabled}>
          {verb}
        </button>
      </div>
    </Form>
  );
}

// The card body for an agent's question, shown as a form.

import { t } from "../../core/i18n";
import type { Field } from "../../core/protocol/types";
import { Form } from "../../ui/Form";
import { Option } from "../../ui/Option";
import { toggled } from "../../ui/toggled";
import { useWholeDetail, type AskBodyProps } from "./askBody";

export function Question({ ask, answer, disabled, draft, setDraft }: AskBodyProps) {
  const { detail } = useWholeDetail(ask);
  const values = new Map(draft?.fields);
  const setValues = (next: typeof values) =>
    setDraft({ kind: "question", text: asMessage(ask.fields, next), fields: [...next] });
  const accept = ask.options.find(({ effect }) => effect.startsWith("allow"));
  const decline = ask.options.find(({ effect }) => effect.startsWith("reject"));
  const complete = ask.fields.every(({ key, required }) => !required || values.get(key)?.length);
  return (
    <Form submit={() => answer({ option: accept?.id, fields: Object.fromEntries(values) })}>
      {detail && <p className="verbatim">{detail}</p>}
      {ask.fields.map((field) => (
        <Input
          key={field.key}
          field={field}
          value={values.get(field.key) ?? []}
          set={(value) => setValues(new Map(values).set(field.key, value))}
        />
      ))}
      <div className="actions fill verdicts">
        <button
          type="button"
          className="button"
          data-guarded
          disabled={disabled}
          onClick={() => answer({ option: decline?.id })}
        >
          {t("ask.decline")}
        </button>
        <button className="button primary" data-guarded disabled={disabled || !complete}>
          {t("ask.submit")}
        </button>
      </div>
    </Form>
  );
}

const choicesOf = ({ kind, choices }: Field) =>
  kind === "boolean"
    ? [
        { value: "true", name: t("ask.yes"), description: "" },
        { value: "false", name: t("ask.no"), description: "" },
      ]
    : choices;

/** Formats the answers so far, one per line. This text moves to the composer if the question closes. */
function asMessage(fields: Field[], values: Map<string, string[]>): string {
  const lines = fields.flatMap((field) => {
    const names = values
      .get(field.key)
      ?.map((value) => choicesOf(field).find((it) => it.value === value)?.name ?? value);
    return names?.length ? `${field.title}: ${names.join(", ")}` : [];
  });
  return lines.join("\n");
}

function Input({ field, value, set }: { field: Field; value: string[]; set: (value: string[]) => void }) {
  const { kind, key, description } = field;
  const title = (
    <>
      {field.title} {field.required && <span className="tag">{t("ask.required")}</span>}
    </>
  );
  if (kind === "text" || kind === "number" || kind === "integer") {
    return (
      <label className="field">
        <span className="label">{title}</span>
        {description && <span className="soft">{description}</span>}
        <input
          className="input"
          type={kind === "text" ? "text" : "number"}
          step={kind === "number" ? "any" : undefined}
          value={value[0] ?? ""}
          onChange={({ target }) => set(target.value ? [target.value] : [])}
        />
      </label>
    );
  }

  const several = kind === "any_of";
  return (
    <fieldset className="field">
      <legend className="label">{title}</legend>
      {description && <span className="soft">{description}</span>}
      <div className="card">
        {choicesOf(field).map((choice) => (
          <Option
            key={choice.value}
            type={several ? "checkbox" : "radio"}
            name={key}
            label={choice.name}
            hint={choice.description}
            checked={value.includes(choice.value)}
            onChange={() => set(several ? toggled(value, choice.value) : [choice.value])}
          />
        ))}
      </div>
    </fieldset>
  );
}

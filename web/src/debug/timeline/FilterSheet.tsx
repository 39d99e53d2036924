// The form for the Timeline's filters.

import { useContext, useId, useState, type ComponentProps } from "react";
import { t } from "../../core/i18n";
import type { LoggedEvent } from "../../core/protocol/types";
import { Field } from "../../ui/Field";
import { Form } from "../../ui/Form";
import { Sheet } from "../../ui/Sheet";
import { toggled } from "../../ui/toggled";
import { DevicesContext, KIND_NAMES, useDeviceName } from "../workbench/names";
import { listOf, type Filters } from "./filters";

interface Props {
  filters: Filters;
  whole: boolean;
  events: LoggedEvent[];
  onChange: (filters: Filters) => void;
  onClose: () => void;
}

/** Formats a time for a `datetime-local` input: in this device's time zone, with no offset. */
function local(time = ""): string {
  const date = new Date(time);
  const shifted = new Date(date.getTime() - date.getTimezoneOffset() * 60_000);
  return Number.isNaN(shifted.getTime()) ? "" : shifted.toISOString().slice(0, 19);
}

export function FilterSheet({ filters, whole, events, onChange, onClose }: Props) {
  const [draft, setDraft] = useState({ ...filters, since: local(filters.since), until: local(filters.until) });
  const nameOf = useDeviceName();
  const types = useId();
  const seen = [...useContext(DevicesContext).map(({ id }) => id), ...events.map(({ device }) => device), draft.device];
  const kinds = listOf(draft.kinds) ?? [];
  const toggle = (kind: string) => setDraft({ ...draft, kinds: toggled(kinds, kind).join() });
  const field = (name: keyof Filters, input: Omit<ComponentProps<"input">, "onChange">) => (
    <Field
      label={t(`filter.${name}`)}
      required={false}
      value={draft[name] ?? ""}
      onChange={(value) => setDraft({ ...draft, [name]: value })}
      {...input}
    />
  );
  function apply(next: Filters) {
    onClose();
    onChange(next);
  }
  const toUtc = (time: string) => time && new Date(time).toISOString();

  return (
    <Sheet title={t("filter.title")} onClose={onClose}>
      <Form submit={() => apply({ ...draft, since: toUtc(draft.since), until: toUtc(draft.until) })}>
        {whole && (
          <fieldset>
            <legend className="label">{t("filter.kinds")}</legend>
            <div className="actions">
              {KIND_NAMES.map((kind) => (
                <button
                  key={kind}
                  type="button"
                  className="chip"
                  aria-pressed={kinds.includes(kind)}
                  onClick={() => toggle(kind)}
                >
                  {t(`kind.${kind}`)}
                </button>
              ))}
            </div>
          </fieldset>
        )}
        {field("types", { type: "search", list: types, placeholder: t("filter.typesHint") })}
        <datalist id={types}>
          {[...new Set(events.map(({ type }) => type))].sort().map((type) => (
            <option key={type} value={type} />
          ))}
        </datalist>
        <div className="filter-pair times">
          {field("since", { type: "datetime-local", step: 1, max: "9999-12-31T00:00" })}
          {field("until", { type: "datetime-local", step: 1, max: "9999-12-31T00:00" })}
        </div>
        <div className="filter-pair">
          {field("first", { type: "number", min: 1 })}
          {field("last", { type: "number", min: 1 })}
        </div>
        <div className="filter-pair">
          <label className="field">
            <span className="label">{t("filter.device")}</span>
            <select
              className="input"
              value={draft.device ?? ""}
              onChange={({ target }) => setDraft({ ...draft, device: target.value })}
            >
              <option value="">{t("filter.anyDevice")}</option>
              {[...new Set(seen)].map(
                (device) =>
                  device && (
                    <option key={device} value={device}>
                      {nameOf(device)}
                    </option>
                  ),
              )}
            </select>
          </label>
          {field("cause", {
            type: "search",
            pattern: "\\s*[0-9a-fA-F\\-]{36}\\s*",
            placeholder: t("filter.causeHint"),
          })}
        </div>
        <div className="actions fill filter-actions">
          <button type="button" className="button" onClick={() => apply({})}>
            {t("filter.clear")}
          </button>
          <button className="button primary">{t("filter.apply")}</button>
        </div>
      </Form>
    </Sheet>
  );
}

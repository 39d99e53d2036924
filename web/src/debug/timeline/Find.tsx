// Finds the revision at which a field of the state took a value.

import { useState } from "react";
import { t } from "../../core/i18n";
import type { JsonValue } from "../../core/protocol/types";
import { query } from "../../core/tunnel/calls";
import { Field } from "../../ui/Field";
import { Form } from "../../ui/Form";
import { Problem } from "../../ui/Page";
import { Sheet } from "../../ui/Sheet";
import { useLatest } from "../workbench/useLatest";
import { hrefOf } from "./events";

export interface FindQuery {
  field: string;
  value: string;
}

/** Parses the value as JSON, or else as a plain string, so that a word needs no quotes. */
function parse(text: string): JsonValue {
  try {
    return JSON.parse(text) as JsonValue;
  } catch {
    return text;
  }
}

interface Props {
  stream: string;
  revision: number;
  search: FindQuery;
  onClose: () => void;
}

export function Find({ stream, revision, search, onClose }: Props) {
  const [field, setField] = useState(search.field);
  const [value, setValue] = useState(search.value);
  const [asked, setAsked] = useState<FindQuery & { from?: number; attempt: number }>();
  const answer = useLatest(asked ?? null, async (connection, { field, value, from }, signal) => {
    const found = await query(connection, "log.find", { stream, field, value: parse(value), from }, signal);
    if (!found) return null;
    onClose();
    location.assign(hrefOf(found));
    return found;
  });
  const find = (from?: number) => setAsked({ field: field.trim(), value, from, attempt: (asked?.attempt ?? 0) + 1 });
  const busy = asked && answer.stale;
  return (
    <Sheet title={t("find.title")} onClose={onClose}>
      <Form submit={() => find()}>
        <p className="soft">{t("find.hint")}</p>
        <Field label={t("find.field")} placeholder="queue.0.blocked" value={field} onChange={setField} />
        <Field label={t("find.value")} value={value} onChange={setValue} />
        <Problem error={!busy && (answer.value === null ? t("find.never") : answer.error)} />
        <div className="actions fill">
          <button
            type="button"
            className="button"
            disabled={busy || !field || !value}
            onClick={() => find(revision + 1)}
          >
            {t("find.next", { revision })}
          </button>
          <button className="button primary" disabled={busy}>
            {t(busy ? "search.searching" : "find.first")}
          </button>
        </div>
      </Form>
    </Sheet>
  );
}

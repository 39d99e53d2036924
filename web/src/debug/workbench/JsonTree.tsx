// Renders a JSON value, such as a state or an event's data, as a collapsible tree.

import { ChevronRight } from "lucide-react";
import { useState } from "react";
import { t } from "../../core/i18n";
import type { JsonValue } from "../../core/protocol/types";

/** Fields of one object, or items of one array, that are shown at first and with each "more". */
const PAGE = 100;
/** A branch deeper than this starts collapsed. */
const OPEN_DEPTH = 2;
/** A branch with more fields than this starts collapsed. */
const OPEN_FIELDS = 12;

interface Options {
  /** Paths such as `queue.0.blocked`. These fields are highlighted, and their ancestors are expanded. */
  changed?: string[];
  onPick?: (field: string, value: JsonValue) => void;
}

export const fieldsOf = (value: JsonValue) => (value && typeof value === "object" ? Object.entries(value) : []);

export function JsonTree({ value, label, ...options }: { value: JsonValue; label: string } & Options) {
  return (
    <div className="json" role="group" aria-label={label}>
      {fieldsOf(value).length ? <Fields value={value} path={[]} {...options} /> : <Scalar value={value} />}
    </div>
  );
}

type Props = { value: JsonValue; path: string[] } & Options;

function Fields({ value, path, ...options }: Props) {
  const [shown, setShown] = useState(PAGE);
  const fields = fieldsOf(value);
  return (
    <>
      {fields.slice(0, shown).map(([name, inner]) => (
        <Node key={name} value={inner} path={[...path, name]} {...options} />
      ))}
      {fields.length > shown && (
        <button className="button small quiet" onClick={() => setShown(shown + PAGE)}>
          {t("list.more")}
        </button>
      )}
    </>
  );
}

function Node(props: Props) {
  const { value, path, changed = [], onPick } = props;
  const [chosen, setChosen] = useState<boolean>();
  const field = path.join(".");
  const count = fieldsOf(value).length;
  const line = { className: "json-line", "data-field": field, "data-changed": changed.includes(field) };
  const name = <span className="json-name">{path.at(-1)}</span>;
  if (!count) {
    const leaf = (
      <>
        {name} <Scalar value={value} />
      </>
    );
    if (!onPick) return <div {...line}>{leaf}</div>;
    return (
      <button {...line} title={t("timeline.findThis")} onClick={() => onPick(field, value)}>
        {leaf}
      </button>
    );
  }
  const touched = changed.some((it) => it === field || it.startsWith(`${field}.`));
  const open = chosen ?? (touched || (path.length <= OPEN_DEPTH && count <= OPEN_FIELDS));
  return (
    <>
      <button {...line} aria-expanded={open} onClick={() => setChosen(!open)}>
        <ChevronRight />
        {name} <span className="json-nothing">{Array.isArray(value) ? `[${count}]` : `{${count}}`}</span>
      </button>
      {open && (
        <div className="json-inner">
          <Fields {...props} />
        </div>
      )}
    </>
  );
}

function Scalar({ value }: { value: JsonValue }) {
  const tone = typeof value === "string" ? "text" : typeof value === "object" ? "nothing" : "number";
  return <span className={`json-${tone}`}>{typeof value === "string" ? `"${value}"` : JSON.stringify(value)}</span>;
}

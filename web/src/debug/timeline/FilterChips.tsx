// Shows the active filters as chips. Pressing a chip removes its filter.

import { X } from "lucide-react";
import { t } from "../../core/i18n";
import { preciseDateAndTime } from "../../core/i18n/format";
import { shortId, useDeviceName } from "../workbench/names";
import { FILTERS, listOf, type Filters } from "./filters";

export function FilterChips({ filters, onChange }: { filters: Filters; onChange: (filters: Filters) => void }) {
  const nameOf = useDeviceName();
  const words: Partial<Record<keyof Filters, (value: string) => string>> = {
    kinds: (list) => (listOf(list) ?? []).map((kind) => t(`kind.${kind}`, kind)).join(", "),
    since: preciseDateAndTime,
    until: preciseDateAndTime,
    device: nameOf,
    cause: (id) => `…${shortId(id)}`,
  };
  const chosen = FILTERS.filter((name) => filters[name]);
  if (!chosen.length) return null;
  return (
    <div className="chip-strip" role="group" aria-label={t("filter.title")}>
      {chosen.map((name) => (
        <button
          key={name}
          className="chip"
          title={t("filter.remove")}
          onClick={() => onChange({ ...filters, [name]: "" })}
        >
          <span className="soft">{t(`filter.${name}`)}</span>
          <span className="clip">{(words[name] ?? String)(filters[name] ?? "")}</span>
          <X />
        </button>
      ))}
    </div>
  );
}

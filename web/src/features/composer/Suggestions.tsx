// The list of completions above the composer.

import { t } from "../../core/i18n";
import type { Suggestion } from "./useSuggestions";

interface Props {
  id: string;
  items: Suggestion[];
  active: number;
  pick: (item: Suggestion) => void;
}

function keepInView(element: HTMLElement | null) {
  element?.scrollIntoView({ block: "nearest" });
}

export function Suggestions({ id, items, active, pick }: Props) {
  if (!items.length) return null;
  return (
    // A press here must leave the focus in the text field, so that a phone's keyboard stays open.
    <ul
      id={id}
      className="suggestions"
      role="listbox"
      aria-label={t("composer.suggestions")}
      onMouseDown={(event) => event.preventDefault()}
    >
      {items.map((item, index) => (
        <li
          key={item.text}
          id={`${id}-${index}`}
          ref={index === active ? keepInView : undefined}
          role="option"
          aria-selected={index === active}
          onClick={() => pick(item)}
        >
          <code>{item.text}</code> {item.hint && <i className="soft">{item.hint}</i>}
          {item.description && <p className="soft clip">{item.description}</p>}
        </li>
      ))}
    </ul>
  );
}

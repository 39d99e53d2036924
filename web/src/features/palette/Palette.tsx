// The command palette: type a few letters, and go to a page, a conversation or a workspace.

import { useId, useState, type KeyboardEvent } from "react";
import { useHostViews } from "../host/allHosts";
import { useHost } from "../host/hooks";
import { t } from "../../core/i18n";
import { href, type Route } from "../../core/navigation/route";
import { Mark } from "../list/Mark";
import { useTools } from "../tools/available";
import { Sheet } from "../../ui/Sheet";
import { findCommands, type Command } from "./commands";
import { closePalette } from "./keys";
import "./palette.css";

/** The next and the previous conversation can be the same one, so the route alone does not identify a command. */
const idOf = ({ route, keys = "" }: Command) => href(route) + keys;

function keepInView(element: HTMLElement | null) {
  element?.scrollIntoView({ block: "nearest" });
}

export function Palette({ route }: { route: Route }) {
  const host = useHost();
  const views = useHostViews();
  const tools = useTools();
  const list = useId();
  const [query, setQuery] = useState("");
  // The highlight follows its command when a conversation's activity reorders the list.
  const [chosen, setChosen] = useState<string>();
  const open = views.find((it) => it.host === host);
  const commands = open ? findCommands(query, views, open, route, tools) : [];
  const active = Math.max(0, commands.map(idOf).indexOf(chosen ?? ""));

  function run(command?: Command) {
    if (!command) return;
    closePalette();
    location.assign(href(command.route));
  }

  function onKeyDown(event: KeyboardEvent) {
    if (event.nativeEvent.isComposing || !["Enter", "ArrowDown", "ArrowUp"].includes(event.key)) return;
    event.preventDefault();
    if (event.key === "Enter") return run(commands[active]);
    const next = commands.at((active + (event.key === "ArrowDown" ? 1 : -1)) % commands.length);
    setChosen(next && idOf(next));
  }

  return (
    <Sheet title={t("palette.title")} onClose={closePalette}>
      <input
        className="input"
        type="text"
        role="combobox"
        aria-label={t("palette.hint")}
        aria-expanded={commands.length > 0}
        aria-controls={list}
        aria-activedescendant={commands.length ? `${list}-${active}` : undefined}
        placeholder={t("palette.hint")}
        autoComplete="off"
        spellCheck={false}
        maxLength={200}
        value={query}
        onChange={({ target }) => {
          setQuery(target.value);
          setChosen(undefined);
        }}
        onKeyDown={onKeyDown}
      />
      <div className="commands">
        {!commands.length && (
          <p className="soft aside" role="status">
            {t("palette.nothing")}
          </p>
        )}
        <ul id={list} role="listbox" aria-label={t("palette.title")} hidden={!commands.length}>
          {commands.map((command, index) => (
            <li
              key={idOf(command)}
              id={`${list}-${index}`}
              ref={index === active ? keepInView : undefined}
              role="option"
              aria-selected={index === active}
              onClick={() => run(command)}
            >
              {command.signal && <Mark signal={command.signal} />}
              <span className="clip grow">{command.label}</span>
              {command.hint && <span className="soft clip">{command.hint}</span>}
              {command.keys && <kbd>{command.keys}</kbd>}
            </li>
          ))}
        </ul>
      </div>
    </Sheet>
  );
}

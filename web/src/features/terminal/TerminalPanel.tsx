// The Terminal panel, which shows a workspace's terminals as tabs.

import { History, Plus, TextSelect, Trash2 } from "lucide-react";
import { useRef, useState } from "react";
import { useCan, useChange, useFeed } from "../host/hooks";
import { t } from "../../core/i18n";
import type { ConversationId, Terminal, TerminalId, Workspace } from "../../core/protocol/types";
import { tab } from "../../core/storage/tab";
import { useOpenInBrowser } from "../browser/useOpenInBrowser";
import { useToolShown } from "../tools/visibility";
import { IconButton } from "../../ui/IconButton";
import { Empty, Problem } from "../../ui/Page";
import { Confirm, Sheet } from "../../ui/Sheet";
import { Tabs } from "../../ui/Tabs";
import { useAction } from "../../ui/useAction";
import { WorkbenchLinks } from "../host/WorkbenchLinks";
import { estimateSize, type Emulator } from "./emulator";
import { TerminalView } from "./TerminalView";
import { TextSheet } from "./TextSheet";
import "./terminal.css";

/** How many recently shown terminals keep their emulator. Others are redrawn from the host's screen. */
const MAX_EMULATORS = 8;

interface Props {
  workspace: Workspace;
  conversation?: ConversationId;
}

export default function TerminalPanel({ workspace, conversation }: Props) {
  const openInBrowser = useOpenInBrowser(workspace.id, conversation);
  const shown = useToolShown();
  const change = useChange();
  const opening = useAction("toast");
  const closing = useAction("toast");
  const { value, error } = useFeed("terminal.list", {});
  const terminals = value?.filter((terminal) => terminal.workspace === workspace.id) ?? [];
  const [chosen, setChosen] = useState(() => tab.get("terminal"));
  const [kept, setKept] = useState<TerminalId[]>([]);
  // The visible terminal stays selected when another device opens a new one.
  const find = (wanted?: TerminalId) => terminals.find(({ id }) => id === wanted);
  const current = find(chosen) ?? find(kept.at(-1)) ?? terminals.at(-1);
  if (current && kept.at(-1) !== current.id) {
    setKept([...kept.filter((id) => id !== current.id), current.id].slice(-MAX_EMULATORS));
  }
  const [toClose, setToClose] = useState<Terminal>();
  const canReplay = useCan("log.streams", "admin");
  const [linking, setLinking] = useState(false);
  const [text, setText] = useState<string>();
  const panel = useRef<HTMLDivElement>(null);
  const emulator = useRef<Emulator>(null);

  const nameOf = ({ id, title }: Terminal) =>
    title || t("terminal.shell", { number: terminals.findIndex((other) => other.id === id) + 1 });
  const remove = ({ id }: Terminal) => change("terminal.close", { terminal: id });
  const close = (it: Terminal) => (it.state === "ended" ? closing.run(() => remove(it)) : setToClose(it));
  const leave = () => panel.current?.querySelector<HTMLElement>("[aria-selected=true]")?.focus();
  function choose(id: TerminalId) {
    tab.set("terminal", id);
    setChosen(id);
  }
  function open() {
    const size = estimateSize(panel.current ?? document.body);
    opening.run(async () => choose((await change("terminal.open", { workspace: workspace.id, size })).id));
  }

  return (
    <div ref={panel} className="terminals">
      <Problem error={error} />
      {!value && !error && <p className="empty soft">{t("terminal.unknown")}</p>}
      {value && !current && (
        <Empty title={t("terminal.none")} hint={t("terminal.noneHint", { workspace: workspace.name })}>
          <button className="button primary" disabled={opening.busy} onClick={open}>
            {t("terminal.new")}
          </button>
        </Empty>
      )}
      {current && (
        <div className="terminal-bar">
          <Tabs
            label={t("terminal.tabs")}
            className="tab-strip"
            tabs={terminals.map((it) => ({ id: it.id, content: <TabName name={nameOf(it)} terminal={it} /> }))}
            chosen={current.id}
            onChoose={choose}
          />
          <IconButton icon={Plus} label={t("terminal.new")} disabled={opening.busy} onClick={open} />
          <span className="grow" />
          {canReplay && <IconButton icon={History} label={t("terminal.history")} onClick={() => setLinking(true)} />}
          <IconButton icon={TextSelect} label={t("terminal.text")} onClick={() => setText(emulator.current?.text())} />
          <IconButton
            icon={Trash2}
            label={t("terminal.close")}
            data-guarded={current.id}
            onClick={() => close(current)}
          />
        </div>
      )}
      {terminals
        .filter(({ id }) => kept.includes(id))
        .map((terminal) => (
          <TerminalView
            key={terminal.id}
            ref={terminal === current ? emulator : undefined}
            terminal={terminal}
            shown={shown && terminal === current}
            onLeave={leave}
            onLocalLink={openInBrowser}
            onClose={() => close(terminal)}
          />
        ))}
      {text !== undefined && <TextSheet text={text} onClose={() => setText(undefined)} />}
      {linking && current && (
        <Sheet title={nameOf(current)} onClose={() => setLinking(false)}>
          <WorkbenchLinks stream={`terminal/${current.id}`} />
        </Sheet>
      )}
      {toClose && find(toClose.id) && (
        <Confirm
          title={t("terminal.closeTitle", { name: nameOf(toClose) })}
          verb={t("terminal.close")}
          act={() => remove(toClose)}
          onClose={() => setToClose(undefined)}
        >
          {t("terminal.closeHint")}
        </Confirm>
      )}
    </div>
  );
}

function TabName({ name, terminal }: { name: string; terminal: Terminal }) {
  return (
    <>
      <span className="clip">{name}</span>
      {terminal.state === "ended" && <span className="tag">{t("terminal.ended")}</span>}
    </>
  );
}

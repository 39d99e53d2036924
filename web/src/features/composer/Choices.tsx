// The picker for the agent's mode and model. It is always visible, because some modes run commands without
// asking.

import { SlidersHorizontal } from "lucide-react";
import { useState } from "react";
import { useChange, useOnline } from "../host/hooks";
import { t } from "../../core/i18n";
import type { ChatState, Offers, Setting } from "../../core/protocol/types";
import { Option } from "../../ui/Option";
import { Problem } from "../../ui/Page";
import { Sheet } from "../../ui/Sheet";
import { useAction } from "../../ui/useAction";

export function Choices({ chat, offers, wake }: { chat: ChatState; offers?: Offers; wake: () => void }) {
  const [open, setOpen] = useState(false);
  const online = useOnline();
  const change = useChange();
  const { run, error } = useAction();
  const settings = ["mode", "model", "other"].flatMap(
    (kind) => offers?.settings.filter((it) => it.kind === kind) ?? [],
  );
  const chosen = ({ id, choices }: Setting) =>
    choices.find(({ value }) => value === chat.choices[id])?.name ?? chat.choices[id];
  const summary = settings.flatMap((setting) => (setting.kind === "other" ? [] : (chosen(setting) ?? []))).join(" · ");
  const failed = chat.process === "off" && chat.state === "failed" && chat.detail;

  function show() {
    wake();
    setOpen(true);
  }

  return (
    <>
      <button className="chip bare" title={t("choices.title")} onClick={show}>
        <SlidersHorizontal />
        {summary && <span className="unseen">{t("choices.title")} </span>}
        <span className="clip">{summary || t("choices.title")}</span>
      </button>
      {open && (
        <Sheet title={t("choices.title")} onClose={() => setOpen(false)}>
          <Problem error={error ?? (!settings.length && failed)} />
          {!settings.length && !failed && (
            <p role="status">
              {t(offers || chat.process === "ready" ? "choices.none" : online ? "choices.waking" : "phase.offline")}
            </p>
          )}
          {settings.map(({ id, name, choices }) => (
            <fieldset key={id} disabled={!online}>
              <legend className="heading">{name}</legend>
              <div className="card" data-guarded>
                {choices.map(({ value, name, description }) => (
                  <Option
                    key={value}
                    name={id}
                    label={name}
                    hint={description}
                    checked={chat.choices[id] === value}
                    onChange={() => run(() => change("chat.choose", { conversation: chat.id, setting: id, value }))}
                  />
                ))}
              </div>
            </fieldset>
          ))}
        </Sheet>
      )}
    </>
  );
}

// The Browser panel. It shows one desk (a conversation's tabs, or the user's own), which the user can watch
// or take over.

import { useState } from "react";
import { useOverview } from "../host/hooks";
import { t } from "../../core/i18n";
import { titleOf } from "../list/status";
import type { ConversationId, Desk, Workspace } from "../../core/protocol/types";
import { AddressBar } from "./AddressBar";
import { Stage } from "./Stage";
import { TabRow } from "./TabRow";
import { useBrowser } from "./useBrowser";
import "./browser.css";

interface Props {
  workspace: Workspace;
  conversation?: ConversationId;
}

export default function BrowserPanel({ workspace, conversation }: Props) {
  const [chosen, setChosen] = useState<ConversationId>();
  const browser = useBrowser(workspace.id, conversation ?? chosen);
  return (
    <div className="browser" data-driving={browser.driving}>
      {!conversation && <Desks desks={browser.status?.desks ?? []} chosen={chosen} onChoose={setChosen} />}
      <AddressBar browser={browser} />
      <TabRow browser={browser} />
      <Stage key={browser.conversation} browser={browser} />
    </div>
  );
}

interface DesksProps {
  desks: Desk[];
  chosen?: ConversationId;
  onChoose: (conversation?: ConversationId) => void;
}

function Desks({ desks, chosen, onChoose }: DesksProps) {
  const { conversations } = useOverview();
  const ids = [...new Set([...desks.map(({ conversation }) => conversation), chosen])].filter((id) => id != null);
  if (!ids.length) return null;
  function nameOf(id: ConversationId) {
    const summary = conversations?.find((it) => it.id === id);
    const title = summary ? titleOf(summary) : t("browser.conversation");
    return desks.some((desk) => desk.conversation === id && desk.hand) ? t("browser.deskWaits", { title }) : title;
  }
  return (
    <label className="browser-desks">
      <span className="soft">{t("browser.desk")}</span>
      <select value={chosen ?? ""} onChange={({ target }) => onChoose(target.value || undefined)}>
        <option value="">{t("browser.ownDesk")}</option>
        {ids.map((id) => (
          <option key={id} value={id}>
            {nameOf(id)}
          </option>
        ))}
      </select>
    </label>
  );
}

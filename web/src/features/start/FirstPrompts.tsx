// Lists the conversations that were started on this device, and that their hosts have yet to create.

import { useHostViews } from "../host/allHosts";
import { t } from "../../core/i18n";
import { href } from "../../core/navigation/route";
import type { ConversationId } from "../../core/protocol/types";
import { truncateText } from "../../core/protocol/utf8";
import { isFirstPrompt } from "../../core/sync/starting";
import { Mark } from "../list/Mark";
import { describeStart } from "./Starting";

export function FirstPrompts({ open }: { open?: ConversationId }) {
  const views = useHostViews();
  const prompts = views.flatMap((view) => view.outgoing.filter(isFirstPrompt).map((message) => ({ ...view, message })));
  if (!prompts.length) return null;
  return (
    <section className="group" aria-label={t("list.notStarted")}>
      <h2 className="heading">{t("list.notStarted")}</h2>
      <ul className="rows">
        {prompts.map(({ message, name, phase, welcome }) => (
          <li key={message.id}>
            <a
              className="row"
              href={href({ page: "conversation", id: message.conversation, host: message.host })}
              aria-current={message.conversation === open && "page"}
            >
              <Mark signal={message.held ? "blocked" : phase === "online" ? "starting" : "idle"} />
              <strong className="clip">{truncateText(message.text, 200) || t("list.untitled")}</strong>
              <span className="soft clip">
                {views.length > 1 && `${name} · `}
                {describeStart(message, phase === "online", welcome?.epoch)}
              </span>
            </a>
          </li>
        ))}
      </ul>
    </section>
  );
}

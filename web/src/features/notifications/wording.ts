// Turns a push message into a notification: its text in the user's language, and the link that it opens.

import { machineHref } from "../../core/navigation/machineHref";
import { news as en } from "../../core/i18n/en/news";
import { news as es } from "../../core/i18n/es/news";
import { choose } from "../../core/i18n/language";
import { news as ptBR } from "../../core/i18n/pt-BR/news";
import type { Key, PushEvent, PushMessage } from "../../core/protocol/types";

const TEXTS = { en, "pt-BR": ptBR, es };

export interface Target {
  host: Key;
  fragment: string;
}

/** A message from the push worker to a page. */
export type TapMessage = { type: "which_host" } | { type: "open"; fragment: string };

export function toNotification(
  { host, host_name, conversation, title, news }: PushMessage,
  languages: readonly string[],
) {
  const { language } = choose(languages);
  const text = TEXTS[language];
  const schedule = "schedule" in news ? news.schedule : undefined;
  const subject = conversation ?? schedule;
  const data: Target = {
    host,
    fragment: schedule ? `${machineHref(host)}/schedules` : machineHref(host, conversation),
  };
  return {
    title: subject ? title || text.untitled : "Daymark",
    body: `${sentence(news, text)} · ${host_name}`,
    lang: language,
    // One notification per conversation or schedule: a later one replaces the earlier one and alerts again.
    tag: subject ?? "test",
    renotify: true,
    data,
  };
}

/** Falls back to generic text, because a newer host may send a type that this client does not know. */
function sentence(news: PushEvent, text: typeof es): string {
  const { ended, continued, gave_up, schedule_paused, run_failed, test } = text;
  const sentences: Partial<Record<string, string>> = {
    ...ended,
    continued,
    gave_up,
    schedule_paused,
    run_failed,
    test,
  };
  if (news.type === "asked") return `${text.asked} ${news.title}`;
  return sentences[news.type === "ended" ? news.outcome : news.type] ?? text.other;
}

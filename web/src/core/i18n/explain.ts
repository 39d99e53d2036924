// Turns errors, and the host's English messages, into sentences in the user's language.

import type { AskOption, Code, HubStatus, Notice } from "../protocol/types";
import { StorageError } from "../storage/database";
import { Failure, HubUnreachable, HubRefusal, ConnectionLost, LocalRefusal } from "../tunnel/failure";
import { language, t } from ".";

/** Codes for which the host's message adds nothing to the translation. */
const SELF_EXPLANATORY: Code[] = [
  "not_in_queue",
  "wrong_digest",
  "not_watching",
  "not_holder",
  "revoked",
  "grant_changed",
  "shutting_down",
];
/** Codes whose translation is about the hub. All other translations are about the host. */
const HUB_CODES: Code[] = [
  "signed_out",
  "rate_limited",
  "sign_up_closed",
  "sign_in_failed",
  "needs_host_name",
  "wrong_code",
  "expired",
  "machine_offline",
  "machine_disabled",
  "machine_revoked",
  "machine_unknown",
  "ticket_invalid",
  "hub_stopping",
];
/** Reasons for a closed tunnel that are shown while the client reconnects. */
const OUTAGES: Code[] = [...HUB_CODES, "overloaded", "shutting_down"];
/** Notices whose text says more than their reason does. */
const DETAILED_NOTICES: Notice[] = ["failed", "rate_limited", "garbled", "warning", "undone"];
/** What the host stores when the agent gave no reason for a usage limit. */
const STOCK_LIMIT_NOTICE = "The agent is rate limited.";
const STOCK_OPTION = /^(always )?(allow|reject|deny)( once| always)?$/i;

export function explain(error: unknown): string {
  if (error instanceof StorageError) return t(`storage.${error.problem}`);
  if (error instanceof HubUnreachable) return t("failure.hubAway");
  if (error instanceof HubRefusal && !HUB_CODES.includes(error.code)) {
    return detailed(t("failure.hubRefused"), error.message);
  }
  if (error instanceof ConnectionLost)
    return t(error.code === "outcome_unknown" ? "failure.unknown" : "failure.offline");
  if (error instanceof DOMException) return t("failure.browser", { detail: error.message || error.name });
  if (!(error instanceof Failure)) return t("failure.unexpected", { detail: String(error) });
  return error instanceof LocalRefusal ? error.message : explainRefusal(error.code, error.message);
}

export function explainRefusal(code: Code, message: string): string {
  // A newer host may have codes that this client lacks.
  const sentence = t([`code.${code}`, "code.other"]);
  // A refusal made by `Link` has no message, only a code.
  if (message === code) return code === "too_large" ? t("failure.tooLarge") : sentence;
  if (code === "ask_closed" || (language !== "en" && SELF_EXPLANATORY.includes(code))) return sentence;
  return detailed(sentence, message);
}

export const explainOutage = (reason?: ConnectionLost) =>
  reason && OUTAGES.includes(reason.code) ? t(`code.${reason.code}`) : t("failure.unreachable");

export function explainStanding({ state, detail }: HubStatus): string {
  const sentence = t(`hubStanding.${state}`);
  return state === "offline" && detail ? detailed(sentence, detail) : sentence;
}

export function explainNotice(reason: Notice, text: string): string {
  // An info notice is the agent's own text, so there is nothing to translate.
  if (reason === "info") return text;
  // Earlier releases stored this notice without giving the agent a recap, so check the text.
  if (reason === "context_lost" && text.includes("recap")) return t("notice.recapped");
  const key = `notice.${reason}` as const;
  const isStock = !text || text === t(key, { lng: "en" }) || text === STOCK_LIMIT_NOTICE;
  return DETAILED_NOTICES.includes(reason) && !isStock ? detailed(t(key), text) : t(key);
}

/** Translates only the standard option names. An agent's custom name may say more than its effect does. */
export const optionName = ({ name, effect }: AskOption) =>
  language !== "en" && STOCK_OPTION.test(name) ? t(`effect.${effect}`) : name;

/** In English, the host's message is shown alone, since it names the cause and the remedy. */
const detailed = (sentence: string, detail: string) =>
  language === "en" ? detail : t("failure.detailed", { sentence, detail });

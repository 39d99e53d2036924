// Turns anything that was thrown into a sentence for a person.

import { StorageError } from "../storage/database";
import { Failure, Lost } from "../tunnel/failure";
import { t } from ".";

export function explain(error: unknown): string {
  if (error instanceof StorageError) return t(`storage.${error.problem}`);
  if (error instanceof Lost) return t(error.code === "outcome_unknown" ? "failure.unknown" : "failure.offline");
  if (error instanceof DOMException) return t("failure.browser", { detail: error.message || error.name });
  if (!(error instanceof Failure)) return t("failure.unexpected", { detail: String(error) });
  if (error.code === "ask_closed") return t("failure.askClosed");
  // The host's own sentence names the cause and the remedy. A refusal made here has only its code.
  if (error.message !== error.code) return error.message;
  return t(error.code === "too_large" ? "failure.tooLarge" : "failure.overloaded");
}

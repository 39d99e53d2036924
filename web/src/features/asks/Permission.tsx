// The card body for a permission request, which the user can allow, deny, deny with a note, or edit.

import { ToolDiff } from "../changes/ToolDiff";
import { PlaceProvider } from "../place/PlaceProvider";
import { t } from "../../core/i18n";
import { optionName } from "../../core/i18n/explain";
import { Form } from "../../ui/Form";
import { Listing } from "../../ui/Listing";
import { Problem } from "../../ui/Page";
import { useWholeDetail, type AskBodyProps } from "./askBody";
import { PlanText } from "./PlanText";

const ORDER = ["reject_always", "reject_once", "allow_always", "allow_once"];

export function Permission({ ask, answer, disabled, draft, setDraft }: AskBodyProps) {
  const { detail, whole, error } = useWholeDetail(ask);
  const Detail = ask.diff ? ToolDiff : Listing;
  const listing = (
    <PlaceProvider conversation={ask.conversation}>
      {ask.plan ? <PlanText text={detail} /> : detail && <Detail text={detail} label={t("ask.detail")} />}
    </PlaceProvider>
  );

  if (draft?.kind === "note" || draft?.kind === "edit") {
    const { kind, text } = draft;
    return (
      <Form submit={() => answer({ [kind]: text })}>
        {kind === "note" && listing}
        <label className="field">
          <span className="label">{t(`ask.${kind}Label`)}</span>
          <textarea
            className={`input ${kind === "edit" ? "mono" : ""}`}
            rows={kind === "edit" && ask.diff ? 8 : 3}
            // A restored draft must not take the focus or open the on-screen keyboard.
            autoFocus={!text || draft.untouched}
            autoCapitalize={kind === "edit" ? "none" : undefined}
            spellCheck={kind === "note"}
            value={text}
            onChange={(event) => setDraft({ kind, text: event.target.value })}
          />
        </label>
        {kind === "edit" && <p className="soft">{t("ask.editHint")}</p>}
        <div className="actions fill">
          <button type="button" className="button" onClick={() => setDraft()} data-guarded>
            {t("action.cancel")}
          </button>
          <button className="button primary" data-guarded disabled={disabled || !text.trim()}>
            {t(`ask.${kind}Send`)}
          </button>
        </div>
      </Form>
    );
  }

  // Sort by effect, so that the buttons are in the same order for every agent. The usual answer comes last,
  // nearest the thumb.
  const options = ask.options.toSorted((a, b) => ORDER.indexOf(a.effect) - ORDER.indexOf(b.effect));
  return (
    <>
      {listing}
      {!whole && !error && <p className="soft">{t("ask.loading")}</p>}
      <Problem error={error} />
      <fieldset className="verdicts" disabled={disabled}>
        <div className="actions">
          <button className="button small quiet" onClick={() => setDraft({ kind: "note", text: "" })}>
            {t("ask.note")}
          </button>
          <button
            className="button small quiet"
            disabled={!whole}
            onClick={() => setDraft({ kind: "edit", text: detail, untouched: true })}
          >
            {t("ask.edit")}
          </button>
        </div>
        <div className="actions fill">
          {options.map((option) => (
            <button
              key={option.id}
              className={`button ${option.effect === "allow_once" ? "primary" : ""}`}
              data-guarded={whole}
              disabled={!whole && option.effect.startsWith("allow")}
              onClick={() => answer({ option: option.id })}
            >
              {optionName(option)}
            </button>
          ))}
        </div>
      </fieldset>
    </>
  );
}

// The card body that asks whether an agent may visit a site for the first time.

import { t } from "../../core/i18n";
import { Listing } from "../../ui/Listing";
import { useWholeDetail, type AskBodyProps } from "./askBody";
import { RefusalNote } from "./RefusalNote";

export function Site({ ask, answer, disabled, draft, setDraft }: AskBodyProps) {
  const { detail, whole } = useWholeDetail(ask);
  return (
    <>
      <h2 className="verbatim">{t("site.question", { site: ask.title })}</h2>
      <Listing text={detail} label={t("site.address")} />
      <p className="soft">{t("site.hint")}</p>
      {draft ? (
        <RefusalNote
          label={t("ask.noteLabel")}
          verb={t("ask.noteSend")}
          disabled={disabled}
          text={draft.text}
          onType={(text) => setDraft({ kind: "note", text })}
          onSend={(note) => answer({ option: "refuse", note })}
          onCancel={() => setDraft()}
        />
      ) : (
        <fieldset className="verdicts" disabled={disabled}>
          <div className="actions">
            <button className="button small quiet" onClick={() => setDraft({ kind: "note", text: "" })}>
              {t("ask.note")}
            </button>
          </div>
          <div className="actions fill">
            <button className="button" data-guarded onClick={() => answer({ option: "refuse" })}>
              {t("site.refuse")}
            </button>
            <button
              className="button primary"
              data-guarded={whole}
              disabled={!whole}
              onClick={() => answer({ option: "allow" })}
            >
              {t("site.allow")}
            </button>
          </div>
        </fieldset>
      )}
    </>
  );
}

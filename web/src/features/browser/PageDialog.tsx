// Shows the remote page's alert, confirm or prompt, which the captured frames do not include. It covers only
// the page, so the user can still hand control back.

import { useId, useState } from "react";
import { t } from "../../core/i18n";
import type { Dialog } from "../../core/protocol/types";
import { Form } from "../../ui/Form";
import type { Browser } from "./useBrowser";

export function PageDialog({ dialog, browser: { remote, driving } }: { dialog: Dialog; browser: Browser }) {
  const [text, setText] = useState(dialog.suggestion);
  const heading = useId();
  const message = useId();
  const prompts = dialog.kind === "prompt";
  const answer = (accept: boolean) => remote.send({ type: "dialog", accept, text: accept && prompts ? text : null });
  return (
    <div className="page-dialog" onKeyDown={({ key }) => key === "Escape" && answer(false)}>
      <Form role="alertdialog" aria-labelledby={heading} aria-describedby={message} submit={() => answer(true)}>
        <h2 id={heading} className="heading">
          {t("browser.dialog")}
        </h2>
        <p id={message} className="verbatim">
          {dialog.message}
        </p>
        {prompts && driving && (
          <input
            className="input"
            aria-labelledby={message}
            autoFocus
            autoCapitalize="none"
            autoComplete="off"
            autoCorrect="off"
            spellCheck={false}
            value={text}
            onChange={({ target }) => setText(target.value)}
            onFocus={({ target }) => target.select()}
          />
        )}
        {driving ? (
          <div className="actions fill" data-guarded={prompts ? undefined : dialog.message}>
            {dialog.kind !== "alert" && (
              <button type="button" className="button" onClick={() => answer(false)}>
                {t("action.cancel")}
              </button>
            )}
            <button className="button primary" autoFocus={!prompts}>
              {t("browser.accept")}
            </button>
          </div>
        ) : (
          <p className="soft">{t("browser.dialogHint")}</p>
        )}
      </Form>
    </div>
  );
}

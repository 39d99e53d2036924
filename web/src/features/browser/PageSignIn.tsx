// Shows the HTTP authentication prompt, which the captured frames do not include. The credentials are never
// stored.

import { useEffect, useId, useRef, useState } from "react";
import { t } from "../../core/i18n";
import { MAX_BROWSER_TEXT } from "../../core/protocol/limits";
import type { SignInPrompt } from "../../core/protocol/types";
import { Field } from "../../ui/Field";
import { Form } from "../../ui/Form";
import { Problem } from "../../ui/Page";
import type { Browser } from "./useBrowser";

/** Stays mounted between prompts, so that the user name is still there after a wrong password. */
export function PageSignIn({ browser }: { browser: Browser }) {
  const prompt = browser.desk?.sign_in;
  const [last, setLast] = useState<{ origin: string; username: string }>();
  if (!prompt) return null;
  return (
    <Prompt
      key={prompt.id}
      prompt={prompt}
      browser={browser}
      suggestion={last?.origin === prompt.origin ? last.username : ""}
      onSent={(username) => setLast({ origin: prompt.origin, username })}
    />
  );
}

interface Props {
  prompt: SignInPrompt;
  browser: Browser;
  suggestion: string;
  onSent: (username: string) => void;
}

function Prompt({ prompt, browser: { remote, driving, wanted }, suggestion, onSent }: Props) {
  const { id, origin, realm, proxy, refused } = prompt;
  const heading = useId();
  const [username, setUsername] = useState(suggestion);
  const [password, setPassword] = useState("");
  const cancel = () => remote.send({ type: "dismiss", id });
  // Guards against a double tap. It resets when the hold changes, so that lost credentials can be resent.
  const sent = useRef(false);
  useEffect(() => {
    sent.current = false;
  }, [driving]);
  function submit() {
    if (sent.current) return;
    sent.current = true;
    remote.send({ type: "sign_in", id, username, password });
    onSent(username);
  }
  return (
    <div className="page-dialog" onKeyDown={({ key }) => key === "Escape" && cancel()}>
      <Form role="alertdialog" aria-labelledby={heading} submit={submit}>
        <h2 id={heading} className="sign-in-origin verbatim">
          {t(proxy ? "browser.signInToProxy" : "browser.signInTo", { origin })}
        </h2>
        {realm && <p className="soft verbatim">{t("browser.realm", { realm })}</p>}
        <Problem error={refused && t("browser.signInRefused")} />
        {wanted ? (
          <>
            <Field
              label={t("browser.username")}
              required={false}
              maxLength={MAX_BROWSER_TEXT}
              autoFocus={!suggestion}
              autoCorrect="off"
              value={username}
              onChange={setUsername}
            />
            <Field
              label={t("browser.password")}
              type="password"
              required={false}
              maxLength={MAX_BROWSER_TEXT}
              autoFocus={Boolean(suggestion)}
              value={password}
              onChange={setPassword}
            />
            <div className="actions fill">
              <button type="button" className="button" data-guarded disabled={!driving} onClick={cancel}>
                {t("action.cancel")}
              </button>
              <button className="button primary" disabled={!driving || !(username || password)}>
                {t("browser.signIn")}
              </button>
            </div>
          </>
        ) : (
          <p className="soft">{t("browser.dialogHint")}</p>
        )}
      </Form>
    </div>
  );
}

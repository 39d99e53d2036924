// The form for pasting an invitation link.

import { useState } from "react";
import { t } from "../../core/i18n";
import { readInvitation } from "../../core/protocol/invitation";
import type { Startup } from "../../core/sync/startup";
import { Command } from "../../ui/Copy";
import { Field } from "../../ui/Field";
import { Form } from "../../ui/Form";
import { Problem } from "../../ui/Page";

interface Props {
  startup: Startup;
  badLink?: boolean;
  /** Whether the screen offers another way to get access first. */
  secondary?: boolean;
}

export function PairForm({ startup, badLink = false, secondary }: Props) {
  const [link, setLink] = useState("");
  const [bad, setBad] = useState(badLink);
  return (
    <Form submit={() => (readInvitation(link) ? startup.begin(link) : setBad(true))}>
      <p className="soft">{t(secondary ? "pair.orHint" : "pair.hint")}</p>
      <Command text="daymark pair" />
      <Field label={t("pair.link")} inputMode="url" value={link} onChange={setLink} />
      <Problem error={bad && t("pair.bad")} />
      <button className={secondary ? "button" : "button primary"}>{t("pair.go")}</button>
    </Form>
  );
}

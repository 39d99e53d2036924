// The frame of the screens before a host has let this browser in, and the form for an invitation.

import { useState, type ReactNode } from "react";
import { t } from "../i18n";
import { readInvitation } from "../protocol/invitation";
import type { Startup } from "../sync/startup";
import { Beacon } from "../ui/Beacon";
import { Command } from "../ui/Copy";
import { Field } from "../ui/Field";
import { Form } from "../ui/Form";
import { Problem } from "../ui/Page";
import "./gate.css";

export function Gate({ title, hint, children }: { title: string; hint?: string; children?: ReactNode }) {
  return (
    <main className="gate stack">
      <Beacon size={88} />
      <p className="heading">{t("app.name")}</p>
      <h1>{title}</h1>
      {hint && <p>{hint}</p>}
      {children}
    </main>
  );
}

interface Props {
  startup: Startup;
  badLink?: boolean;
  /** The screen offers another way in first. */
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

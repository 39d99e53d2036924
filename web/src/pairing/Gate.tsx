// The screens of a browser that the host has not let in.

import { useState, type ReactNode } from "react";
import { t } from "../i18n";
import { readInvitation } from "../protocol/invitation";
import type { Code } from "../protocol/types";
import type { Startup } from "../sync/startup";
import { Beacon } from "../ui/Beacon";
import { Command } from "../ui/Copy";
import { Form } from "../ui/Form";
import { Problem } from "../ui/Page";
import "./gate.css";

const REASONS = ["invitation_used", "invitation_expired", "invitation_invalid", "revoked", "handshake_failed"] as const;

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

export function PairForm({ startup, badLink = false }: { startup: Startup; badLink?: boolean }) {
  const [link, setLink] = useState("");
  const [bad, setBad] = useState(badLink);
  return (
    <Form submit={() => (readInvitation(link) ? startup.begin(link) : setBad(true))}>
      <p className="soft">{t("pair.hint")}</p>
      <Command text="daymark pair" />
      <label className="field">
        <span className="label">{t("pair.link")}</span>
        <input
          className="input"
          inputMode="url"
          autoComplete="off"
          autoCapitalize="none"
          spellCheck={false}
          required
          value={link}
          onChange={(event) => setLink(event.target.value)}
        />
      </label>
      <Problem error={bad && t("pair.bad")} />
      <button className="button primary">{t("pair.go")}</button>
    </Form>
  );
}

export function Refused({ startup, code, fallback }: { startup: Startup; code?: Code; fallback: boolean }) {
  const reason = REASONS.find((known) => known === code) ?? "not_paired";
  return (
    <Gate title={t(`refused.${reason}.title`)} hint={t(`refused.${reason}.hint`)}>
      <PairForm startup={startup} />
      {reason === "handshake_failed" && (
        <button className="button quiet" onClick={() => startup.begin()}>
          {t(fallback ? "pair.back" : "action.retry")}
        </button>
      )}
    </Gate>
  );
}

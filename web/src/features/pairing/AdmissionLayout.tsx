// The layout of the pairing and sign-in screens, shown before a host admits this browser.

import type { ReactNode } from "react";
import { t } from "../../core/i18n";
import { Beacon } from "../../ui/Beacon";
import "./admission.css";

export function AdmissionLayout({ title, hint, children }: { title: string; hint?: string; children?: ReactNode }) {
  return (
    <main className="admission stack">
      <Beacon size={88} />
      <p className="heading">{t("app.name")}</p>
      <h1>{title}</h1>
      {hint && <p>{hint}</p>}
      {children}
    </main>
  );
}

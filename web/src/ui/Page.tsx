// The building blocks of a page: its header, and its empty, loading, denied and error states.

import { ChevronLeft } from "lucide-react";
import type { ReactNode } from "react";
import { t } from "../core/i18n";
import type { en } from "../core/i18n/en";
import { explain } from "../core/i18n/explain";
import { href, type Route } from "../core/navigation/route";
import { Beacon } from "./Beacon";

/** A `narrow` Back link is hidden on a wide screen, where the list that it leads to is already in view. */
export function Back({ to, narrow = !to }: { to?: Route; narrow?: boolean }) {
  return (
    <a
      className={`icon-button back ${narrow ? "" : "always"}`}
      href={href(to ?? { page: "home" })}
      aria-label={t("action.back")}
    >
      <ChevronLeft />
    </a>
  );
}

export function Page({ title, parent, children }: { title: string; parent?: Route; children: ReactNode }) {
  return (
    <>
      <header className="bar">
        <Back to={parent} />
        <h1 className="clip">{title}</h1>
      </header>
      <div className="page">
        <div className="stack">{children}</div>
      </div>
    </>
  );
}

export function Empty({ title, hint, children }: { title: string; hint?: string; children?: ReactNode }) {
  return (
    <div className="empty">
      <Beacon size={64} />
      <h2>{title}</h2>
      {hint && <p>{hint}</p>}
      {children}
    </div>
  );
}

export function Loading() {
  return <p className="empty soft">{t("app.loading")}</p>;
}

export type Permission = keyof (typeof en)["permission"];

export function Denied({ scope }: { scope: Permission }) {
  return <Empty title={t("denied.title")} hint={t("denied.hint", { scope: t(`permission.${scope}`) })} />;
}

export function Problem({ error }: { error: unknown }) {
  if (!error) return null;
  return (
    <p className="problem" role="alert">
      {typeof error === "string" ? error : explain(error)}
    </p>
  );
}

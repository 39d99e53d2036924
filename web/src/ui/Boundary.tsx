// An error boundary that shows a Reload button, rather than a blank page, when rendering throws.

import { Component, type ReactNode } from "react";
import { t } from "../core/i18n";
import { Empty } from "./Page";

export function ReloadButton() {
  return (
    <button className="button primary" onClick={() => location.reload()}>
      {t("action.reload")}
    </button>
  );
}

export class Boundary extends Component<{ children: ReactNode }> {
  override state = { failed: false };

  static getDerivedStateFromError = () => ({ failed: true });

  override render() {
    if (!this.state.failed) return this.props.children;
    return (
      <Empty title={t("failure.crashed")} hint={t("failure.crashedHint")}>
        <ReloadButton />
      </Empty>
    );
  }
}

// A collapsible group of the streams or actors of one kind.

import { ChevronRight } from "lucide-react";
import type { ReactNode } from "react";
import { t } from "../../core/i18n";
import { KINDS, type Kind } from "./names";

export function KindGroup({ kind, count, children }: { kind: Kind; count: string; children: ReactNode }) {
  const Icon = KINDS[kind];
  return (
    <details className="kind-group" aria-label={t(`kind.${kind}`)} open>
      <summary className="heading">
        <Icon />
        <span className="grow clip">{t(`kind.${kind}`)}</span>
        {count}
        <ChevronRight />
      </summary>
      {children}
    </details>
  );
}

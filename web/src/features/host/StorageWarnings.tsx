// Banners that report problems with the browser's storage.

import { TriangleAlert } from "lucide-react";
import { useState } from "react";
import { useStore } from "zustand";
import { t } from "../../core/i18n";
import type { Storage, StorageWarning } from "../../core/storage/database";

export function StorageWarnings({ storage }: { storage: Storage }) {
  const [dismissed, setDismissed] = useState<StorageWarning[]>([]);
  const warnings = useStore(storage.warnings).filter((warning) => !dismissed.includes(warning));
  return warnings.map((warning) => (
    <p className="banner" role="alert" key={warning}>
      <TriangleAlert />
      <span>{t(`trouble.${warning}`)}</span>
      <button onClick={() => setDismissed([...dismissed, warning])}>{t("action.dismiss")}</button>
    </p>
  ));
}

// Banners that report problems with the browser's storage.

import { TriangleAlert } from "lucide-react";
import { useState } from "react";
import { useStore } from "zustand";
import { t } from "../../core/i18n";
import type { Storage, Trouble } from "../../core/storage/database";

export function Troubles({ storage }: { storage: Storage }) {
  const [dismissed, setDismissed] = useState<Trouble[]>([]);
  const troubles = useStore(storage.troubles).filter((trouble) => !dismissed.includes(trouble));
  return troubles.map((trouble) => (
    <p className="banner" role="alert" key={trouble}>
      <TriangleAlert />
      <span>{t(`trouble.${trouble}`)}</span>
      <button onClick={() => setDismissed([...dismissed, trouble])}>{t("action.dismiss")}</button>
    </p>
  ));
}

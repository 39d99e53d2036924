// Shows a toast when text typed for an ask or a queued message has been moved to a composer.

import { useEffect } from "react";
import { useHost } from "../host/hooks";
import { t } from "../../core/i18n";
import { onDraftChange } from "../../core/sync/draftChanges";
import { toast } from "../../ui/Toasts";

export function useMovedNotice(): void {
  const { key } = useHost();
  useEffect(() => onDraftChange(key, ({ form, composer }) => form && composer && toast(t("composer.moved"))), [key]);
}

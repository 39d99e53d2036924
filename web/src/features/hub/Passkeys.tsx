// Lists an account's passkeys, and adds one on this device or on another.

import { useState } from "react";
import { t } from "../../core/i18n";
import { timeOfDay, dateAndTime } from "../../core/i18n/format";
import type { AccountInfo, PasskeyInfo, PasskeyLink } from "../../core/protocol/types";
import { Command } from "../../ui/Copy";
import { Problem } from "../../ui/Page";
import { QrCode } from "../../ui/QrCode";
import { Confirm, Sheet } from "../../ui/Sheet";
import { useAction } from "../../ui/useAction";
import { addPasskeyHere } from "./ceremonies";
import type { Hub } from "../../core/hub/hub";

export function Passkeys({ hub, account, onChange }: { hub: Hub; account: AccountInfo; onChange: () => void }) {
  const { passkeys, method } = account;
  const onlyWayIn = method === "passkey" && passkeys.length === 1;
  const [link, setLink] = useState<PasskeyLink>();
  const [toRemove, setToRemove] = useState<PasskeyInfo>();
  const { run, busy, error } = useAction();
  return (
    <section aria-label={t("passkey.list")}>
      <h2 className="heading">{t("passkey.list")}</h2>
      <div className="stack">
        {passkeys.length > 0 && (
          <ul className="card">
            {passkeys.map((passkey) => (
              <li className="line" key={passkey.id}>
                <span className="grow">
                  <strong>{passkey.device}</strong>
                  <span className="soft">{t("passkey.added", { when: dateAndTime(passkey.added) })}</span>
                </span>
                {!onlyWayIn && (
                  <button className="button small danger" onClick={() => setToRemove(passkey)}>
                    {t("workspaces.remove")}
                  </button>
                )}
              </li>
            ))}
          </ul>
        )}
        <Problem error={error} />
        <div className="actions fill">
          <button className="button" disabled={busy} onClick={() => run(() => addPasskeyHere(hub).then(onChange))}>
            {t("passkey.here")}
          </button>
          <button
            className="button"
            disabled={busy}
            onClick={() => run(() => hub.call("passkey.link", {}).then(setLink))}
          >
            {t("passkey.elsewhere")}
          </button>
        </div>
      </div>
      {link && (
        <Sheet title={t("passkey.elsewhere")} onClose={() => setLink(undefined)}>
          <QrCode text={link.url} label={t("passkey.qr")} />
          <Command text={link.url} />
          <p className="soft">{t("passkey.linkHint", { when: timeOfDay(link.expires) })}</p>
        </Sheet>
      )}
      {toRemove && (
        <Confirm
          title={t("passkey.removeTitle", { name: toRemove.device })}
          verb={t("workspaces.remove")}
          act={() => hub.call("passkey.remove", { passkey: toRemove.id }).then(onChange)}
          onClose={() => setToRemove(undefined)}
        >
          {t("passkey.removeHint")}
        </Confirm>
      )}
    </section>
  );
}

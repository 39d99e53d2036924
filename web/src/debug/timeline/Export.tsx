// Saves the log as a file, whole or redacted.

import { useState } from "react";
import { v7 as uuid } from "uuid";
import { useHost, useOnline } from "../../features/host/hooks";
import { t } from "../../core/i18n";
import { chooseDestination } from "../../features/transfers/sinks";
import { retryAcrossLinks } from "../../core/tunnel/calls";
import { Duplex } from "../../core/tunnel/duplex";
import { ConnectionLost } from "../../core/tunnel/failure";
import { Option } from "../../ui/Option";
import { Sheet } from "../../ui/Sheet";
import { Outcome } from "./Outcome";
import { useLogWork } from "./useLogWork";

export function Export({ onClose }: { onClose: () => void }) {
  const [redact, setRedact] = useState(true);
  const [status, start] = useLogWork();
  const { connection } = useHost();
  const online = useOnline();
  const save = () =>
    start(async (_, onUpdate, signal) => {
      const day = new Date().toISOString().slice(0, 10);
      const file = await chooseDestination(`daymark-${day}${redact ? "-redacted" : ""}.jsonl`);
      if (!file) return;
      try {
        const position = { export: uuid(), offset: 0 };
        await retryAcrossLinks(connection, signal, async (link) => {
          for await (const item of new Duplex(
            link,
            { method: "log.export", params: { redact, ...position } },
            signal,
          )) {
            if (item instanceof Uint8Array) {
              await file.write(item);
              position.offset += item.length;
            } else {
              onUpdate(item);
              if (item.type === "report") return;
            }
          }
          throw new ConnectionLost("disconnected");
        });
        await file.keep();
      } finally {
        await file.release();
      }
    });
  return (
    <Sheet title={t("export.title")} onClose={onClose}>
      <p className="soft">{t("export.hint")}</p>
      <fieldset className="card" aria-label={t("export.title")} disabled={status.busy}>
        {(["redacted", "whole"] as const).map((name) => (
          <Option
            key={name}
            name="export"
            label={t(`export.${name}`)}
            hint={t(`export.${name}Hint`)}
            checked={redact === (name === "redacted")}
            onChange={() => setRedact(name === "redacted")}
          />
        ))}
      </fieldset>
      <Outcome status={status} done={t("export.done")} />
      <button className="button primary" disabled={!online || status.busy} onClick={save}>
        {t("export.save")}
      </button>
    </Sheet>
  );
}

// Shows one event's metadata and data.

import { Download, ListFilter } from "lucide-react";
import type { ReactNode } from "react";
import { useHost } from "../../features/host/hooks";
import { t } from "../../core/i18n";
import { preciseDateAndTime, number } from "../../core/i18n/format";
import type { LoggedEvent } from "../../core/protocol/types";
import { download } from "../../ui/download";
import { Problem } from "../../ui/Page";
import { useAction } from "../../ui/useAction";
import { fieldsOf, JsonTree } from "../workbench/JsonTree";
import { useDeviceName } from "../workbench/names";
import { useLatest } from "../workbench/useLatest";
import { hrefOf, readEvents } from "./events";
import type { Filters } from "./filters";

/** Each string is truncated to this many characters. The download has the full event. */
const MAX_TEXT = 20_000;
const DOWNLOAD_TIMEOUT = 120_000;

const only = ({ stream, revision }: Pick<LoggedEvent, "stream" | "revision">) => ({
  stream,
  from: revision,
  to: revision,
  limit: 1,
});

export function Details({ event, onFilter }: { event: LoggedEvent; onFilter: (filters: Filters) => void }) {
  const { connection } = useHost();
  const nameOf = useDeviceName();
  const { run, busy } = useAction("toast");
  const fuller = useLatest({ ...only(event), cut: MAX_TEXT }, readEvents);
  const data = (fuller.stale ? undefined : fuller.value?.[0]?.data) ?? event.data;
  async function save() {
    const [whole] = await readEvents(connection, only(event), AbortSignal.timeout(DOWNLOAD_TIMEOUT));
    download(`event-${event.position}.json`, [JSON.stringify(whole ?? event, null, 2)]);
  }

  const filter = (text: string, filters: Filters) => (
    <button title={t("filter.only")} onClick={() => onFilter(filters)}>
      {text} <ListFilter />
    </button>
  );
  const { type, stream, device, command, origin } = event;
  const facts: [string, ReactNode][] = [
    [t("event.type"), filter(type, { types: type })],
    [t("event.stream"), <a href={hrefOf(event)}>{stream}</a>],
    [t("timeline.revision"), number(event.revision)],
    [t("timeline.position"), number(event.position)],
    [t("event.time"), preciseDateAndTime(event.time)],
    [t("filter.device"), device ? filter(nameOf(device), { device }) : nameOf(null)],
    [t("event.route"), event.relayed && t("devices.throughHub")],
    [t("event.command"), command && filter(command, { cause: command })],
    [t("event.origin"), origin && filter(origin, { cause: origin })],
  ];
  return (
    <div className="pane-scroll">
      <dl className="event-facts">
        {facts
          .filter(([, value]) => Boolean(value))
          .map(([name, value]) => (
            <div key={name}>
              <dt>{name}</dt>
              <dd>{value}</dd>
            </div>
          ))}
      </dl>
      {(typeof data !== "object" || fieldsOf(data).length > 0) && <JsonTree label={t("event.data")} value={data} />}
      <Problem error={fuller.error} />
      <button className="button small" disabled={busy} onClick={() => run(save)}>
        <Download />
        {t("event.download")}
      </button>
    </div>
  );
}

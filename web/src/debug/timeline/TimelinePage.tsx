// The Timeline page: the list of streams, and the history of one stream or of the whole log.

import { Download, ShieldCheck } from "lucide-react";
import { useState } from "react";
import { useCan } from "../../features/host/hooks";
import { EVERYTHING } from "../../core/navigation/route";
import { t } from "../../core/i18n";
import { useWider } from "../../ui/useWider";
import { Workbench } from "../workbench/Workbench";
import type { TimelineRoute } from "./events";
import { Export } from "./Export";
import type { Pane } from "./Panes";
import { Streams } from "./Streams";
import { StreamView } from "./StreamView";
import { Verify } from "./Verify";
import "./timeline.css";

export default function TimelinePage({ route }: { route: TimelineRoute }) {
  const [sheet, setSheet] = useState<"verify" | "export">();
  const [pane, setPane] = useState<Pane>();
  const canVerify = useCan("log.verify", "admin");
  const canExport = useCan("log.export", "admin");
  const wide = useWider(860);
  const shown = route.stream ?? (wide ? EVERYTHING : undefined);
  const footer = (
    <>
      {canVerify && (
        <button className="button small" onClick={() => setSheet("verify")}>
          <ShieldCheck />
          {t("verify.open")}
        </button>
      )}
      {canExport && (
        <button className="button small" onClick={() => setSheet("export")}>
          <Download />
          {t("export.open")}
        </button>
      )}
    </>
  );
  return (
    <>
      <Workbench page="timeline" open={Boolean(route.stream)} list={<Streams open={shown} />} footer={footer}>
        {shown && <StreamView key={`${shown}?${route.filters ?? ""}`} route={route} pane={pane} onPane={setPane} />}
      </Workbench>
      {sheet === "verify" && <Verify onClose={() => setSheet(undefined)} />}
      {sheet === "export" && <Export onClose={() => setSheet(undefined)} />}
    </>
  );
}

// Shows the progress of a log verification or export, and then its report.

import { CircleCheck } from "lucide-react";
import { t } from "../../core/i18n";
import { number } from "../../core/i18n/format";
import { Problem } from "../../ui/Page";
import { shortStream } from "../workbench/names";
import type { Status } from "./useLogWork";

export function Outcome({ status: { busy, progress, report, error }, done }: { status: Status; done: string }) {
  const share = progress?.total ? progress.done / progress.total : undefined;
  if (busy) return <progress className="log-progress" aria-label={t("verify.progress")} value={share} />;
  if (!report) return <Problem error={error} />;
  const { events, streams, faults } = report;
  const counts = `${t("timeline.count", { count: events })} · ${t("chain.streams", { count: streams })}`;
  if (!faults.length) {
    return (
      <p className="card line log-valid" role="status">
        <CircleCheck />
        <span className="grow">
          <strong>{done}</strong>
          <span className="soft">{counts}</span>
        </span>
      </p>
    );
  }
  return (
    <>
      <Problem error={`${t("verify.faults", { count: faults.length })} (${counts})`} />
      <ul className="card">
        {faults.map(({ position, stream, message }, index) => (
          <li className="line" key={index}>
            <span className="grow">
              <strong>
                {t("timeline.position")} {number(position)}
                {stream && ` · ${shortStream(stream)}`}
              </strong>
              <span className="soft">{message}</span>
            </span>
          </li>
        ))}
      </ul>
    </>
  );
}

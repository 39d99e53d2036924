// The strip under every page that shows transfers, and asks before overwriting or retrying.

import { Check, Download, TriangleAlert, Upload, X } from "lucide-react";
import { memo, useEffect } from "react";
import { useStore } from "zustand";
import { transfers } from ".";
import { useHost } from "../host/hooks";
import { t } from "../../core/i18n";
import { explain } from "../../core/i18n/explain";
import { size } from "../../core/i18n/format";
import { IconButton } from "../../ui/IconButton";
import type { Transfer } from "./queue";
import "./transfers.css";

/** Transfers that need the user come first. */
const ORDER: Transfer["state"][] = ["asking", "failed", "moving", "waiting", "done"];

export function TransferList() {
  const list = useStore(transfers.list);
  useLeavingWarning(list.some(({ state }) => state === "moving"));
  if (!list.length) return null;

  const asking = list.filter(({ state }) => state === "asking");
  const left = list.filter(({ state }) => state !== "done" && state !== "failed").length;
  return (
    <section className="transfers" aria-label={t("transfer.title")}>
      {left > 1 && (
        <header>
          <span className="soft grow">{t("transfer.left", { count: left })}</span>
          {asking.length > 1 && (
            <button
              className="button small quiet"
              data-guarded
              onClick={() => asking.forEach(({ proceed }) => proceed?.())}
            >
              {t("transfer.replaceAll", { count: asking.length })}
            </button>
          )}
          <button className="button small quiet" data-guarded onClick={() => transfers.dismissAll()}>
            {t("transfer.cancelAll")}
          </button>
        </header>
      )}
      <ul className="transfer-rows">
        {ORDER.flatMap((state) => list.filter((it) => it.state === state)).map((transfer) => (
          <Row key={transfer.id} transfer={transfer} />
        ))}
      </ul>
    </section>
  );
}

function useLeavingWarning(busy: boolean) {
  useEffect(() => {
    if (!busy) return;
    const warn = (event: Event) => event.preventDefault();
    addEventListener("beforeunload", warn);
    return () => removeEventListener("beforeunload", warn);
  }, [busy]);
}

const Row = memo(function Row({ transfer }: { transfer: Transfer }) {
  const { name, state, direction, done, proceed, dismiss } = transfer;
  const host = useHost();
  const online = useStore((transfer.connection ?? host.connection).state, ({ phase }) => phase === "online");
  const ended = state === "done" || state === "failed";
  const Icon =
    state === "done" ? Check : state === "failed" ? TriangleAlert : direction === "upload" ? Upload : Download;
  return (
    <li className="transfer" data-state={state}>
      <Icon />
      <div className="grow">
        <p className="clip">{name}</p>
        {state === "moving" && (
          <progress aria-label={name} max={transfer.size || 1} value={isOpenEnded(transfer) ? undefined : done} />
        )}
        <p key={state} className="soft" role={state === "failed" || state === "asking" ? "alert" : undefined}>
          {describe(transfer, online)}
        </p>
      </div>
      {proceed && (
        <button className={`button small ${state === "asking" ? "danger" : ""}`} onClick={proceed}>
          {t(state === "asking" ? "transfer.replace" : "action.retry")}
        </button>
      )}
      <IconButton icon={X} label={t(ended ? "action.dismiss" : "action.cancel")} data-guarded onClick={dismiss} />
    </li>
  );
});

/** Whether bytes are arriving with no total to compare them to, as in an export. */
const isOpenEnded = ({ done, size }: Transfer) => size === undefined && done > 0;

function describe(transfer: Transfer, online: boolean): string {
  const { state, direction, done, size: whole, rate, error } = transfer;
  if (state === "failed") return explain(error);
  if (state === "asking") return t("transfer.exists");
  if (state === "done") return t(`transfer.${direction}ed`, { size: size(done) });
  if (state === "moving" && online && isOpenEnded(transfer)) return size(done);
  if (state === "waiting" || (whole === undefined && online)) return t("transfer.waiting");
  if (!online || whole === undefined) return t("transfer.paused");
  const amounts = { done: size(done), size: size(whole) };
  if (rate === undefined) return t("transfer.progress", amounts);
  return t("transfer.progressAt", { ...amounts, rate: size(Math.round(rate)) });
}

// Shows a stream's state at one revision, and its differences from another revision.

import { Pin, Search } from "lucide-react";
import { useState } from "react";
import { t } from "../../core/i18n";
import type { JsonValue, StateChange } from "../../core/protocol/types";
import { query } from "../../core/tunnel/calls";
import { IconButton } from "../../ui/IconButton";
import { Problem } from "../../ui/Page";
import { PendingResult } from "../../ui/Split";
import { JsonTree } from "../workbench/JsonTree";
import { shortId } from "../workbench/names";
import { useLatest } from "../workbench/useLatest";
import { Find, type FindQuery } from "./Find";
import type { Moment } from "./useMoment";

const MAX_CHANGES = 200;
/** Values in the list of changes are truncated to this many characters. The tree shows them in full. */
const MAX_VALUE = 120;

export function PastState({ moment: { stream, revision } }: { moment: Moment }) {
  const [base, setBase] = useState("");
  const [search, setSearch] = useState<FindQuery>();
  const previous = Math.max(revision - 1, 0);
  const from = base ? Number(base) : previous;
  const { value, error, stale } = useLatest({ stream, from, to: revision }, async (connection, asked, signal) => {
    const [{ state }, diff] = await Promise.all([
      query(connection, "log.state", { stream: asked.stream, to: asked.to }, signal),
      query(connection, "log.diff", asked, signal).then(
        (changes) => ({ changes, failure: undefined }),
        (failure: unknown) => ({ changes: [], failure }),
      ),
    ]);
    return { state, ...diff };
  });
  return (
    <>
      <div className="pane-tools">
        <label className="grow">
          {t("timeline.since")}
          <input
            className="input small"
            inputMode="numeric"
            placeholder={String(previous)}
            value={base}
            onChange={({ target }) => setBase(target.value.replace(/\D/g, "").slice(0, 15))}
          />
        </label>
        <IconButton
          icon={Pin}
          label={t("timeline.pin")}
          aria-pressed={base !== ""}
          onClick={() => setBase(base ? "" : String(revision))}
        />
        <IconButton icon={Search} label={t("find.title")} onClick={() => setSearch({ field: "", value: "" })} />
      </div>
      {value ? (
        <div className="pane-scroll" aria-busy={stale}>
          {value.failure ? <Problem error={value.failure} /> : <Changes changes={value.changes} steady={!base} />}
          <JsonTree
            label={t("pane.state")}
            value={value.state}
            changed={value.changes.slice(0, MAX_CHANGES).map(({ field }) => field)}
            onPick={(field, picked) => setSearch({ field, value: JSON.stringify(picked) })}
          />
        </div>
      ) : (
        <PendingResult error={error} />
      )}
      {search && <Find stream={stream} revision={revision} search={search} onClose={() => setSearch(undefined)} />}
    </>
  );
}

/** Formats a value as compact JSON, with unquoted keys and shortened ids. */
function brief(value: JsonValue): string {
  const json = JSON.stringify(value)
    .replace(/"([0-9a-f-]{36}|[0-9a-f]{64})"/g, (_, id: string) => `…${shortId(id)}`)
    .replace(/([{,])"(\w+)":/g, (_, mark: string, name: string) => `${mark === "," ? ", " : mark}${name}: `);
  return json.length > MAX_VALUE ? `${json.slice(0, MAX_VALUE)}…` : json;
}

/**
 * `steady` fixes the list's height when it shows one event's changes, so that the tree below does not jump
 * while scrubbing.
 */
function Changes({ changes, steady }: { changes: StateChange[]; steady: boolean }) {
  return (
    <ul className="changed" aria-label={t("timeline.changes")} data-steady={steady} tabIndex={0}>
      {!changes.length && <li className="json-nothing">{t("timeline.unchanged")}</li>}
      {changes.slice(0, MAX_CHANGES).map(({ field, before, after }) => (
        <li key={field}>
          <b>{field}</b> <del>{brief(before)}</del> → <ins>{brief(after)}</ins>
        </li>
      ))}
      {changes.length > MAX_CHANGES && <li>{t("timeline.moreChanges", { count: changes.length - MAX_CHANGES })}</li>}
    </ul>
  );
}

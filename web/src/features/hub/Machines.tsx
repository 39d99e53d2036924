// The Machines page: an account's hosts, and how to add one.

import { CircleUserRound } from "lucide-react";
import { useState } from "react";
import { useStore } from "zustand";
import { StorageWarnings } from "../host/StorageWarnings";
import { href, replaceRoute } from "../../core/navigation/route";
import { t } from "../../core/i18n";
import { readInvitation } from "../../core/protocol/invitation";
import type { Startup } from "../../core/sync/startup";
import { Beacon } from "../../ui/Beacon";
import { Command } from "../../ui/Copy";
import { Field } from "../../ui/Field";
import { Form } from "../../ui/Form";
import { Back, Problem } from "../../ui/Page";
import { Approve } from "./Approve";
import { pendingActions, setPendingAction } from "./pendingActions";
import type { Hub } from "../../core/hub/hub";
import { MachineRow } from "./MachineRow";
import { listMachines } from "../../core/hub/listing";
import { usePolled } from "./usePolled";

export function Machines({ hub, startup }: { hub: Hub; startup: Startup }) {
  const { value: machines, error, refresh } = usePolled(hub, listMachines);
  const stage = useStore(startup.stage);
  const { approve } = useStore(pendingActions);
  const open = stage.name === "host" ? stage.host.key : undefined;
  function answered() {
    replaceRoute({ page: "machines" });
    setPendingAction("approve");
    refresh();
  }
  return (
    <>
      <header className="bar">
        {open ? <Back to={{ page: "home" }} /> : <Beacon size={34} />}
        <h1 className="clip grow">{t("machines.title")}</h1>
        <a className="button quiet" href={href({ page: "account" })}>
          <CircleUserRound />
          {t("account.title")}
        </a>
      </header>
      {stage.name === "unpaired" && <StorageWarnings storage={stage.storage} />}
      <div className="page">
        <div className="stack">
          <Problem error={error} />
          {stage.name === "unpaired" && <Problem error={stage.badLink && t("pair.bad")} />}
          {!machines && !error && <p className="soft">{t("app.loading")}</p>}
          {machines?.length === 0 && <p>{t("machines.none")}</p>}
          {machines && machines.length > 0 && (
            <ul className="card" aria-label={t("machines.title")}>
              {machines.map((it) => (
                <MachineRow key={it.host} hub={hub} machine={it} open={it.host === open} onChange={refresh} />
              ))}
            </ul>
          )}
          <AddMachine hub={hub} startup={startup} />
        </div>
      </div>
      {approve && <Approve key={approve} hub={hub} code={approve} onClose={answered} />}
    </>
  );
}

/** An installed web app cannot be opened by a link, so this field also accepts any pasted link. */
function AddMachine({ hub, startup }: { hub: Hub; startup: Startup }) {
  const [typed, setTyped] = useState("");
  const [bad, setBad] = useState(false);
  function follow() {
    const [, kind, value = typed.trim()] = /#(approve|passkey|pair)=([\w.-]*)/.exec(typed) ?? [];
    setBad(kind === "pair" && !readInvitation(typed));
    if (kind !== "pair") setPendingAction(kind === "passkey" ? kind : "approve", value);
    else if (!readInvitation(typed)) return;
    else {
      startup.begin(typed);
      replaceRoute({ page: "home" });
    }
    setTyped("");
  }
  return (
    <section aria-label={t("machines.add")}>
      <h2 className="heading">{t("machines.add")}</h2>
      <Form submit={follow}>
        <p className="soft">{t("machines.addHint")}</p>
        <Command text={`daymark enroll ${hub.url.replace(/\/$/, "")}`} />
        <Field label={t("machines.code")} value={typed} onChange={setTyped} />
        <Problem error={bad && t("pair.bad")} />
        <button className="button">{t("machines.continue")}</button>
      </Form>
    </section>
  );
}

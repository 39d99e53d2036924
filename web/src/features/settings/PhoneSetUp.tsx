// Does what `daymark phone` does: sets up a way for a phone to reach the host, and shows an invitation.

import { useState } from "react";
import { useChange, useConnection, useFeed } from "../host/hooks";
import { t } from "../../core/i18n";
import type { PhoneInvitation, PhoneState } from "../../core/protocol/types";
import { isRefusal } from "../../core/tunnel/failure";
import { Form } from "../../ui/Form";
import { Option } from "../../ui/Option";
import { Problem } from "../../ui/Page";
import { Sheet } from "../../ui/Sheet";
import { useAction } from "../../ui/useAction";
import { InvitationCode } from "../devices/Invite";

type Choice = "auto" | "hub" | "tailscale" | "funnel" | "lan";

export function PhoneSetUp({ state, onClose }: { state: PhoneState; onClose: () => void }) {
  const [ready, setReady] = useState<PhoneInvitation>();
  return (
    <Sheet title={t("phone.title")} onClose={onClose}>
      {ready ? (
        <>
          <p>{t(`phone.ready.${ready.public ? "funnel" : ready.via}`)}</p>
          <InvitationCode invitation={ready.invitation} />
        </>
      ) : (
        <Ways initial={state.public ? "funnel" : "auto"} onReady={setReady} />
      )}
    </Sheet>
  );
}

function Ways({ initial, onReady }: { initial: Choice; onReady: (ready: PhoneInvitation) => void }) {
  const change = useChange();
  const grant = useConnection().welcome?.grant;
  const hasHub = Boolean(useFeed("hub.watch", {}).value);
  const [choice, setChoice] = useState(initial);
  const [skipCheck, setSkipCheck] = useState(false);
  const [checkFailed, setCheckFailed] = useState(false);
  const { run, busy, error } = useAction();
  const choices: Choice[] = ["auto", ...(hasHub ? (["hub"] as const) : []), "tailscale", "funnel", "lan"];

  async function setUp() {
    if (!grant) return;
    const via = choice === "auto" ? null : choice === "funnel" ? "tailscale" : choice;
    try {
      onReady(await change("phone.set_up", { grant, via, public: choice === "funnel", check: !skipCheck }));
    } catch (failure) {
      // The host names that option only when the check is what failed.
      if (String(failure).includes("--no-check")) setCheckFailed(true);
      throw failure;
    }
  }
  return (
    <Form submit={() => run(setUp)}>
      <fieldset className="card" aria-label={t("phone.ways")} disabled={busy}>
        {choices.map((it) => (
          <Option
            key={it}
            name="way"
            label={t(`phone.way.${it}`)}
            hint={t(`phone.wayHint.${it}`)}
            checked={it === choice}
            onChange={() => setChoice(it)}
          />
        ))}
        {checkFailed && (
          <Option
            type="checkbox"
            label={t("phone.skipCheck")}
            hint={t("phone.skipCheckHint")}
            checked={skipCheck}
            onChange={() => setSkipCheck(!skipCheck)}
          />
        )}
      </fieldset>
      {isRefusal(error, "not_found") ? (
        <p className="caution" role="alert">
          {t("phone.noWay")}
        </p>
      ) : (
        <Problem error={error} />
      )}
      <p className="soft" role="status">
        {t(busy ? "phone.working" : "phone.access")}
      </p>
      <button className="button primary" data-guarded disabled={busy}>
        {t("phone.show")}
      </button>
    </Form>
  );
}

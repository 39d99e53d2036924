// The Account page: the account's sessions, its passkeys, and signing out.

import { CircleUserRound } from "lucide-react";
import { replaceRoute } from "../../core/navigation/route";
import { t } from "../../core/i18n";
import { dateAndTime } from "../../core/i18n/format";
import { unregisterAllHosts } from "../../core/push/registrations";
import type { SessionInfo } from "../../core/protocol/types";
import { Page, Problem } from "../../ui/Page";
import { useAction } from "../../ui/useAction";
import type { Hub } from "../../core/hub/hub";
import { Passkeys } from "./Passkeys";
import { usePolled } from "./usePolled";

const show = (hub: Hub) => hub.call("account.show", {});

export function Account({ hub }: { hub: Hub }) {
  const { value: account, error, refresh } = usePolled(hub, show);
  const { run, busy } = useAction("toast");
  async function signOut() {
    await hub.signOut();
    replaceRoute({ page: "machines" });
    await unregisterAllHosts();
  }
  const end = ({ id }: SessionInfo) => hub.call("session.end", { session: id }).then(refresh);
  return (
    <Page title={t("account.title")} parent={{ page: "machines" }}>
      <Problem error={error} />
      {!account && !error && <p className="soft">{t("app.loading")}</p>}
      {account && (
        <>
          <div className="card">
            <div className="line">
              <CircleUserRound />
              <span className="grow">
                <strong>{account.name}</strong>
                <span className="soft">{t(`account.method.${account.method}`)}</span>
              </span>
            </div>
          </div>
          <section aria-label={t("account.signIns")}>
            <h2 className="heading">{t("account.signIns")}</h2>
            <ul className="card">
              {account.sessions.map((session) => (
                <li className="line" key={session.id}>
                  <span className="grow">
                    <strong>{session.device}</strong>
                    <span className="soft">{t("account.since", { when: dateAndTime(session.since) })}</span>
                  </span>
                  {session.current ? (
                    <span className="tag">{t("account.this")}</span>
                  ) : (
                    <button className="button small danger" disabled={busy} onClick={() => run(() => end(session))}>
                      {t("account.end")}
                    </button>
                  )}
                </li>
              ))}
            </ul>
          </section>
          <Passkeys hub={hub} account={account} onChange={refresh} />
        </>
      )}
      <button className="button danger" onClick={() => run(signOut)}>
        {t("account.signOut")}
      </button>
    </Page>
  );
}

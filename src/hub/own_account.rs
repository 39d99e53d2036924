//! Handlers for the calls about one's own account.

use chrono::Utc;

use super::{Hub, Result, accounts::Member, routes::ForMember};
use crate::{
    events::account::{Account, Command},
    protocol::hub::{calls::*, *},
};

impl ForMember for AccountShow {
    async fn answer(self, _: &Hub, Member { account, session }: Member) -> Result<AccountInfo> {
        let Account { name, method, sessions, passkeys, .. } = &*account.state.borrow();
        let sessions = sessions.iter().filter(|it| it.expires > Utc::now());
        Ok(AccountInfo {
            id: account.id,
            name: name.clone(),
            method: *method,
            sessions: sessions
                .map(|it| SessionInfo {
                    id: it.id,
                    device: it.device.clone(),
                    since: it.since,
                    current: it.id == session,
                })
                .collect(),
            passkeys: passkeys
                .iter()
                .map(|(&id, it)| PasskeyInfo { id, device: it.device.clone(), added: it.added })
                .collect(),
        })
    }
}

impl ForMember for SessionEnd {
    async fn answer(self, hub: &Hub, Member { account, session }: Member) -> Result {
        hub.execute(account.id, Command::SignOut { id: self.session.unwrap_or(session) }).await.map(drop)
    }
}

impl ForMember for PasskeyInvite {
    async fn answer(self, hub: &Hub, Member { account, session }: Member) -> Result<PasskeyLink> {
        hub.link(account.id, Some(session)).await
    }
}

impl ForMember for PasskeyRemove {
    async fn answer(self, hub: &Hub, Member { account, .. }: Member) -> Result {
        hub.execute(account.id, Command::RemovePasskey { id: self.passkey }).await.map(drop)
    }
}

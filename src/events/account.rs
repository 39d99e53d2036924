//! An account on a hub: its sign-ins, its passkeys and its machines. Only digests of secrets are here.

use std::collections::{BTreeMap, VecDeque};

use chrono::TimeDelta;
use serde::{Deserialize, Serialize};

use super::{
    Deadline, Digest, Draft, Inspect, Kind, Lifetimes, Machine, PublicKey, SessionId, Stamp, Time, label,
};

pub const SESSION_LIFE: TimeDelta = TimeDelta::days(30);
const LINK_LIFE: TimeDelta = TimeDelta::minutes(10);
/// Past `MAX_SESSIONS` sign-ins or `MAX_LINKS` links, the oldest one ends.
const MAX_SESSIONS: usize = 256;
const MAX_LINKS: usize = 16;
const MAX_PASSKEYS: usize = 64;
const MAX_MACHINES: usize = 1000;
/// Revoked credentials are remembered, so that a host that was offline learns of its revocation.
const REMEMBERED_REVOCATIONS: usize = 1000;
pub const MAX_NAME: usize = 100;
/// The longest e-mail address.
const MAX_ACCOUNT_NAME: usize = 254;

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, strum::Display)]
#[cfg_attr(test, derive(ts_rs::TS, strum::VariantArray), ts(rename = "SignInMethod"))]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Method {
    #[default]
    Passkey,
    Github,
    Email,
    /// A command line, which a signed-in browser approved.
    Approval,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Account {
    /// Empty until the account is created.
    pub name: String,
    pub method: Method,
    /// Oldest first.
    pub sessions: Vec<Session>,
    /// Keyed by the digest of the credential's id.
    pub passkeys: BTreeMap<Digest, Passkey>,
    links: VecDeque<Link>,
    /// Keyed by the host's public key.
    pub machines: BTreeMap<PublicKey, Enrolled>,
    /// The host key and the credential's digest of each revoked enrollment, newest first.
    revoked: VecDeque<(PublicKey, Digest)>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Session {
    pub id: SessionId,
    digest: Digest,
    pub device: String,
    pub since: Time,
    pub expires: Time,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Passkey {
    pub device: String,
    /// The passkey's public key and counter, in the JSON format of webauthn-rs.
    pub credential: String,
    pub added: Time,
}

/// A single-use link that lets its holder add a passkey.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct Link {
    digest: Digest,
    /// The session that made the link, or `None` if it was made from the hub's command line.
    by: Option<SessionId>,
    expires: Time,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Enrolled {
    pub name: String,
    digest: Digest,
    pub enabled: bool,
    pub since: Time,
}

#[derive(Clone, strum::IntoStaticStr)]
pub enum Command {
    Create {
        method: Method,
        name: String,
    },
    SignIn {
        id: SessionId,
        digest: Digest,
        device: String,
        method: Method,
    },
    SignOut {
        id: SessionId,
    },
    MakeLink {
        digest: Digest,
        by: Option<SessionId>,
    },
    /// Only the first passkey of a new account needs no link.
    AddPasskey {
        link: Option<Digest>,
        id: Digest,
        device: String,
        credential: String,
    },
    UpdatePasskey {
        id: Digest,
        credential: String,
    },
    RemovePasskey {
        id: Digest,
    },
    Enroll {
        host: PublicKey,
        name: String,
        digest: Digest,
    },
    Enable {
        host: PublicKey,
        enabled: bool,
    },
    Revoke {
        host: PublicKey,
    },
    Rename {
        name: String,
    },
    /// The log was restored from a backup. Any session may have been ended since, so all are signed out.
    Restore,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, strum::IntoStaticStr, strum::VariantNames)]
pub enum Event {
    AccountCreated { method: Method, name: String },
    SignedIn { id: SessionId, digest: Digest, device: String, method: Method, expires: Time },
    SignedOut { id: SessionId },
    LinkMade { digest: Digest, by: Option<SessionId>, expires: Time },
    PasskeyAdded { link: Option<Digest>, id: Digest, device: String, credential: String },
    PasskeyUpdated { id: Digest, credential: String },
    PasskeyRemoved { id: Digest },
    MachineEnrolled { host: PublicKey, name: String, digest: Digest },
    MachineEnabled { host: PublicKey },
    MachineDisabled { host: PublicKey },
    MachineRevoked { host: PublicKey },
    AccountRenamed { name: String },
}

#[derive(Debug, PartialEq, thiserror::Error)]
pub enum Rejection {
    #[error("This hub has no such account.")]
    NoSuchAccount,
    #[error(
        "This link has been used or has expired. Make a new one under Account, or with `daymark hub recover`."
    )]
    LinkInvalid,
    #[error("This hub does not know that passkey. It may have been removed.")]
    NoSuchPasskey,
    #[error("That is the account's only way to sign in. Add another passkey first.")]
    LastPasskey,
    #[error("The account already has {MAX_PASSKEYS} passkeys. Remove one first.")]
    TooManyPasskeys,
    #[error("The account already has {MAX_MACHINES} machines. Revoke one first.")]
    TooManyMachines,
    #[error("This account has no such machine. Sign in to the account that enrolled it.")]
    NoSuchMachine,
    #[error("That host is disabled on the hub. Enable it on the Machines page.")]
    Disabled,
    #[error("That host was revoked on the hub. Enroll it again with `daymark enroll`.")]
    Revoked,
}

impl Machine for Account {
    const KIND: Kind = Kind::Account;
    type Command = Command;
    type Event = Event;
    type Rejection = Rejection;

    fn decide(account: &mut Draft<Self>, command: Command) -> Result<(), Rejection> {
        let now = account.now();
        let short = |name: String| label(&name, MAX_NAME);
        let event = match command {
            Command::Create { method, name } if !account.exists() => {
                Event::AccountCreated { method, name: label(&name, MAX_ACCOUNT_NAME) }
            }
            Command::Create { .. } => return Ok(()),
            _ if !account.exists() => return Err(Rejection::NoSuchAccount),
            Command::Rename { name } if account.name == name => return Ok(()),
            Command::Rename { name } => Event::AccountRenamed { name: label(&name, MAX_ACCOUNT_NAME) },
            Command::Restore => {
                for id in account.sessions.iter().map(|session| session.id).collect::<Vec<_>>() {
                    account.emit(Event::SignedOut { id });
                }
                return Ok(());
            }

            Command::SignIn { id, digest, device, method } => {
                if account.sessions.len() >= MAX_SESSIONS {
                    account.emit(Event::SignedOut { id: account.sessions[0].id });
                }
                Event::SignedIn { id, digest, device: short(device), method, expires: now + SESSION_LIFE }
            }
            Command::SignOut { id } if account.sessions.iter().any(|it| it.id == id) => {
                Event::SignedOut { id }
            }
            Command::SignOut { .. } => return Ok(()),

            Command::MakeLink { digest, by } => Event::LinkMade { digest, by, expires: now + LINK_LIFE },
            Command::AddPasskey { .. } if account.passkeys.len() >= MAX_PASSKEYS => {
                return Err(Rejection::TooManyPasskeys);
            }
            Command::AddPasskey { link, id, device, credential } => {
                link.map(|link| account.check_link(link, now)).transpose()?;
                Event::PasskeyAdded { link, id, device: short(device), credential }
            }
            Command::UpdatePasskey { id, .. } | Command::RemovePasskey { id }
                if !account.passkeys.contains_key(&id) =>
            {
                return Err(Rejection::NoSuchPasskey);
            }
            Command::UpdatePasskey { id, credential } => Event::PasskeyUpdated { id, credential },
            Command::RemovePasskey { .. }
                if account.method == Method::Passkey && account.passkeys.len() == 1 =>
            {
                return Err(Rejection::LastPasskey);
            }
            Command::RemovePasskey { id } => Event::PasskeyRemoved { id },

            Command::Enroll { host, .. }
                if account.machines.len() >= MAX_MACHINES && !account.machines.contains_key(&host) =>
            {
                return Err(Rejection::TooManyMachines);
            }
            Command::Enroll { host, name, digest } => {
                Event::MachineEnrolled { host, name: short(name), digest }
            }
            Command::Enable { host, enabled } if account.machine(host)?.enabled == enabled => return Ok(()),
            Command::Enable { host, enabled: true } => Event::MachineEnabled { host },
            Command::Enable { host, enabled: false } => Event::MachineDisabled { host },
            Command::Revoke { host } if account.machine(host) == Err(Rejection::Revoked) => return Ok(()),
            Command::Revoke { host } => account.machine(host).map(|_| Event::MachineRevoked { host })?,
        };
        account.emit(event);
        Ok(())
    }

    fn evolve(&mut self, event: &Event, Stamp { time, .. }: Stamp) {
        match event.clone() {
            Event::AccountCreated { method, name } => {
                self.method = method;
                self.name = name;
            }
            Event::AccountRenamed { name } => self.name = name,
            Event::SignedIn { id, digest, device, expires, .. } => {
                self.sessions.retain(|session| session.expires > time);
                self.sessions.push(Session { id, digest, device, since: time, expires });
            }
            Event::SignedOut { id } => {
                self.sessions.retain(|session| session.id != id);
                self.links.retain(|link| link.by != Some(id));
            }
            Event::LinkMade { digest, by, expires } => {
                self.links.push_front(Link { digest, by, expires });
                self.links.truncate(MAX_LINKS);
            }
            Event::PasskeyAdded { link, id, device, credential } => {
                // Every start of the hub prints a new set-up link. Once a passkey is added, all of those stop
                // working.
                self.links.retain(|it| Some(it.digest) != link && it.by.is_some());
                self.passkeys.insert(id, Passkey { device, credential, added: time });
            }
            Event::PasskeyUpdated { id, credential } => {
                self.passkeys.entry(id).and_modify(|passkey| passkey.credential = credential);
            }
            Event::PasskeyRemoved { id } => drop(self.passkeys.remove(&id)),
            Event::MachineEnrolled { host, name, digest } => {
                self.machines.insert(host, Enrolled { name, digest, enabled: true, since: time });
            }
            Event::MachineEnabled { host } | Event::MachineDisabled { host } => {
                let enabled = matches!(event, Event::MachineEnabled { .. });
                self.machines.entry(host).and_modify(|machine| machine.enabled = enabled);
            }
            Event::MachineRevoked { host } => {
                self.machines
                    .remove(&host)
                    .inspect(|machine| self.revoked.push_front((host, machine.digest)));
                self.revoked.truncate(REMEMBERED_REVOCATIONS);
            }
        }
    }

    fn recovery(&self) -> Option<Command> {
        None
    }

    fn on_restore() -> Option<Command> {
        Some(Command::Restore)
    }

    /// The expiry of a session or a link is checked when it is used.
    fn deadline(&self, _: Lifetimes) -> Option<Deadline<Command>> {
        None
    }
}

impl Account {
    pub fn exists(&self) -> bool {
        !self.name.is_empty()
    }

    pub fn session(&self, digest: Digest, now: Time) -> Option<&Session> {
        self.sessions.iter().find(|session| session.digest == digest && session.expires > now)
    }

    pub fn check_link(&self, digest: Digest, now: Time) -> Result<(), Rejection> {
        let good = self.links.iter().any(|link| link.digest == digest && link.expires > now);
        good.then_some(()).ok_or(Rejection::LinkInvalid)
    }

    /// Checks that devices may reach a host.
    pub fn check_machine(&self, host: PublicKey) -> Result<(), Rejection> {
        self.machine(host)?.enabled.then_some(()).ok_or(Rejection::Disabled)
    }

    /// Checks that a host may connect with the credential that has this digest.
    pub fn check_credential(&self, host: PublicKey, digest: Digest) -> Result<(), Rejection> {
        match self.machines.get(&host) {
            _ if self.revoked.iter().any(|(_, revoked)| *revoked == digest) => Err(Rejection::Revoked),
            Some(machine) if machine.digest == digest => self.check_machine(host),
            _ => Err(Rejection::NoSuchMachine),
        }
    }

    /// The digests of a host's latest revoked credentials.
    pub fn revocations(&self, host: PublicKey) -> Vec<Digest> {
        self.revoked.iter().filter(|(key, _)| *key == host).map(|(_, digest)| *digest).take(100).collect()
    }

    fn machine(&self, host: PublicKey) -> Result<&Enrolled, Rejection> {
        let revoked = || self.revoked.iter().any(|(key, _)| *key == host);
        self.machines
            .get(&host)
            .ok_or_else(|| if revoked() { Rejection::Revoked } else { Rejection::NoSuchMachine })
    }
}

impl Inspect for Account {
    fn caption(&self) -> String {
        self.name.clone()
    }
}

#[cfg(test)]
mod tests;

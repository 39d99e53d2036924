//! The account actor, and the live view of an account that it publishes.

use std::{
    collections::HashMap,
    sync::{Arc, Weak},
};

use chrono::Utc;
use parking_lot::Mutex;
use tokio::sync::{mpsc, watch};
use uuid::Uuid;

use super::{Hub, Result, hub_log};
use crate::{
    events::{AccountId, PublicKey, Secret, SessionId, account::*},
    protocol::{Code, Failure, hub::*},
    runtime::{Behaviour, Handle, NoSignal, Priority},
};

/// A device that waits for its host to answer.
#[derive(Clone, Copy)]
pub struct Caller {
    pub ticket: Secret,
    pub sign_in: Option<SessionId>,
}

/// The current state of an account and its connections. It stays in memory while anything refers to it.
#[derive(Default)]
pub struct LiveAccount {
    pub id: AccountId,
    pub state: watch::Sender<Account>,
    /// The hosts that are online on this node, each with the queue of devices that wait for it.
    pub uplinks: Mutex<HashMap<PublicKey, mpsc::Sender<Caller>>>,
    /// Counts the account's tunnels: each one holds a clone.
    pub tunnels: Arc<()>,
}

/// A signed-in caller.
pub struct Member {
    pub account: Arc<LiveAccount>,
    pub session: SessionId,
}

#[derive(Default)]
pub struct LiveAccounts(Mutex<HashMap<AccountId, Weak<LiveAccount>>>);

impl LiveAccounts {
    fn of(&self, id: AccountId) -> Arc<LiveAccount> {
        let mut all = self.0.lock();
        all.get(&id).and_then(Weak::upgrade).unwrap_or_else(|| {
            let live_account = Arc::new(LiveAccount { id, ..LiveAccount::default() });
            all.insert(id, Arc::downgrade(&live_account));
            live_account
        })
    }

    pub fn find(&self, id: AccountId) -> Option<Arc<LiveAccount>> {
        self.0.lock().get(&id)?.upgrade()
    }

    pub fn prune(&self) {
        self.0.lock().retain(|_, live_account| live_account.strong_count() > 0);
    }
}

pub struct AccountActor(Arc<LiveAccount>);

impl Behaviour for AccountActor {
    type Machine = Account;
    type Env = Arc<LiveAccounts>;
    type Signal = NoSignal;

    fn new(live_accounts: &Self::Env, me: Handle<Self>) -> Self {
        Self(live_accounts.of(AccountId(me.stream.id)))
    }

    fn priority(command: &Command) -> Priority {
        if let Command::Create { .. } | Command::Enroll { .. } = command {
            Priority::Work
        } else {
            Priority::Essential
        }
    }

    fn publish(&mut self, account: &Account) {
        self.0.state.send_if_modified(|last| std::mem::replace(last, account.clone()) != *account);
    }
}

/// Derives an account's id from a sign-in method and the user's identity under that method.
pub fn account_of(method: Method, identity: &str) -> AccountId {
    AccountId(Uuid::new_v5(&Uuid::nil(), format!("{method}:{identity}").as_bytes()))
}

pub fn not_listed(name: &str) -> Failure {
    Code::SignUpClosed.because(format!(
        "{name} has no account on this hub, or it was closed. The hub's config does not allow one."
    ))
}

impl Hub {
    /// Whether the method's `sign_up` list allows a login or an address: by name, by domain or with `*`.
    /// Accounts that were made with a passkey are on no list, and are always allowed.
    pub(super) fn allows(&self, method: Method, name: &str) -> bool {
        let list = match method {
            Method::Github => self.config.github.as_ref().map(|github| &github.sign_up),
            Method::Email => self.config.email.as_ref().map(|email| &email.sign_up),
            Method::Passkey | Method::Approval => return true,
        };
        let domain = name.rsplit_once('@').map(|(_, domain)| format!("*@{domain}"));
        list.into_iter().flatten().any(|entry| {
            ["*", name].into_iter().chain(domain.as_deref()).any(|it| it.eq_ignore_ascii_case(entry.trim()))
        })
    }

    /// An account is closed while the config does not list it. Nothing is erased, so listing it again
    /// reopens it.
    pub(super) fn is_open(&self, account: &LiveAccount) -> bool {
        let state = account.state.borrow();
        self.allows(state.method, &state.name)
    }

    pub(super) fn check_open(&self, account: &LiveAccount) -> Result {
        if self.is_open(account) { Ok(()) } else { Err(not_listed(&account.state.borrow().name)) }
    }

    /// Loads an account's current state. Returns `None`, and starts no actor, if there is no such account.
    pub(super) async fn account(&self, id: AccountId) -> Result<Option<Arc<LiveAccount>>> {
        if !*self.in_sync.borrow() {
            return Err(hub_log::unavailable());
        }
        let known = self.live_accounts.find(id).is_some_and(|it| it.state.borrow().exists());
        if !known && !self.hub_log.has(id.into()).await.map_err(hub_log::failure)? {
            return Ok(None);
        }
        let live_account = self.live_accounts.of(id);
        self.accounts.get(id).load().await.map_err(hub_log::refusal)?;
        Ok(Some(live_account))
    }

    pub(super) async fn execute(&self, account: AccountId, command: Command) -> Result<Vec<Event>> {
        hub_log::execute(&self.accounts.get(account), command).await
    }

    pub(super) async fn member(&self, token: Option<Token>) -> Result<Member> {
        let token = token.ok_or_else(|| close_reason(Code::SignedOut))?;
        let member =
            self.account(AccountId(token.id)).await?.filter(|it| self.is_open(it)).and_then(|account| {
                let session = account.state.borrow().session(token.digest(), Utc::now())?.id;
                Some(Member { account, session })
            });
        member.ok_or_else(|| close_reason(Code::SignedOut))
    }

    pub(super) async fn sign_in(&self, account: AccountId, method: Method, device: String) -> Result<SignIn> {
        let known = self.account(account).await?.ok_or(Rejection::NoSuchAccount)?;
        self.check_open(&known)?;
        let token = Token::new(account.0);
        let id = SessionId(Uuid::new_v4());
        match self.execute(account, Command::SignIn { id, digest: token.digest(), device, method }).await?[..]
        {
            [.., Event::SignedIn { expires, .. }] => Ok(SignIn { token, expires }),
            _ => Err(Code::Internal.because("No sign-in was made.")),
        }
    }

    /// Creates a link for the owner's first passkey. Returns `None` if the owner already has a passkey.
    pub async fn set_up(&self) -> Result<Option<PasskeyLink>> {
        let owner = self.owner().await?;
        let done = self.account(owner).await?.is_some_and(|it| !it.state.borrow().passkeys.is_empty());
        if done { Ok(None) } else { self.link(owner, None).await.map(Some) }
    }

    pub(super) async fn owner(&self) -> Result<AccountId> {
        let owner = account_of(Method::Passkey, "owner");
        self.execute(owner, Command::Create { method: Method::Passkey, name: "Owner".into() })
            .await
            .map(|_| owner)
    }

    pub(super) async fn link(&self, account: AccountId, by: Option<SessionId>) -> Result<PasskeyLink> {
        let link = self.passkeys.at(None).map(|_| Token::new(account.0))?;
        match self.execute(account, Command::MakeLink { digest: link.digest(), by }).await?[..] {
            [Event::LinkMade { expires, .. }] => {
                Ok(PasskeyLink { link, url: format!("{}#passkey={link}", self.url), expires })
            }
            _ => Err(Code::Internal.because("No link was made.")),
        }
    }
}

impl From<Rejection> for Failure {
    fn from(rejection: Rejection) -> Self {
        use Rejection::*;
        let code = match rejection {
            NoSuchAccount | NoSuchPasskey => Code::SignInFailed,
            LinkInvalid => Code::Expired,
            LastPasskey => Code::Forbidden,
            TooManyPasskeys | TooManyMachines => Code::Overloaded,
            NoSuchMachine => Code::MachineUnknown,
            Disabled => Code::MachineDisabled,
            Revoked => Code::MachineRevoked,
        };
        code.because(rejection)
    }
}

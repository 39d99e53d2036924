//! The hold actor. It tells a workspace's browser who holds it, and releases the hold when the browser exits.

use std::sync::Arc;

use tokio_util::task::AbortOnDropHandle;

use super::lifecycle::{Commands, Expiry, ExpiryPolicy, Lifecycle, Revocation, Shutdown};
use crate::{
    drivers::browser::Browsers,
    events::{
        WorkspaceId,
        hold::{Command, Hold, Reason},
    },
    runtime::{Behaviour, Handle, NoSignal, Priority},
    store::{self, Store},
};

pub struct HoldActor {
    browsers: Arc<Browsers>,
    me: Handle<Self>,
    /// While there is a holder, this task waits for the browser to exit.
    exit_watcher: Option<AbortOnDropHandle<()>>,
}

impl Behaviour for HoldActor {
    type Machine = Hold;
    type Env = Arc<Browsers>;
    type Signal = NoSignal;

    fn new(browsers: &Arc<Browsers>, me: Handle<Self>) -> Self {
        Self { browsers: browsers.clone(), me, exit_watcher: None }
    }

    fn priority(command: &Command) -> Priority {
        if let Command::Take { .. } = command { Priority::Work } else { Priority::Essential }
    }

    fn publish(&mut self, Hold { holder }: &Hold) {
        let Some(browser) = self.browsers.find(WorkspaceId(self.me.stream.id)) else { return };
        browser.set_holder(holder.clone());
        self.exit_watcher = holder.as_ref().map(|holder| {
            let me = self.me.clone();
            let id = Some(holder.id);
            let endings = browser.model().borrow().endings;
            AbortOnDropHandle::new(tokio::spawn(async move {
                browser.until(|model| (model.endings > endings).then_some(())).await;
                drop(me.call_as_host(Command::Release { id, reason: Reason::BrowserEnded }));
            }))
        });
    }

    fn is_live(&self) -> bool {
        self.exit_watcher.is_some()
    }
}

impl Lifecycle for HoldActor {
    /// A hold can be taken again at any moment, so its actor decides, and the stream itself stays.
    const EXPIRY: ExpiryPolicy<Hold> =
        ExpiryPolicy::WhenIdle(|_, through| Expiry::Send(Command::Expire { through }));
    const SHUTDOWN: Shutdown<Command> = Shutdown::Leave;

    /// A hold ends with its tunnel, which a revocation closes.
    async fn on_revocation(_: &Store, _: &Revocation<'_>) -> store::Result<Commands<Self>> {
        Ok(Vec::new())
    }
}

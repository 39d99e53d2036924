//! The live browser: one Chromium and one profile for each workspace, started on first use.
//!
//! A [`BrowserModel`] records the open tabs and who controls them, and DevTools events keep it up to date.
//! Agents act through an [`AgentCall`], and the person who holds the browser through [`Browser::apply`].

mod actions;
mod agent_call;
mod cdp;
mod chooser;
mod downloads;
mod events;
mod fields;
mod frames;
mod input;
mod keys;
pub mod launch;
mod lifecycle;
#[cfg(test)]
mod limit_tests;
mod model;
mod page;
mod profile;
mod screencast;
mod secrets;
mod sign_in;
mod tab;
mod transport;
mod typing;
mod uploads;
mod url_policy;
mod webdriver;

use std::{collections::HashMap, path::PathBuf, sync::Arc, time::Duration};

use async_trait::async_trait;
use parking_lot::Mutex;
use tokio::sync::{OwnedSemaphorePermit, Semaphore, watch};
use tokio_util::{sync::CancellationToken, task::TaskTracker};
use url::Url;

use super::{environment::Login, ports::own, workspace::Workspace};
use crate::{
    config::BrowserConfig,
    events::{ConversationId, Secret, WorkspaceId},
    protocol::{Code, Failure},
};
pub use {
    actions::Action,
    agent_call::{AgentCall, Observation},
    model::BrowserModel,
};

const MAX_BROWSERS: usize = 4;
/// How long to wait for a browser that is closing to free its slot.
const SLOT_TIMEOUT: Duration = Duration::from_secs(10);

type Result<T = (), E = Failure> = std::result::Result<T, E>;

/// Identifies a group of tabs: a conversation's, or the owner's own if it is `None`.
pub type GroupId = Option<ConversationId>;

/// What a workspace's browser needs of the rest of the host.
#[async_trait]
pub trait BrowserHost: Send + Sync {
    async fn workspace(&self) -> Result<Arc<dyn Workspace>>;
    /// Whether agents may visit a site without asking.
    fn allows(&self, site: &str) -> bool;
    /// Asks the owner whether the agent may visit a site. The error message is written for the agent.
    async fn ask(&self, conversation: ConversationId, site: &str, address: &str) -> Result;
}

/// All of the host's browsers, and the settings and limits that they share.
pub struct Browsers {
    config: BrowserConfig,
    login: Arc<Login>,
    folder: PathBuf,
    /// Encrypts each browser's list of what to hide from agents.
    secrets_key: Secret,
    /// The address at which others reach the host.
    public_url: Url,
    /// The address at which Tailscale serves the host.
    pub tailscale_url: Mutex<Option<Url>>,
    /// The ports that the host listens on, which pages may not open.
    _host_ports: [own::Claim; 2],
    all: Mutex<HashMap<WorkspaceId, Arc<Browser>>>,
    slots: Arc<Semaphore>,
    tasks: TaskTracker,
    stopping: CancellationToken,
}

/// One workspace's browser, whether or not it runs.
pub struct Browser {
    shared: Arc<Browsers>,
    workspace: WorkspaceId,
    host: Box<dyn BrowserHost>,
    folder: PathBuf,
    model: watch::Sender<BrowserModel>,
    run_handle: Mutex<Option<lifecycle::RunHandle>>,
    /// Held by the process that has the profile open.
    profile: tokio::sync::Mutex<()>,
    /// Held for each holder's input and each agent's action, so that they never interleave.
    input_lock: tokio::sync::Mutex<input::Pressed>,
    /// The revision of the secrets that is on disk, or `None` until they are loaded.
    saved_secrets: Arc<tokio::sync::Mutex<Option<u64>>>,
    /// Held while an upload is received.
    uploading: tokio::sync::Mutex<()>,
}

impl Browsers {
    pub fn new(
        config: BrowserConfig,
        login: Arc<Login>,
        folder: PathBuf,
        host_secret: &Secret,
        public_url: Url,
        ports: [u16; 2],
    ) -> Arc<Self> {
        let slots = Arc::new(Semaphore::new(MAX_BROWSERS));
        let secrets_key = secrets::file_key(host_secret);
        Arc::new(Self {
            config,
            login,
            folder,
            secrets_key,
            public_url,
            tailscale_url: Mutex::default(),
            _host_ports: ports.map(own::claim),
            all: Mutex::default(),
            slots,
            tasks: TaskTracker::new(),
            stopping: CancellationToken::new(),
        })
    }

    pub fn of<S: BrowserHost + 'static>(
        self: &Arc<Self>,
        workspace: WorkspaceId,
        host: impl FnOnce() -> S,
    ) -> Arc<Browser> {
        let new = || {
            let folder = self.folder.join(workspace.to_string());
            Arc::new(Browser {
                shared: self.clone(),
                workspace,
                host: Box::new(host()),
                folder,
                model: Default::default(),
                run_handle: Default::default(),
                profile: Default::default(),
                input_lock: Default::default(),
                saved_secrets: Arc::default(),
                uploading: Default::default(),
            })
        };
        self.all.lock().entry(workspace).or_insert_with(new).clone()
    }

    pub fn find(&self, workspace: WorkspaceId) -> Option<Arc<Browser>> {
        self.all.lock().get(&workspace).cloned()
    }

    /// Closes the tabs of a conversation that is gone.
    pub fn forget(&self, conversation: ConversationId) {
        self.all.lock().values().for_each(|browser| browser.close_tabs_of(conversation));
    }

    /// Closes every browser, and waits until they have gone.
    pub async fn stop(&self) {
        self.stopping.cancel();
        self.tasks.close();
        self.tasks.wait().await;
    }

    /// Acquires a slot under the limit on browsers, stopping a browser with no tabs if necessary.
    async fn slot(&self) -> Result<OwnedSemaphorePermit> {
        if self.slots.available_permits() == 0
            && self.all.lock().values().any(|browser| browser.stop_if_unused(Duration::ZERO))
        {
            let _ = tokio::time::timeout(SLOT_TIMEOUT, self.slots.acquire()).await;
        }
        self.slots.clone().try_acquire_owned().map_err(|_| {
            Code::Overloaded.because(format!("The host already runs {MAX_BROWSERS} browsers, for other workspaces. Close the tabs of one, or wait until it has been idle long enough to close."))
        })
    }
}

impl Browser {
    pub fn model(&self) -> watch::Receiver<BrowserModel> {
        self.model.subscribe()
    }

    /// Waits until `find` returns a value for the model.
    pub async fn until<T>(&self, mut find: impl FnMut(&BrowserModel) -> Option<T>) -> T {
        let mut model = self.model();
        loop {
            if let Some(found) = find(&model.borrow_and_update()) {
                return found;
            }
            let _ = model.changed().await;
        }
    }

    fn change<T: Default>(&self, change: impl FnOnce(&mut BrowserModel) -> T) -> T {
        let mut result = T::default();
        self.model.send_modify(|model| result = change(model));
        result
    }
}

fn failed(why: impl std::fmt::Display) -> Failure {
    Code::BrowserFailed.because(format!("The browser failed: {}.", why.to_string().trim_end_matches('.')))
}

fn bad_request(why: impl ToString) -> Failure {
    Code::BadRequest.because(why)
}

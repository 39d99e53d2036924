//! The live browser: one Chromium and one profile for each workspace, started on first use.
//!
//! Its [`Board`] says what is open and who has it. The browser's events keep the board current, agents
//! act through a [`Visit`], and a holder through [`Browser::apply`].

mod model;
mod frames;
mod cdp;
mod downloads;
mod events;
mod url_policy;
mod input;
mod keys;
pub mod launch;
mod lifecycle;
#[cfg(test)]
mod limit_tests;
mod page;
mod profile;
mod secrets;
mod sign_in;
mod tab;
mod transport;
mod uploads;
mod agent_call;
mod webdriver;

use std::{
    collections::{HashMap, HashSet},
    path::PathBuf,
    sync::Arc,
    time::Duration,
};

use async_trait::async_trait;
use parking_lot::Mutex;
use tokio::sync::{OwnedSemaphorePermit, Semaphore, watch};
use tokio_util::{sync::CancellationToken, task::TaskTracker};
use url::Url;

use super::{environment::Login, workspace::Workspace};
use crate::{
    config::BrowserConfig,
    events::{ConversationId, Key, WorkspaceId},
    protocol::{Code, Failure},
};
pub use {
    model::{Board, Seat},
    agent_call::{Action, Sight, Visit},
};

const MAX_BROWSERS: usize = 4;
/// For a browser that has been told to close to free its place.
const SLOT_TIMEOUT: Duration = Duration::from_secs(10);

type Result<T = (), E = Failure> = std::result::Result<T, E>;

/// What a workspace's browser needs of the rest of the host.
#[async_trait]
pub trait BrowserHost: Send + Sync {
    async fn workspace(&self) -> Result<Arc<dyn Workspace>>;
    /// Whether agents may visit a site without asking.
    fn allows(&self, site: &str) -> bool;
    /// Asks the owner. A refusal is worded for the agent.
    async fn ask(&self, conversation: ConversationId, site: &str, address: &str) -> Result;
}

/// What all browsers share.
pub struct Browsers {
    config: BrowserConfig,
    login: Arc<Login>,
    folder: PathBuf,
    /// Encrypts each browser's list of what to hide from agents.
    secrets_key: Key,
    /// The address at which others reach the host.
    public_url: Url,
    /// The host's, and those of every driver and of the browser that it started.
    ports: Mutex<HashSet<u16>>,
    all: Mutex<HashMap<WorkspaceId, Arc<Browser>>>,
    slots: Arc<Semaphore>,
    lives: TaskTracker,
    stopping: CancellationToken,
}

/// One workspace's browser, whether or not it runs.
pub struct Browser {
    shared: Arc<Browsers>,
    around: Box<dyn BrowserHost>,
    folder: PathBuf,
    board: watch::Sender<Board>,
    life: Mutex<Option<lifecycle::Life>>,
    /// Held by the process that has the profile open.
    profile: tokio::sync::Mutex<()>,
    /// Held for each input of a holder and each action of an agent, so that none is mixed with another.
    hands: tokio::sync::Mutex<input::Pressed>,
    /// The revision of the board's secrets that is on disk, once they have been loaded.
    saved_secrets: Arc<tokio::sync::Mutex<Option<u64>>>,
    /// Held while files for a page arrive.
    uploading: tokio::sync::Mutex<()>,
}

impl Browsers {
    pub fn new(
        config: BrowserConfig,
        login: Arc<Login>,
        folder: PathBuf,
        host_secret: &Key,
        public_url: Url,
        ports: [u16; 2],
    ) -> Arc<Self> {
        let ports = Mutex::new(ports.into());
        let slots = Arc::new(Semaphore::new(MAX_BROWSERS));
        let (all, lives, stopping) = Default::default();
        let secrets_key = secrets::file_key(host_secret);
        Arc::new(Self { config, login, folder, secrets_key, public_url, ports, all, slots, lives, stopping })
    }

    pub fn of<S: BrowserHost + 'static>(
        self: &Arc<Self>,
        workspace: WorkspaceId,
        around: impl FnOnce() -> S,
    ) -> Arc<Browser> {
        let new = || {
            let (board, life, profile, hands) = Default::default();
            let folder = self.folder.join(workspace.to_string());
            Arc::new(Browser {
                shared: self.clone(),
                around: Box::new(around()),
                folder,
                board,
                life,
                profile,
                hands,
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
        self.lives.close();
        self.lives.wait().await;
    }

    /// A browser with nothing open gives its place up.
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
    pub fn board(&self) -> watch::Receiver<Board> {
        self.board.subscribe()
    }

    /// Waits until the board gives something.
    pub async fn until<T>(&self, mut find: impl FnMut(&Board) -> Option<T>) -> T {
        let mut board = self.board();
        loop {
            if let Some(found) = find(&board.borrow_and_update()) {
                return found;
            }
            let _ = board.changed().await;
        }
    }

    fn change<T: Default>(&self, change: impl FnOnce(&mut Board) -> T) -> T {
        let mut result = T::default();
        self.board.send_modify(|board| result = change(board));
        result
    }
}

fn failed(why: impl std::fmt::Display) -> Failure {
    Code::BrowserFailed.because(format!("The browser failed: {}.", why.to_string().trim_end_matches('.')))
}

fn bad(why: impl ToString) -> Failure {
    Code::BadRequest.because(why)
}

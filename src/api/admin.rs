//! Handlers for the host itself: its status, stopping it, and its hub.

use std::{path::PathBuf, sync::Arc};

use tokio::sync::{SetOnce, watch};
use url::Url;

use super::{Answer, Call, Feed, Replies, Result, bad, failures::internal, uplink::UplinkHandle};
use crate::{
    actors::conversation::{ConversationActor, turns::Turns},
    config::Config,
    drivers::binary,
    protocol::{Code, admin::*, methods::*},
    runtime::Registry,
    store::Store,
};

#[derive(Clone, Copy, PartialEq)]
pub enum Stop {
    ForGood,
    /// Terminals and local agents keep running, and the next host adopts them.
    ToRestart,
}

pub struct StatusService {
    pub name: watch::Receiver<String>,
    pub url: Url,
    pub store: Store,
    pub uplink: UplinkHandle,
}

pub struct StopService {
    /// The config file given on the command line, if any. The next host reads it too.
    pub chosen_config: Option<PathBuf>,
    pub turns: Turns,
    pub conversations: Arc<Registry<ConversationActor>>,
    /// Set by `host.stop`. The code that runs the host waits for it, and does the stopping.
    pub requested: SetOnce<Stop>,
}

impl Answer<StatusService> for HostStatus {
    async fn answer(self, _: &Call, service: &StatusService) -> Result<HostInfo> {
        Ok(service.info())
    }
}

impl StatusService {
    pub fn info(&self) -> HostInfo {
        let Self { name, url, store, uplink } = self;
        let version = env!("CARGO_PKG_VERSION").into();
        let url = url.as_str().trim_end_matches('/').into();
        HostInfo {
            pid: std::process::id(),
            url,
            name: name.borrow().clone(),
            version,
            epoch: store.current_epoch(),
            hub: uplink.status.borrow().clone(),
        }
    }
}

impl Answer<StopService> for HostStop {
    async fn answer(self, _: &Call, service: &StopService) -> Result {
        if self.restart == Some(true) {
            // With a bad config or a missing binary the next host would fail to start, and none would be
            // running.
            let file = service.chosen_config.clone();
            let check = move || Config::load(file.as_deref()).and_then(|_| binary::check_installed());
            let checked = tokio::task::spawn_blocking(check).await.map_err(internal)?;
            checked.map_err(|error| bad(format!("The host goes on as it is. {error:#}")))?;
        }
        let is_idle = || service.turns.watch().borrow().is_empty();
        if self.if_idle == Some(true) && !service.conversations.begin_stopping_if(is_idle).await {
            return Err(Code::Busy.because("A turn is running, so the host goes on."));
        }
        let stop = if self.restart == Some(true) { Stop::ToRestart } else { Stop::ForGood };
        let _ = service.requested.set(stop);
        Ok(())
    }
}

impl Feed<StopService> for HostTurns {
    async fn feed(self, _: &Call, service: &StopService, replies: Replies<'_, Vec<RunningTurn>>) -> Result {
        replies.follow(service.turns.watch(), |turns| turns.values().cloned().collect()).await
    }
}

impl Feed<UplinkHandle> for HubWatch {
    async fn feed(self, _: &Call, uplink: &UplinkHandle, replies: Replies<'_, Option<HubStatus>>) -> Result {
        replies.follow(uplink.status.clone(), Clone::clone).await
    }
}

impl Answer<UplinkHandle> for HubRefresh {
    async fn answer(self, _: &Call, uplink: &UplinkHandle) -> Result {
        uplink.reload().await
    }
}

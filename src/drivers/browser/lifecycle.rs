//! One run of a browser, from its first use until it is idle, told to stop, or gone.

use std::{path::Path, sync::Arc, time::Duration};

use futures_util::{
    FutureExt,
    future::{FusedFuture, Shared},
};
use serde_json::json;
use thirtyfour::cdp::domains::browser::{Close, DownloadBehavior, SetDownloadBehavior};
use tokio::{
    sync::{OwnedSemaphorePermit, oneshot},
    time::timeout,
};
use tokio_util::sync::CancellationToken;

use super::{
    Browser, Result, Seat,
    model::MAX_TABS,
    cdp::{self, Session},
    downloads::{self, Downloads},
    events::Listener,
    failed, url_policy,
    launch::{Process, Programs},
    profile,
    tab::Tab,
    transport::Transport,
    uploads,
};
use crate::{
    protocol::{Code, browser::BrowserPhase},
    store::create_private,
};

/// How often idleness is looked for.
const SWEEP: Duration = Duration::from_secs(10);
const TAB_TIME: Duration = Duration::from_secs(30);

pub struct Life {
    ready: Shared<oneshot::Receiver<Result<Session>>>,
    stop: CancellationToken,
}

impl Browser {
    /// Starts the browser unless it runs. The start goes on if the caller leaves.
    pub(super) async fn start(self: &Arc<Self>) -> Result<Session> {
        let begin = || {
            let (report, ready) = oneshot::channel();
            let stop = self.shared.stopping.child_token();
            self.shared.lives.spawn(self.clone().live(report, stop.clone()));
            Life { ready: ready.shared(), stop }
        };
        let ready = {
            let mut life = self.life.lock();
            life.take_if(|life| life.stop.is_cancelled());
            life.get_or_insert_with(begin).ready.clone()
        };
        ready.await.or(Err(failed("it ended as it started")))?
    }

    /// A new blank tab, which becomes the current one. The caller has `hands`, so only one is opening.
    pub(super) async fn open_tab(self: &Arc<Self>, seat: Seat) -> Result<Tab> {
        if self.board.borrow().desks.get(&seat).is_some_and(|desk| desk.tabs.len() >= MAX_TABS) {
            return Err(Code::Overloaded
                .because(format!("{MAX_TABS} tabs are open, which is the limit. Close one first.")));
        }
        let root = self.start().await?;
        let before = self.change(|board| (board.opening = Some(seat), board.last_tab).1);
        let _opening = scopeguard::guard((), |()| self.change(|board| board.opening = None));
        // A tab behind another in its window is throttled, so each gets a window.
        root.run("Target.createTarget", json!({"url": "about:blank", "newWindow": true})).await?;
        let opened = self.until(|board| board.current(seat).filter(|tab| tab.id > before).cloned());
        let tab = timeout(TAB_TIME, opened).await.or(Err(failed("it opened no tab")))?;
        // Commands are served in order, so after this one the tab has been prepared.
        tab.session.run("Page.getFrameTree", json!({})).await.map(|()| tab)
    }

    fn stop(&self) {
        self.life.lock().as_ref().inspect(|life| life.stop.cancel());
    }

    /// Stops it, and deletes its profile with every sign-in.
    pub async fn erase(&self) {
        self.stop();
        let _closed = self.profile.lock().await;
        let mut saved = self.saved_secrets.lock().await;
        *saved = None;
        self.change(|board| board.secrets = Default::default());
        let _ = tokio::fs::remove_dir_all(&self.folder).await;
    }

    /// Stops a running browser that has no tabs and has not been used for so long.
    pub(super) fn stop_if_unused(&self, idle: Duration) -> bool {
        let board = self.board.borrow();
        let unused = board.phase == BrowserPhase::Running
            && board.tabs().next().is_none()
            && board.desks.keys().all(|&seat| board.is_idle(seat, idle))
            && board.used.is_none_or(|used| used.elapsed() >= idle);
        unused.then(|| self.stop()).is_some()
    }

    async fn live(self: Arc<Self>, report: oneshot::Sender<Result<Session>>, stop: CancellationToken) {
        let _profile = self.profile.lock().await;
        self.change(|board| board.phase = BrowserPhase::Starting);
        let ending = scopeguard::guard((), |()| (stop.cancel(), self.clear()).0);
        let (process, transport, _slot) = match stop.run_until_cancelled(self.launch()).await {
            Some(Ok(launched)) => launched,
            Some(Err(failure)) => return (drop(ending), drop(report.send(Err(failure)))).0,
            None => return,
        };
        let ports = process.ports.clone();
        self.shared.ports.lock().extend(&ports);

        let mut listener = Listener { browser: self.clone(), downloads: Downloads::default() };
        let closing = stop.clone();
        let (root, work) = cdp::connect(transport, move |event| {
            if !closing.is_cancelled() {
                listener.hear(&event);
            }
        });
        let mut work = Box::pin(work).fuse();
        tokio::select! {
            () = &mut work => {}
            () = self.tend(&root, report) => {}
            () = self.keep_secrets_saved() => {}
            () = stop.cancelled() => {}
        }
        drop(ending);
        self.save_secrets().await;
        let close = async move {
            if !work.is_terminated() {
                root.tell(Close);
                work.await;
            }
        };
        process.quit(close).await;
        let folder = self.folder.clone();
        let _ = tokio::task::spawn_blocking(move || discard_leftovers(&folder)).await;
        self.shared.ports.lock().retain(|port| !ports.contains(port));
    }

    async fn launch(&self) -> Result<(Process, Transport, OwnedSemaphorePermit)> {
        self.load_secrets().await?;
        let config = self.shared.config.clone();
        let env = self.shared.login.get().await;
        let folder = self.folder.clone();
        let programs = tokio::task::spawn_blocking(move || {
            create_private(&folder).map_err(failed)?;
            discard_leftovers(&folder);
            let programs = Programs::find(&config, env)?;
            profile::write_preferences(&folder).map_err(failed).map(|()| programs)
        });
        let programs = programs.await.map_err(failed)??;
        let slot = self.shared.slot().await?;
        let (process, transport) = programs.start(&self.shared.config, &self.folder).await?;
        Ok((process, transport, slot))
    }

    /// Prepares the browser, and then looks for idleness. Returns only if it could not be prepared.
    async fn tend(&self, root: &Session, report: oneshot::Sender<Result<Session>>) {
        let prepared = self.prepare(root).await;
        self.change(|board| board.phase = BrowserPhase::Running);
        let _ = report.send(prepared.clone().map(|()| root.clone()));
        while prepared.is_ok() {
            tokio::time::sleep(SWEEP.min(self.shared.config.idle_seconds / 2)).await;
            self.sweep();
        }
    }

    async fn prepare(&self, root: &Session) -> Result {
        let downloads = SetDownloadBehavior {
            behavior: DownloadBehavior::AllowAndName,
            browser_context_id: None,
            download_path: Some(self.folder.join(downloads::FOLDER).display().to_string()),
            events_enabled: Some(true),
        };
        let pages = json!([{"type": "page"}]);
        root.send(url_policy::interception()).await?;
        root.send(downloads).await?;
        root.run("Target.setDiscoverTargets", json!({"discover": true, "filter": pages})).await?;
        root.run(
            "Target.setAutoAttach",
            json!({"autoAttach": true, "waitForDebuggerOnStart": true, "flatten": true, "filter": pages}),
        )
        .await
    }

    fn sweep(&self) {
        let idle = self.shared.config.idle_seconds;
        self.change(|board| {
            for seat in board.desks.keys().copied().collect::<Vec<_>>() {
                if board.is_idle(seat, idle) && board.desk(seat).close(|_| true) > 0 {
                    board.note(seat, "Your tabs were closed for being idle.");
                }
            }
        });
        self.stop_if_unused(idle);
    }

    fn clear(&self) {
        self.change(|board| {
            board.endings += u64::from(std::mem::take(&mut board.phase) == BrowserPhase::Running);
            for seat in board.desks.keys().copied().collect::<Vec<_>>() {
                if !std::mem::take(&mut board.desk(seat).tabs).is_empty() {
                    board.note(seat, "The browser ended, and your tabs with it.");
                }
            }
            board.desks.values_mut().for_each(|desk| desk.downloads.clear());
            board.uploaded = 0;
            board.secrets.forget_fields();
        });
    }
}

/// Unfinished downloads, uploaded files, and what the browser saves for reopening tabs, which includes the text in their fields.
fn discard_leftovers(folder: &Path) {
    for leftover in [downloads::FOLDER, uploads::FOLDER, "profile/Default/Sessions"] {
        let _ = std::fs::remove_dir_all(folder.join(leftover));
    }
}

//! One run of a browser, from its first use until it is idle, told to stop, or gone.

use std::{path::Path, sync::Arc, time::Duration};

use futures_util::{FutureExt, future::Shared};
use serde_json::json;
use tokio::{
    sync::{OwnedSemaphorePermit, oneshot},
    time::timeout,
};
use tokio_util::sync::CancellationToken;

use super::{
    Browser, Result, Seat,
    board::MAX_TABS,
    cdp::{self, Session},
    downloads::{self, Downloads},
    events::Listener,
    failed, guard,
    launch::{Process, Programs},
    tab::Tab,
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
            let ((report, ready), stop) = (oneshot::channel(), self.shared.stopping.child_token());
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
        let (process, _slot) = match stop.run_until_cancelled(self.launch()).await {
            Some(Ok(launched)) => launched,
            Some(Err(failure)) => return (drop(ending), drop(report.send(Err(failure)))).0,
            None => return,
        };
        let ports = process.ports.clone();
        self.shared.ports.lock().extend(&ports);
        stop.run_until_cancelled(self.serve(process.socket.clone(), report)).await;
        drop(ending);
        process.quit().await;
        let folder = self.folder.clone();
        let _ = tokio::task::spawn_blocking(move || discard_leftovers(&folder)).await;
        self.shared.ports.lock().retain(|port| !ports.contains(port));
    }

    async fn launch(&self) -> Result<(Process, OwnedSemaphorePermit)> {
        let (config, env, folder) =
            (self.shared.config.clone(), self.shared.login.get().await, self.folder.clone());
        let programs = tokio::task::spawn_blocking(move || {
            create_private(&folder).map_err(failed)?;
            discard_leftovers(&folder);
            Programs::find(&config, env)
        });
        let (programs, slot) = (programs.await.map_err(failed)??, self.shared.slot().await?);
        Ok((programs.start(&self.shared.config, &self.folder).await?, slot))
    }

    /// Until the socket closes.
    async fn serve(self: &Arc<Self>, socket: String, report: oneshot::Sender<Result<Session>>) {
        let mut listener = Listener { browser: self.clone(), downloads: Downloads::default() };
        let (root, work) = match cdp::connect(socket, move |event| _ = listener.hear(&event)).await {
            Ok(connected) => connected,
            Err(failure) => return drop(report.send(Err(failure))),
        };
        let tend = async {
            let prepared = self.prepare(&root).await;
            self.change(|board| board.phase = BrowserPhase::Running);
            let _ = report.send(prepared.clone().map(|()| root));
            while prepared.is_ok() {
                tokio::time::sleep(SWEEP.min(self.shared.config.idle_seconds / 2)).await;
                self.sweep();
            }
        };
        tokio::select! { () = work => {}, () = tend => {} }
    }

    async fn prepare(&self, root: &Session) -> Result {
        let downloads = json!({"behavior": "allowAndName", "downloadPath": self.folder.join(downloads::FOLDER), "eventsEnabled": true});
        let pages = json!([{"type": "page"}]);
        root.run("Fetch.enable", guard::patterns()).await?;
        root.run("Browser.setDownloadBehavior", downloads).await?;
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
            board.typed = Default::default();
        });
    }
}

/// Unfinished downloads, and what the browser saves for reopening tabs, which includes the text in their fields.
fn discard_leftovers(folder: &Path) {
    for leftover in [downloads::FOLDER, "profile/Default/Sessions"] {
        let _ = std::fs::remove_dir_all(folder.join(leftover));
    }
}

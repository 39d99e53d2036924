//! Starts a browser on first use, and runs it until it is idle, is stopped or exits.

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
    Browser, GroupId, Result,
    cdp::{self, Session},
    downloads::{self, Downloads},
    events::EventHandler,
    failed,
    launch::{Process, Programs},
    model::MAX_TABS,
    profile,
    tab::Tab,
    transport::Transport,
    uploads, url_policy,
};
use crate::{
    protocol::{Code, browser::BrowserPhase},
    store::create_private,
};

/// How often to check for idle tabs and an idle browser.
const SWEEP_INTERVAL: Duration = Duration::from_secs(10);
const NEW_TAB_TIMEOUT: Duration = Duration::from_secs(30);

pub struct RunHandle {
    ready: Shared<oneshot::Receiver<Result<Session>>>,
    stop: CancellationToken,
}

impl Browser {
    /// Starts the browser unless it is running. The start continues if the caller is cancelled.
    pub(super) async fn start(self: &Arc<Self>) -> Result<Session> {
        let begin = || {
            let (report, ready) = oneshot::channel();
            let stop = self.shared.stopping.child_token();
            self.shared.tasks.spawn(self.clone().run(report, stop.clone()));
            RunHandle { ready: ready.shared(), stop }
        };
        let ready = {
            let mut run_handle = self.run_handle.lock();
            run_handle.take_if(|run_handle| run_handle.stop.is_cancelled());
            run_handle.get_or_insert_with(begin).ready.clone()
        };
        ready.await.or(Err(failed("it ended as it started")))?
    }

    /// Opens a blank tab and makes it current. The caller holds `input_lock`, so only one tab opens at
    /// a time.
    pub(super) async fn open_tab(self: &Arc<Self>, group_id: GroupId) -> Result<Tab> {
        if self.model.borrow().groups.get(&group_id).is_some_and(|group| group.tabs.len() >= MAX_TABS) {
            return Err(Code::Overloaded
                .because(format!("{MAX_TABS} tabs are open, which is the limit. Close one first.")));
        }
        let root = self.start().await?;
        let before = self.change(|model| {
            model.opening = Some(group_id);
            model.last_tab
        });
        let _opening = scopeguard::guard((), |()| self.change(|model| model.opening = None));
        // A tab behind another in its window is throttled, so each gets a window.
        root.run("Target.createTarget", json!({"url": "about:blank", "newWindow": true})).await?;
        let opened = self.until(|model| model.current(group_id).filter(|tab| tab.id > before).cloned());
        let tab = timeout(NEW_TAB_TIMEOUT, opened).await.or(Err(failed("it opened no tab")))?;
        // Commands run in order, so the tab's set-up is complete once this one returns.
        tab.session.run("Page.getFrameTree", json!({})).await.map(|()| tab)
    }

    fn stop(&self) {
        self.run_handle.lock().as_ref().inspect(|run_handle| run_handle.stop.cancel());
    }

    /// Stops the browser, and deletes its profile with every sign-in.
    pub async fn erase(&self) {
        self.stop();
        let _closed = self.profile.lock().await;
        let mut saved = self.saved_secrets.lock().await;
        *saved = None;
        self.change(|model| model.secrets = Default::default());
        let _ = tokio::fs::remove_dir_all(&self.folder).await;
    }

    /// Stops the browser if it has no tabs and has been unused for `idle`. Returns whether it did.
    pub(super) fn stop_if_unused(&self, idle: Duration) -> bool {
        let model = self.model.borrow();
        let unused = model.phase == BrowserPhase::Running
            && model.tabs().next().is_none()
            && model.groups.keys().all(|&group_id| model.is_idle(group_id, idle))
            && model.used.is_none_or(|used| used.elapsed() >= idle);
        if unused {
            self.stop();
        }
        unused
    }

    async fn run(self: Arc<Self>, report: oneshot::Sender<Result<Session>>, stop: CancellationToken) {
        let _profile = self.profile.lock().await;
        self.change(|model| model.phase = BrowserPhase::Starting);
        let ending = scopeguard::guard((), |()| {
            stop.cancel();
            self.clear();
        });
        let (process, transport, _slot) = match stop.run_until_cancelled(self.launch()).await {
            Some(Ok(launched)) => launched,
            Some(Err(failure)) => {
                drop(ending);
                let _ = report.send(Err(failure));
                return;
            }
            None => return,
        };

        let mut handler = EventHandler { browser: self.clone(), downloads: Downloads::default() };
        let closing = stop.clone();
        let (root, work) = cdp::connect(transport, move |event| {
            if !closing.is_cancelled() {
                handler.handle_event(&event);
            }
        });
        let mut work = Box::pin(work).fuse();
        tokio::select! {
            () = &mut work => {}
            () = self.prepare_and_sweep(&root, report) => {}
            () = self.keep_secrets_saved() => {}
            () = stop.cancelled() => {}
        }
        drop(ending);
        self.save_secrets().await;
        let close = async move {
            if !work.is_terminated() {
                root.post_command(Close);
                work.await;
            }
        };
        process.quit(close).await;
        let folder = self.folder.clone();
        let _ = tokio::task::spawn_blocking(move || discard_leftovers(&folder)).await;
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

    /// Sets the browser up, then checks periodically for idleness. Returns only if the set-up fails.
    async fn prepare_and_sweep(&self, root: &Session, report: oneshot::Sender<Result<Session>>) {
        let prepared = self.prepare(root).await;
        self.change(|model| model.phase = BrowserPhase::Running);
        let _ = report.send(prepared.clone().map(|()| root.clone()));
        while prepared.is_ok() {
            tokio::time::sleep(SWEEP_INTERVAL.min(self.shared.config.idle_seconds / 2)).await;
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
        self.change(|model| {
            for group_id in model.groups.keys().copied().collect::<Vec<_>>() {
                if model.is_idle(group_id, idle) && model.group(group_id).close(|_| true) > 0 {
                    model.add_note(group_id, "Your tabs were closed for being idle.");
                }
            }
        });
        self.stop_if_unused(idle);
    }

    fn clear(&self) {
        self.change(|model| {
            model.endings += u64::from(std::mem::take(&mut model.phase) == BrowserPhase::Running);
            for group_id in model.groups.keys().copied().collect::<Vec<_>>() {
                if !std::mem::take(&mut model.group(group_id).tabs).is_empty() {
                    model.add_note(group_id, "The browser ended, and your tabs with it.");
                }
            }
            model.groups.values_mut().for_each(|group| group.downloads.clear());
            model.uploaded = 0;
            model.secrets.forget_fields();
        });
    }
}

/// Deletes unfinished downloads, uploaded files, and saved sessions, which include the text of form fields.
fn discard_leftovers(folder: &Path) {
    for leftover in [downloads::FOLDER, uploads::FOLDER, "profile/Default/Sessions"] {
        let _ = std::fs::remove_dir_all(folder.join(leftover));
    }
}

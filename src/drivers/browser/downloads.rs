//! Downloads. The browser fetches them into the data folder, and a whole one moves to the workspace.
//! The agent is told in a note, and a person who began one follows it on the desk.

use std::{collections::HashMap, path::Path, sync::Arc};

use bytes::BytesMut;
use serde::Deserialize;
use serde_json::json;
use tokio::io::AsyncReadExt;
use uuid::Uuid;

use super::{Board, Browser, Result, Seat, model::Busy, cdp::Event, failed};
use crate::{
    drivers::workspace::{Part, Replacing, Workspace},
    events::label,
    protocol::{
        Code,
        browser::{BrowserDownload, DownloadState},
    },
};

/// In the browser's own folder.
pub const FOLDER: &str = "downloads";
/// In the workspace.
const HOME: &str = ".daymark/downloads";
const MAX_SIZE: f64 = (1 << 30) as f64;
/// In one run of a browser, since a page can start them by itself.
const MAX_DOWNLOADS: usize = 200;
/// Downloads that one desk lists. The oldest go first.
const MAX_LISTED: usize = 10;
const CHUNK: usize = 1 << 20;

#[derive(Default)]
pub struct Downloads {
    begun: usize,
    open: HashMap<Uuid, Download>,
}

struct Download {
    seat: Seat,
    name: String,
    _busy: Box<dyn Send + Sync>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Beginning {
    guid: Uuid,
    frame_id: String,
    suggested_filename: String,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Progress {
    guid: Uuid,
    state: String,
    total_bytes: f64,
    received_bytes: f64,
}

impl Downloads {
    pub fn begin(&mut self, browser: &Arc<Browser>, event: &Event) -> Option<()> {
        let Beginning { guid, frame_id, suggested_filename } = event.read()?;
        let (seat, name) = browser.change(|board| {
            let driven = board.holder.as_ref().map(|holder| holder.conversation);
            let seat = board.tab_of_frame(&frame_id).map(|tab| tab.seat).or(driven).flatten();
            let name = label(&board.secrets.scrub(&suggested_filename).replace('/', "_"), 200);
            if board.is_attended(seat) {
                let listed = &mut board.desk(seat).downloads;
                listed.drain(..listed.len().saturating_sub(MAX_LISTED - 1));
                let state = DownloadState::Running { received: 0, size: None };
                listed.push_back(BrowserDownload { id: guid, name: name.clone(), state });
            }
            (seat, name)
        });
        self.begun += 1;
        self.open
            .insert(guid, Download { seat, name, _busy: Box::new(browser.begin(seat, Busy::Downloading)) });
        (self.begun > MAX_DOWNLOADS).then(|| {
            self.cancel(
                browser,
                event,
                guid,
                &format!("this browser has made {MAX_DOWNLOADS} downloads since it started"),
            )
        })?
    }

    pub fn progress(&mut self, browser: &Arc<Browser>, event: &Event) -> Option<()> {
        let Progress { guid, state, total_bytes, received_bytes } = event.read()?;
        let file = || browser.folder.join(FOLDER).join(guid.to_string());
        match &*state {
            // Reports come only now and then, so the first to tell of the size may be the last.
            _ if total_bytes.max(received_bytes) > MAX_SIZE => {
                tokio::spawn(tokio::fs::remove_file(file()));
                self.cancel(browser, event, guid, "it is over the limit of 1 GiB")
            }
            "completed" => {
                let download = self.open.remove(&guid)?;
                let file = file();
                let browser = browser.clone();
                tokio::spawn(async move {
                    let Download { seat, name, .. } = &download;
                    let kept = async { keep(&*browser.around.workspace().await?, &file, name, guid).await };
                    let (note, state) = match kept.await {
                        Ok(path) => {
                            (format!("Downloaded to {path} in the workspace."), DownloadState::Saved { path })
                        }
                        Err(failure) => (
                            format!("The download of {name} was not saved. {failure}"),
                            DownloadState::Failed { failure },
                        ),
                    };
                    let _ = tokio::fs::remove_file(file).await;
                    browser.change(|board| {
                        board.note(*seat, &note);
                        board.update_download(*seat, guid, state);
                    });
                });
                Some(())
            }
            "canceled" => self.cancel(browser, event, guid, "it was broken off"),
            _ => {
                let seat = self.open.get(&guid)?.seat;
                let size = (total_bytes > 0.0).then_some(total_bytes as u64);
                let state = DownloadState::Running { received: received_bytes as u64, size };
                browser.change(|board| board.update_download(seat, guid, state));
                Some(())
            }
        }
    }

    fn cancel(&mut self, browser: &Browser, event: &Event, guid: Uuid, why: &str) -> Option<()> {
        let download = self.open.remove(&guid)?;
        event.session.post("Browser.cancelDownload", json!({"guid": guid}));
        browser.change(|board| {
            board.note(download.seat, &format!("The download of {} failed: {why}.", download.name));
            let failure = Code::BrowserFailed.because(format!("The download failed: {why}."));
            board.update_download(download.seat, guid, DownloadState::Failed { failure });
        });
        Some(())
    }
}

impl Board {
    fn update_download(&mut self, seat: Seat, id: Uuid, state: DownloadState) {
        if let Some(download) = self.desk(seat).downloads.iter_mut().find(|it| it.id == id) {
            download.state = state;
        }
    }
}

/// Copies a file into the workspace, out of git's sight and over nothing, and gives its path there.
async fn keep(workspace: &dyn Workspace, file: &Path, name: &str, id: Uuid) -> Result<String> {
    let _ = workspace.create(".daymark", true).await;
    if workspace.create(HOME, true).await.is_ok() {
        let ignore = Part { target: format!("{HOME}/.gitignore"), id, mode: None };
        workspace.write_part(&ignore, 0, "*\n".into()).await?;
        workspace.place_part(&ignore, Replacing::Nothing).await?;
    }
    let mut source = tokio::fs::File::open(file).await.map_err(failed)?;
    let mut part = Part { target: format!("{HOME}/{name}"), id, mode: None };
    let copy = async {
        let mut offset = 0;
        loop {
            let mut chunk = BytesMut::with_capacity(CHUNK);
            let read = source.read_buf(&mut chunk).await.map_err(failed)?;
            workspace.write_part(&part, offset, chunk.freeze()).await?;
            offset += read as u64;
            if read == 0 {
                break;
            }
        }
        let mut copies = 1;
        loop {
            match workspace.place_part(&part, Replacing::Nothing).await {
                Err(failure) if failure.code == Code::Exists => copies += 1,
                placed => return placed,
            }
            part.target = format!("{HOME}/{copies}-{name}");
        }
    };
    let copied = copy.await;
    let _ = workspace.remove_part(&part).await;
    copied.map(|()| part.target)
}

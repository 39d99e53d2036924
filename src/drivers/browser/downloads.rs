//! Downloads. The browser saves them in the data folder, and a finished one is moved to the workspace.
//! The agent gets a note, and a person who started a download sees its progress.

use std::{collections::HashMap, path::Path, sync::Arc};

use bytes::BytesMut;
use serde::Deserialize;
use serde_json::json;
use tokio::io::AsyncReadExt;
use uuid::Uuid;

use super::{Browser, BrowserModel, GroupId, Result, cdp::Event, failed, model::Busy};
use crate::{
    drivers::workspace::{Part, Replacing, Workspace},
    events::label,
    protocol::{
        Code,
        browser::{BrowserDownload, DownloadState},
    },
};

/// The folder for unfinished downloads, inside the browser's folder.
pub const FOLDER: &str = "downloads";
/// The folder for finished downloads, inside the workspace.
const WORKSPACE_FOLDER: &str = ".daymark/downloads";
const MAX_SIZE: f64 = (1 << 30) as f64;
/// The most downloads in one run of a browser, since a page can start them by itself.
const MAX_DOWNLOADS: usize = 200;
/// The most downloads that one tab group lists. The oldest is dropped first.
const MAX_LISTED: usize = 10;
const CHUNK: usize = 1 << 20;

#[derive(Default)]
pub struct Downloads {
    begun: usize,
    open: HashMap<Uuid, Download>,
}

struct Download {
    group_id: GroupId,
    name: String,
    _busy: Box<dyn Send + Sync>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct DownloadWillBegin {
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
        let DownloadWillBegin { guid, frame_id, suggested_filename } = event.read()?;
        let (group_id, name) = browser.change(|model| {
            let held_group = model.holder.as_ref().map(|holder| holder.conversation);
            let group_id = model.tab_of_frame(&frame_id).map(|tab| tab.group_id).or(held_group).flatten();
            let name = label(&model.secrets.scrub(&suggested_filename).replace('/', "_"), 200);
            if model.is_attended(group_id) {
                let listed = &mut model.group(group_id).downloads;
                listed.drain(..listed.len().saturating_sub(MAX_LISTED - 1));
                let state = DownloadState::Running { received: 0, size: None };
                listed.push_back(BrowserDownload { id: guid, name: name.clone(), state });
            }
            (group_id, name)
        });
        self.begun += 1;
        self.open.insert(
            guid,
            Download { group_id, name, _busy: Box::new(browser.begin(group_id, Busy::Downloading)) },
        );
        if self.begun <= MAX_DOWNLOADS {
            return None;
        }
        let why = format!("this browser has made {MAX_DOWNLOADS} downloads since it started");
        self.cancel(browser, event, guid, &why)
    }

    pub fn progress(&mut self, browser: &Arc<Browser>, event: &Event) -> Option<()> {
        let Progress { guid, state, total_bytes, received_bytes } = event.read()?;
        let file = || browser.folder.join(FOLDER).join(guid.to_string());
        match &*state {
            // Check the size in every state, because the first report over the limit may also be the last.
            _ if total_bytes.max(received_bytes) > MAX_SIZE => {
                tokio::spawn(tokio::fs::remove_file(file()));
                self.cancel(browser, event, guid, "it is over the limit of 1 GiB")
            }
            "completed" => {
                let download = self.open.remove(&guid)?;
                let file = file();
                let browser = browser.clone();
                tokio::spawn(async move {
                    let Download { group_id, name, .. } = &download;
                    let kept = async {
                        save_to_workspace(&*browser.host.workspace().await?, &file, name, guid).await
                    };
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
                    browser.change(|model| {
                        model.add_note(*group_id, &note);
                        model.update_download(*group_id, guid, state);
                    });
                });
                Some(())
            }
            "canceled" => self.cancel(browser, event, guid, "it was broken off"),
            _ => {
                let group_id = self.open.get(&guid)?.group_id;
                let size = (total_bytes > 0.0).then_some(total_bytes as u64);
                let state = DownloadState::Running { received: received_bytes as u64, size };
                browser.change(|model| model.update_download(group_id, guid, state));
                Some(())
            }
        }
    }

    fn cancel(&mut self, browser: &Browser, event: &Event, guid: Uuid, why: &str) -> Option<()> {
        let download = self.open.remove(&guid)?;
        event.session.post("Browser.cancelDownload", json!({"guid": guid}));
        browser.change(|model| {
            model.add_note(download.group_id, &format!("The download of {} failed: {why}.", download.name));
            let failure = Code::BrowserFailed.because(format!("The download failed: {why}."));
            model.update_download(download.group_id, guid, DownloadState::Failed { failure });
        });
        Some(())
    }
}

impl BrowserModel {
    fn update_download(&mut self, group_id: GroupId, id: Uuid, state: DownloadState) {
        if let Some(download) = self.group(group_id).downloads.iter_mut().find(|it| it.id == id) {
            download.state = state;
        }
    }
}

/// Copies a file to a git-ignored folder of the workspace without overwriting, and returns its path.
async fn save_to_workspace(workspace: &dyn Workspace, file: &Path, name: &str, id: Uuid) -> Result<String> {
    let _ = workspace.create(".daymark", true).await;
    if workspace.create(WORKSPACE_FOLDER, true).await.is_ok() {
        let ignore = Part { target: format!("{WORKSPACE_FOLDER}/.gitignore"), id, mode: None };
        workspace.write_part(&ignore, 0, "*\n".into()).await?;
        workspace.place_part(&ignore, Replacing::Nothing).await?;
    }
    let mut source = tokio::fs::File::open(file).await.map_err(failed)?;
    let mut part = Part { target: format!("{WORKSPACE_FOLDER}/{name}"), id, mode: None };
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
            part.target = format!("{WORKSPACE_FOLDER}/{copies}-{name}");
        }
    };
    let copied = copy.await;
    let _ = workspace.remove_part(&part).await;
    copied.map(|()| part.target)
}

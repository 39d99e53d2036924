//! Receives a holder's files for a file chooser. They stay in the data folder until the browser ends.

use std::{collections::VecDeque, path::PathBuf, sync::Arc};

use serde::Deserialize;
use serde_json::json;
use tempfile::TempDir;
use thirtyfour::cdp::{BackendNodeId, domains::dom};
use tokio::{fs::File, io::AsyncWriteExt, sync::MutexGuard};
use uuid::Uuid;

use super::{Browser, Result, bad_request, cdp::Event, chooser::Chooser, tab::Tab};
use crate::{
    events::{HoldId, label},
    protocol::{
        Code, Failure,
        browser::{ChosenFile, FileChooser},
    },
};

/// The folder for uploaded files, inside the browser's folder.
pub const FOLDER: &str = "uploads";
/// The most files, and below it the most bytes, in one upload.
const MAX_FILES: usize = 1000;
const MAX_SIZE: u64 = 1 << 30;
/// The most bytes that are uploaded in one run of a browser.
const MAX_KEPT: u64 = 4 << 30;
/// The size limit of an input's `accept` attribute, in bytes.
const MAX_ACCEPT: usize = 2000;

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Opened {
    frame_id: String,
    mode: String,
    /// Missing for `showOpenFilePicker`, which DevTools cannot answer.
    backend_node_id: Option<BackendNodeId>,
}

/// An upload in progress. Dropping it deletes its files.
pub struct Upload<'a> {
    browser: &'a Browser,
    hold: HoldId,
    chooser: Uuid,
    folder: TempDir,
    /// The paths to give to the input: the files, or the folder that contains them.
    paths: Vec<PathBuf>,
    /// The incomplete files, each with the number of bytes still to come.
    missing: VecDeque<(PathBuf, u64)>,
    open: Option<File>,
    size: u64,
    _turn: MutexGuard<'a, ()>,
}

fn not_stored(error: std::io::Error) -> Failure {
    let code =
        if error.kind() == std::io::ErrorKind::StorageFull { Code::DiskFull } else { Code::BadRequest };
    code.because(format!("The host could not store the files for the page: {error}."))
}

impl Browser {
    pub(super) fn open_chooser(self: &Arc<Self>, event: &Event) -> Option<()> {
        let Opened { frame_id: frame, mode, backend_node_id } = event.read()?;
        let session = event.session.clone();
        let (tab, node) = self.change(|model| {
            let &mut Tab { id, group_id, .. } = model.tab(|tab| tab.has(&session))?;
            if !model.is_held(group_id) {
                let advice = "Only the owner can choose one: call browser_ask_owner.";
                model.add_note(group_id, &format!("Tab {id} asked for a file. {advice}"));
                return None;
            }
            if backend_node_id.is_none() {
                let why = "The page asked for a file through the File System Access API, which does not work in this browser. Use its ordinary upload button, if it has one.";
                model.warn(group_id, Code::BrowserFailed.because(why));
            }
            Some((id, backend_node_id?))
        })?;
        let browser = self.clone();
        tokio::spawn(async move {
            let input = session.send(dom::DescribeNode { backend_node_id: Some(node), ..Default::default() });
            let attributes = input.await.ok().and_then(|it| it.node.attributes).unwrap_or_default();
            let attribute = |name: &str| attributes.chunks_exact(2).find(|it| it[0] == name).map(|it| &it[1]);
            let shown = FileChooser {
                id: Uuid::new_v4(),
                multiple: mode == "selectMultiple",
                folder: attribute("webkitdirectory").is_some(),
                accept: attribute("accept").map(|it| label(it, MAX_ACCEPT)).unwrap_or_default(),
            };
            let chooser = Chooser { shown, frame, session, node };
            browser.change(|model| model.tab(|it| it.id == tab).map(|tab| tab.chooser = Some(chooser)));
        });
        Some(())
    }

    /// The chooser with this id, if it is still open in a tab that this hold drives.
    fn chooser(&self, hold: HoldId, id: Uuid) -> Result<Chooser> {
        let group_id = self.group_of(hold)?;
        let model = self.model.borrow();
        let mut open =
            model.tabs().filter(|tab| tab.group_id == group_id).filter_map(|tab| tab.chooser.as_ref());
        let chooser = open.find(|it| it.shown.id == id).cloned();
        chooser.ok_or_else(|| Code::NotFound.because("The page no longer asks for a file."))
    }

    /// Starts an upload by creating empty files. Uploads run one at a time, so the limit counts each.
    pub async fn upload(&self, hold: HoldId, chooser: Uuid, files: &[ChosenFile]) -> Result<Upload<'_>> {
        let turn = self.uploading.lock().await;
        let asking = self.chooser(hold, chooser)?;
        let size = files.iter().fold(0_u64, |sum, file| sum.saturating_add(file.size));
        if files.len() > MAX_FILES || size > MAX_SIZE {
            return Err(
                Code::TooLarge.because("A page can be given at most 1,000 files and 1 GiB at a time.")
            );
        } else if self.model.borrow().uploaded + size > MAX_KEPT {
            return Err(Code::TooLarge.because(
                "A browser keeps at most 4 GiB of uploaded files. They are deleted when it closes for being idle.",
            ));
        }
        let places = asking.places(files)?;

        let home = self.folder.join(FOLDER);
        tokio::fs::create_dir_all(&home).await.map_err(not_stored)?;
        let folder = TempDir::new_in(home).map_err(not_stored)?;
        let mut paths: Vec<_> = places.iter().map(|place| folder.path().join(place)).collect();
        for path in &paths {
            tokio::fs::create_dir_all(path.parent().unwrap_or(path)).await.map_err(not_stored)?;
            File::create_new(path).await.map_err(not_stored)?;
        }
        let sizes = files.iter().map(|file| file.size);
        let missing = paths.iter().cloned().zip(sizes).filter(|(_, size)| *size > 0).collect();
        if asking.shown.folder {
            paths = places.iter().flatten().take(1).map(|top| folder.path().join(top)).collect();
        }
        Ok(Upload { browser: self, hold, chooser, folder, paths, missing, open: None, size, _turn: turn })
    }
}

impl Upload<'_> {
    pub fn is_whole(&self) -> bool {
        self.missing.is_empty()
    }

    /// Writes the next bytes of the files, which arrive one after another.
    pub async fn write(&mut self, mut bytes: &[u8]) -> Result {
        while !bytes.is_empty() {
            let Some((path, lacking)) = self.missing.front_mut() else {
                return Err(bad_request("More bytes came than the files have."));
            };
            let mut file = match self.open.take() {
                Some(file) => file,
                None => File::create(&*path).await.map_err(not_stored)?,
            };
            let (part, rest) = bytes.split_at(bytes.len().min(*lacking as usize));
            file.write_all(part).await.map_err(not_stored)?;
            bytes = rest;
            *lacking -= part.len() as u64;
            if *lacking > 0 {
                self.open = Some(file);
            } else {
                file.flush().await.map_err(not_stored)?;
                self.missing.pop_front();
            }
        }
        Ok(())
    }

    /// Gives the files to the page, unless its chooser has closed meanwhile.
    pub async fn finish(self) -> Result {
        let browser = self.browser;
        let Chooser { session, node, .. } = browser.chooser(self.hold, self.chooser)?;
        let group_id = browser.group_of(self.hold)?;
        // Keep the files from here on, because the page may read them even if this call fails.
        let _ = self.folder.keep();
        browser.change(|model| {
            model.uploaded += self.size;
            model.group(group_id).take_chooser(self.chooser);
        });
        let given = session.run("DOM.setFileInputFiles", json!({"backendNodeId": node, "files": self.paths}));
        browser.unless_blocked(group_id, given).await
    }
}

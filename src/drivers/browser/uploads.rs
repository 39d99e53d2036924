//! File choosers. A holder's files are kept in the data folder, where the page reads them, until the browser ends.

use std::{
    collections::VecDeque,
    path::{Path, PathBuf},
    sync::Arc,
};

use serde::Deserialize;
use serde_json::json;
use tempfile::TempDir;
use thirtyfour::cdp::{
    BackendNodeId,
    domains::{dom, runtime},
};
use tokio::{fs::File, io::AsyncWriteExt, sync::MutexGuard};
use uuid::Uuid;

use super::{
    Browser, Result, bad,
    cdp::{Event, Session},
    tab::Tab,
};
use crate::{
    drivers::workspace::relative,
    events::{HoldId, label},
    protocol::{
        Code, Failure,
        browser::{ChosenFile, FileChooser},
    },
};

/// In the browser's own folder.
pub const FOLDER: &str = "uploads";
/// For one chooser.
const MAX_FILES: usize = 1000;
const MAX_SIZE: u64 = 1 << 30;
/// Bytes in one run of a browser.
const MAX_KEPT: u64 = 4 << 30;
/// Bytes of an input's `accept`.
const MAX_ACCEPT: usize = 2000;

/// A file input that waits for files.
#[derive(Clone)]
pub struct Chooser {
    pub shown: FileChooser,
    pub frame: String,
    session: Session,
    node: BackendNodeId,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Opened {
    frame_id: String,
    mode: String,
    /// Missing for `showOpenFilePicker`, which DevTools cannot answer.
    backend_node_id: Option<BackendNodeId>,
}

/// Files on their way to a chooser. Dropping it deletes them.
pub struct Upload<'a> {
    browser: &'a Browser,
    hold: HoldId,
    chooser: Uuid,
    folder: TempDir,
    /// What the input is given: the files, or the folder that has them.
    paths: Vec<PathBuf>,
    /// The files that are not whole yet, with the bytes that each lacks.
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

impl Chooser {
    /// Tells the page that nothing was chosen.
    pub async fn cancel(self) -> Result {
        let node = dom::ResolveNode { backend_node_id: Some(self.node), ..Default::default() };
        let input = self.session.send(node).await?.object.object_id;
        self.session.tell(runtime::CallFunctionOn {
            function_declaration:
                "function () { this.dispatchEvent(new Event('cancel', { bubbles: true })) }".into(),
            object_id: input,
            arguments: None,
            execution_context_id: None,
            await_promise: None,
            return_by_value: None,
            user_gesture: None,
        });
        Ok(())
    }

    /// Where each file goes below the upload's folder. Files get a folder each, since two may share a name.
    fn places(&self, files: &[ChosenFile]) -> Result<Vec<PathBuf>> {
        let FileChooser { multiple, folder, .. } = self.shown;
        let Some(first) = files.first() else { return Err(bad("No file was chosen.")) };
        if files.len() > 1 && !multiple && !folder {
            return Err(bad("The page takes only one file."));
        }
        let top = first.name.split_once('/').map(|(top, _)| top);
        let place = |(index, ChosenFile { name, .. }): (usize, &ChosenFile)| {
            let is_plain = !name.is_empty() && relative(name).is_ok_and(|it| it == *name);
            match name.split_once('/') {
                None if is_plain && !folder => Ok(Path::new(&index.to_string()).join(name)),
                Some((parent, _)) if is_plain && folder && Some(parent) == top => Ok(PathBuf::from(name)),
                _ if folder => {
                    Err(bad("The page asks for a folder, so each name is a path that begins with it."))
                }
                _ => Err(bad("A file's name has no slash in it, and is not empty, `.` or `..`.")),
            }
        };
        files.iter().enumerate().map(place).collect()
    }
}

impl Browser {
    pub(super) fn open_chooser(self: &Arc<Self>, event: &Event) -> Option<()> {
        let Opened { frame_id: frame, mode, backend_node_id } = event.read()?;
        let session = event.session.clone();
        let (tab, node) = self.change(|board| {
            let &mut Tab { id, seat, .. } = board.tab(|tab| tab.has(&session))?;
            if !board.is_driven(seat) {
                let advice = "Only the owner can choose one: call browser_ask_owner.";
                board.note(seat, &format!("Tab {id} asked for a file. {advice}"));
                return None;
            }
            if backend_node_id.is_none() {
                let why = "The page asked for a file through the File System Access API, which does not work in this browser. Use its ordinary upload button, if it has one.";
                board.warn(seat, Code::BrowserFailed.because(why));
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
            browser.change(|board| board.tab(|it| it.id == tab).map(|tab| tab.chooser = Some(chooser)));
        });
        Some(())
    }

    /// The chooser with this id, if it is still open in a tab that this hold drives.
    fn chooser(&self, hold: HoldId, id: Uuid) -> Result<Chooser> {
        let seat = self.seat_of(hold)?;
        let board = self.board.borrow();
        let mut open = board.tabs().filter(|tab| tab.seat == seat).filter_map(|tab| tab.chooser.as_ref());
        let chooser = open.find(|it| it.shown.id == id).cloned();
        chooser.ok_or_else(|| Code::NotFound.because("The page no longer asks for a file."))
    }

    /// Makes the files, empty. Uploads take turns, so that each is counted against the limit.
    pub async fn upload(&self, hold: HoldId, chooser: Uuid, files: &[ChosenFile]) -> Result<Upload<'_>> {
        let turn = self.uploading.lock().await;
        let asking = self.chooser(hold, chooser)?;
        let size = files.iter().fold(0_u64, |sum, file| sum.saturating_add(file.size));
        if files.len() > MAX_FILES || size > MAX_SIZE {
            return Err(
                Code::TooLarge.because("A page can be given at most 1,000 files and 1 GiB at a time.")
            );
        } else if self.board.borrow().uploaded + size > MAX_KEPT {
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

    /// Takes the next bytes of the files, which come one after another.
    pub async fn write(&mut self, mut bytes: &[u8]) -> Result {
        while !bytes.is_empty() {
            let Some((path, lacking)) = self.missing.front_mut() else {
                return Err(bad("More bytes came than the files have."));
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

    /// Gives the files to the page, unless it has moved on meanwhile.
    pub async fn finish(self) -> Result {
        let browser = self.browser;
        let Chooser { session, node, .. } = browser.chooser(self.hold, self.chooser)?;
        let seat = browser.seat_of(self.hold)?;
        // From here on the page may read them, whatever becomes of this call.
        let _ = self.folder.keep();
        browser.change(|board| {
            board.uploaded += self.size;
            board.desk(seat).take_chooser(self.chooser);
        });
        let given = session.run("DOM.setFileInputFiles", json!({"backendNodeId": node, "files": self.paths}));
        browser.unless_blocked(seat, given).await
    }
}

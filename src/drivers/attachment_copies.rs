//! The folders in which attachments are handed to local agents by path. Each is named after its attachment,
//! so that it can be removed when the attachment is deleted.

use std::{fs, io, path::Path};

use tempfile::TempDir;

use super::agent_keeper;
use crate::events::AttachmentId;

const PREFIX: &str = "attachment.";

pub fn new_folder(parent: &Path, id: AttachmentId) -> io::Result<TempDir> {
    TempDir::with_prefix_in(format!("{PREFIX}{}.", id.0), parent)
}

/// Removes the copies of the deleted attachments from a data folder. It blocks.
pub fn remove(data_dir: &Path, is_deleted: impl Fn(AttachmentId) -> bool) {
    remove_in(&data_dir.join("scratch"), &is_deleted);
    for keeper in entries(&data_dir.join(agent_keeper::FOLDER)) {
        remove_in(&keeper.path(), &is_deleted);
    }
}

/// Removes the copies of the deleted attachments from the folder that they were made in. It blocks.
pub fn remove_in(parent: &Path, is_deleted: impl Fn(AttachmentId) -> bool) {
    for entry in entries(parent) {
        if attachment_of(&entry.file_name().to_string_lossy()).is_some_and(&is_deleted)
            && let Err(error) = fs::remove_dir_all(entry.path())
        {
            tracing::warn!("cannot remove the copy of a deleted attachment: {error}");
        }
    }
}

fn entries(folder: &Path) -> Vec<fs::DirEntry> {
    fs::read_dir(folder).into_iter().flatten().flatten().collect()
}

fn attachment_of(folder_name: &str) -> Option<AttachmentId> {
    let (id, _) = folder_name.strip_prefix(PREFIX)?.split_once('.')?;
    id.parse().ok().map(AttachmentId)
}

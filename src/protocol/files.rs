//! Wire types for files and transfers. A path is relative to its workspace, and the root is "".

use super::wire;
use crate::events::{Digest, Time, TransferId, WorkspaceId};

/// The most bytes that the host buffers before it stores them and advances an upload's offset.
pub const CHUNK: usize = 3 << 20;

wire! {
    /// A folder anywhere on the host, for choosing a workspace.
    pub struct HostFolder {
        pub path: String,
        pub parent: Option<String>,
        /// The names of the first 2,000 folders in it.
        pub folders: Vec<String>,
        pub more: bool,
    }

    /// Up to 500 entries of a folder: folders first, and then by name.
    pub struct FolderPage {
        pub entries: Vec<FileEntry>,
        /// Pass this as `after` to get the next page.
        pub next: Option<String>,
        pub total: u64,
    }

    pub struct FileEntry {
        pub name: String,
        pub kind: FileKind,
        /// Whether the entry is a symbolic link. If so, the other fields describe its target.
        pub link: bool,
        pub size: u64,
        pub modified: Option<Time>,
        /// Changes whenever a file changes, and whenever a folder gains or loses an entry.
        pub version: Option<String>,
    }

    #[derive(Copy)]
    pub enum FileKind {
        Folder,
        File,
        /// An entry that cannot be opened, such as a socket or a link that leaves the workspace.
        Other,
    }

    #[serde(tag = "kind")]
    pub enum FileContent {
        /// `text` has no byte order mark, and "\n" in place of "\r\n". Saving restores both. A lone "\r" is
        /// kept.
        Text { text: String, sha256: Digest },
        /// The file is not UTF-8 text. It can be downloaded.
        Binary { size: u64 },
        /// The file is over 5 MiB. It can be downloaded.
        Large { size: u64 },
    }

    pub struct Saved {
        pub sha256: Digest,
    }

    /// An upload in progress.
    pub struct Upload {
        pub id: TransferId,
        pub workspace: WorkspaceId,
        pub path: String,
        pub size: u64,
        /// How many bytes the host has stored.
        pub offset: u64,
    }

    #[serde(tag = "type")]
    pub enum UploadEvent {
        /// The first of these events gives the offset to send from. Later ones report progress.
        Stored { offset: u64 },
        /// The file is in place. If the upload had already finished, this is the first event.
        Done,
    }

    /// Before this message, the controller sends the file as raw bytes, starting at the first `stored`
    /// offset.
    #[serde(tag = "type")]
    pub enum UploadInput {
        /// Ends the upload. `sha256` is the digest of the whole file.
        Finish { sha256: Digest },
    }

    /// Raw bytes between these events are the file, starting at the requested offset.
    #[serde(tag = "type")]
    pub enum DownloadEvent {
        /// `version` changes whenever the file changes.
        Began { size: u64, version: String, mode: u32 },
        /// Confirms the download. Do not trust the bytes unless this event arrives.
        Done,
    }
}

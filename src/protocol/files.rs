//! Wire types for files and transfers. A path is relative to its workspace, and the root is "".

use super::wire;
use crate::events::{Key, Time, TransferId, WorkspaceId};

/// The most that the host takes in before it stores it and moves an upload's offset.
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
        /// Gives the next page as `after`.
        pub next: Option<String>,
        pub total: u64,
    }

    pub struct FileEntry {
        pub name: String,
        pub kind: FileKind,
        /// Whether it is a symbolic link. The rest then describes its target.
        pub link: bool,
        pub size: u64,
        pub modified: Option<Time>,
        /// Changes whenever a file does, and whenever a folder gains or loses an entry.
        pub version: Option<String>,
    }

    #[derive(Copy)]
    pub enum FileKind {
        Folder,
        File,
        /// Cannot be opened, such as a socket or a link that leaves the workspace.
        Other,
    }

    #[serde(tag = "kind")]
    pub enum FileContent {
        /// Without a byte order mark, and with "\n" for "\r\n". A save puts both back. A lone "\r" stays.
        Text { text: String, sha256: Key },
        /// Not UTF-8 text. It can be downloaded.
        Binary { size: u64 },
        /// Over 5 MiB. It can be downloaded.
        Large { size: u64 },
    }

    pub struct Saved {
        pub sha256: Key,
    }

    /// An upload that has begun and not ended.
    pub struct Upload {
        pub id: TransferId,
        pub workspace: WorkspaceId,
        pub path: String,
        pub size: u64,
        /// How much the host has stored.
        pub offset: u64,
    }

    #[serde(tag = "type")]
    pub enum UploadEvent {
        /// The first says where to send from. Later ones are progress.
        Stored { offset: u64 },
        /// The file is in place. If it already was, this comes first.
        Done,
    }

    /// Before this, bytes from the controller are the file from the first offset on.
    #[serde(tag = "type")]
    pub enum UploadInput {
        /// With the digest of the whole file.
        Finish { sha256: Key },
    }

    /// Between these, bytes from the host are the file from the offset that was asked for.
    #[serde(tag = "type")]
    pub enum DownloadEvent {
        /// `version` changes whenever the file does.
        Began { size: u64, version: String, mode: u32 },
        /// Without this, the bytes are not to be trusted.
        Done,
    }
}

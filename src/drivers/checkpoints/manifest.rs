//! A snapshot's manifest: its git tree, and what a tree cannot hold. The snapshot's id is the manifest's digest.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::protocol::turns::Omission;

pub const EMPTY_TREE: &str = "4b825dc642cb6eb9a060e54bf8d69288fbee4904";
pub const FILE: u32 = 0o100_000;
pub const LINK: u32 = 0o120_000;

/// A file or a symlink in a snapshot.
#[derive(Clone, Debug, PartialEq)]
pub struct Entry {
    /// git's id for the content.
    pub id: String,
    /// The file type and all the permission bits, as in `st_mode`. A symlink has no permission bits.
    pub mode: u32,
}

impl Entry {
    pub fn is_link(&self) -> bool {
        self.mode == LINK
    }

    /// A line of input for `git update-index --index-info`.
    pub(super) fn index_info(&self, path: &str) -> String {
        let mode = match self.mode {
            LINK => "120000",
            mode if mode & 0o100 != 0 => "100755",
            _ => "100644",
        };
        format!("{mode} {}\t{path}", self.id)
    }
}

/// The path of a folder ends with a slash.
pub type Omissions = BTreeMap<String, Omission>;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Manifest {
    pub tree: String,
    /// The permission bits of most files that are not executable. git keeps only the executable bit.
    pub usual: u32,
    /// The permission bits of the files that have others.
    pub permissions: BTreeMap<String, u32>,
    pub left_out: Omissions,
}

impl Default for Manifest {
    fn default() -> Self {
        Self {
            tree: EMPTY_TREE.into(),
            usual: 0o644,
            permissions: BTreeMap::new(),
            left_out: BTreeMap::new(),
        }
    }
}

impl Manifest {
    /// The entry for a mode and an id as git prints them. It is `None` for the mode of a missing file.
    pub fn entry(&self, path: &str, git_mode: &str, id: &str) -> Option<Entry> {
        let mode = match git_mode {
            "120000" => LINK,
            "100644" => FILE | self.permissions_of(path, false),
            "100755" => FILE | self.permissions_of(path, true),
            _ => return None,
        };
        Some(Entry { id: id.into(), mode })
    }

    pub fn permissions_of(&self, path: &str, executable: bool) -> u32 {
        self.permissions.get(path).copied().unwrap_or(self.usual_permissions(executable))
    }

    fn usual_permissions(&self, executable: bool) -> u32 {
        if executable { self.usual | 0o100 | ((self.usual & 0o444) >> 2) } else { self.usual }
    }

    /// `mode` is as in `st_mode`.
    pub fn set_mode(&mut self, path: &str, mode: u32) {
        let bits = mode & 0o7777;
        if mode & 0o170_000 != FILE || bits == self.usual_permissions(bits & 0o100 != 0) {
            self.permissions.remove(path);
        } else {
            self.permissions.insert(path.into(), bits);
        }
    }

    /// Why a path, or a folder above it, was left out.
    pub fn omission(&self, path: &str) -> Option<Omission> {
        let folders = path.match_indices('/').map(|(slash, _)| &path[..=slash]);
        folders.chain([path]).find_map(|path| self.left_out.get(path)).copied()
    }
}

//! The names of segments. A segment is a journal file or a pack, and holds one range of positions.

use std::{
    cmp::Reverse,
    fmt,
    path::{Path, PathBuf},
};

use super::disk;
use crate::store::Result;

pub const JOURNAL: &str = "journal";
pub const PACKS: &str = "packs";

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Name {
    pub first: u64,
    /// A pack's last position. A journal file ends where the next segment begins.
    pub last: Option<u64>,
    /// A pack supersedes the segments of lower generations that it overlaps. A journal file has 0.
    pub generation: u64,
    /// Seeds the checksums of the file's frame headers.
    pub salt: u32,
}

impl Name {
    pub fn new_journal(first: u64) -> Self {
        Self { first, last: None, generation: 0, salt: random_salt() }
    }

    /// The journal file after this one. Its name is the same each time, so a retry leaves no second file.
    pub fn next_journal(self, first: u64) -> Self {
        Self { first, salt: crc32fast::hash(self.to_string().as_bytes()), ..self }
    }

    /// A pack that supersedes a generation. The clock also puts it above a missing file that may come back.
    pub fn new_pack(first: u64, last: u64, superseded: u64) -> Self {
        let now = chrono::Utc::now().timestamp_millis().unsigned_abs();
        Self { first, last: Some(last), generation: now.max(superseded + 1), salt: random_salt() }
    }

    /// The segments in a log's folder, by first position, and the newest first among equals.
    pub fn list(log: &Path) -> Result<Vec<Self>> {
        let paths = [disk::list(&log.join(JOURNAL))?, disk::list(&log.join(PACKS))?].concat();
        let named =
            |path: &PathBuf| Self::parse(disk::file_name(path)).filter(|name| name.path(log) == *path);
        let mut names: Vec<_> = paths.iter().filter_map(named).collect();
        names.sort_by_key(|name| (name.first, Reverse(name.generation)));
        Ok(names)
    }

    pub fn path(self, log: &Path) -> PathBuf {
        log.join(self.to_string())
    }

    fn parse(name: &str) -> Option<Self> {
        let (numbers, salt) = name.rsplit_once('-')?;
        let salt = u32::from_str_radix(salt, 16).ok()?;
        match numbers.split('-').map(|number| number.parse().ok()).collect::<Option<Vec<u64>>>()?[..] {
            [first @ (1..)] => Some(Self { first, last: None, generation: 0, salt }),
            [first @ (1..), last, generation] if last >= first => {
                Some(Self { first, last: Some(last), generation, salt })
            }
            _ => None,
        }
    }
}

/// The path within the log's folder.
impl fmt::Display for Name {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let Self { first, generation, salt, .. } = self;
        match self.last {
            Some(last) => write!(f, "{PACKS}/{first:012}-{last:012}-{generation}-{salt:08x}"),
            None => write!(f, "{JOURNAL}/{first:012}-{salt:08x}"),
        }
    }
}

fn random_salt() -> u32 {
    uuid::Uuid::new_v4().as_fields().0
}

//! Sorts and pages folder listings, for both local and remote workspaces.
//!
//! A page needs all the names in its folder. The sorted names are therefore kept for the pages that follow,
//! which makes paging through a folder linear. A first page always reads the folder again.

use std::{
    collections::VecDeque,
    sync::Arc,
    time::{Duration, Instant},
};

use parking_lot::Mutex;

use crate::protocol::files::{FileEntry, FolderPage};

const PAGE: usize = 500;
/// The most names kept of one folder. The page after them reads the folder again.
const MAX_NAMES: usize = 250_000;
const MAX_KEPT_FOLDERS: usize = 4;
const KEPT_FOR: Duration = Duration::from_secs(60);
/// A folder with more names than this is read again after a change only if that leaves most of the time for
/// paging. Otherwise one that keeps changing would be read for every page.
const LARGE_FOLDER: u64 = 10_000;

static KEPT: Mutex<VecDeque<Arc<Names>>> = Mutex::new(VecDeque::new());

/// Identifies a folder by its SSH connection, its workspace's root and its path from there.
pub type FolderId = (Option<String>, String, String);

/// The fields are in sort order: folders first, and then by name.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct Name {
    is_file: bool,
    lowercase: String,
    pub name: String,
}

impl Name {
    fn new(is_folder: bool, name: String) -> Self {
        Self { is_file: !is_folder, lowercase: name.to_lowercase(), name }
    }

    fn from_cursor(cursor: &str) -> Option<Self> {
        cursor.split_once('/').map(|(kind, name)| Self::new(kind != "file", name.into()))
    }

    fn cursor(&self) -> String {
        format!("{}/{}", if self.is_file { "file" } else { "folder" }, self.name)
    }
}

/// What a remote listing says about an entry. A local workspace finds this out when it describes the entry.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Symlink {
    No,
    Followed,
    Refused,
}

/// The names that one reading of a folder found after a cursor.
struct Names {
    folder: FolderId,
    version: String,
    after: Option<Name>,
    sorted: Vec<(Name, Symlink)>,
    /// Whether names past `MAX_NAMES` were left out.
    cut: bool,
    total: u64,
    began: Instant,
    reading_time: Duration,
}

/// Receives all the names in a folder.
pub struct Pager(Names);

/// The names of one page, which have yet to be described.
pub struct Page {
    pub names: Vec<(Name, Symlink)>,
    next: Option<String>,
    total: u64,
}

impl Pager {
    /// `version` must be from before the names are read.
    pub fn new(folder: FolderId, version: String, after: Option<&str>) -> Self {
        Self(Names {
            folder,
            version,
            after: after.and_then(Name::from_cursor),
            sorted: Vec::new(),
            cut: false,
            total: 0,
            began: Instant::now(),
            reading_time: Duration::ZERO,
        })
    }

    /// Returns the page if the names that were kept from an earlier page have it.
    pub fn kept_page(&self) -> Option<Page> {
        let Names { folder, version, after, .. } = &self.0;
        let names = KEPT.lock().iter().find(|names| names.folder == *folder)?.clone();
        let is_recent = names.total > LARGE_FOLDER && names.began.elapsed() < 5 * names.reading_time;
        let is_usable = after.is_some() && names.after <= *after && (names.version == *version || is_recent);
        let page = is_usable.then(|| names.page(after.as_ref()))?;
        (page.names.len() == PAGE || !names.cut).then_some(page)
    }

    pub fn offer(&mut self, is_folder: bool, name: String, symlink: Symlink) {
        let names = &mut self.0;
        let name = Name::new(is_folder, name);
        names.total += 1;
        if names.after.as_ref().is_none_or(|after| name > *after) {
            names.sorted.push((name, symlink));
        }
        if names.sorted.len() == 2 * MAX_NAMES {
            names.truncate();
        }
    }

    /// Returns the page, and keeps the names if there is a page after it.
    pub fn finish(self) -> Page {
        let mut names = self.0;
        names.truncate();
        names.sorted.sort_unstable();
        names.reading_time = names.began.elapsed();
        let page = names.page(None);

        let mut kept = KEPT.lock();
        kept.retain(|other| other.folder != names.folder);
        if page.next.is_some() {
            kept.truncate(MAX_KEPT_FOLDERS - 1);
            kept.push_front(Arc::new(names));
            tokio::spawn(async {
                tokio::time::sleep(KEPT_FOR).await;
                KEPT.lock().retain(|names| names.began.elapsed() < KEPT_FOR);
            });
        }
        page
    }
}

impl Names {
    fn truncate(&mut self) {
        if self.sorted.len() > MAX_NAMES {
            self.sorted.select_nth_unstable(MAX_NAMES);
            self.sorted.truncate(MAX_NAMES);
            self.cut = true;
        }
    }

    fn page(&self, after: Option<&Name>) -> Page {
        let rest = &self.sorted[self.sorted.partition_point(|(name, _)| Some(name) <= after)..];
        let names = rest[..rest.len().min(PAGE)].to_vec();
        let last = names.last().filter(|_| rest.len() > PAGE || self.cut);
        Page { next: last.map(|(name, _)| name.cursor()), names, total: self.total }
    }
}

impl Page {
    pub fn describe(self, describe: impl Fn(String, Symlink) -> FileEntry) -> FolderPage {
        let entries = self.names.into_iter().map(|(name, symlink)| describe(name.name, symlink)).collect();
        FolderPage { entries, next: self.next, total: self.total }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Pages through a folder. Returns the names, and how many times the folder was read.
    fn page_through(count: usize, version: impl Fn(usize) -> String) -> (Vec<String>, usize) {
        let mut listed = Vec::new();
        let mut readings = 0;
        let mut after = None;
        loop {
            let folder = (None, count.to_string(), String::new());
            let mut pager = Pager::new(folder, version(listed.len()), after.as_deref());
            let page = pager.kept_page().unwrap_or_else(|| {
                readings += 1;
                (0..count).for_each(|index| pager.offer(false, format!("{index:06}"), Symlink::No));
                pager.finish()
            });
            assert_eq!(page.total, count as u64);
            listed.extend(page.names.into_iter().map(|(name, _)| name.name));
            after = page.next;
            if after.is_none() {
                return (listed, readings);
            }
        }
    }

    #[tokio::test]
    async fn a_folder_is_read_again_only_after_a_change_or_past_the_names_that_are_kept() {
        for (count, changes_at, readings) in [(2_000, None, 1), (2_000, Some(1_000), 2), (250_001, None, 2)] {
            let version = |listed| changes_at.is_some_and(|at| listed >= at).to_string();
            let all = Vec::from_iter((0..count).map(|index| format!("{index:06}")));
            assert!(page_through(count, version) == (all, readings), "{count} names");
        }
    }
}

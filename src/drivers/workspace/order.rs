//! Sorts and pages folder listings, and ranks search results, for both local and remote workspaces.

use std::collections::BinaryHeap;

use crate::protocol::files::{FileEntry, FolderPage};

const PAGE: usize = 500;
const MAX_FOUND: usize = 50;

/// Sorts folders first and then by name: whether it is a file, the lower-case name, and the name.
type SortKey = (bool, String, String);

fn sort_key(is_folder: bool, name: String) -> SortKey {
    (!is_folder, name.to_lowercase(), name)
}

/// Receives all the names in a folder, and keeps one page of them.
pub struct Pager {
    after: Option<SortKey>,
    nearest: BinaryHeap<SortKey>,
    total: u64,
    more: bool,
}

impl Pager {
    pub fn after(after: Option<String>) -> Self {
        let after = after.and_then(|after| {
            after.split_once('/').map(|(kind, name)| sort_key(kind != "file", name.into()))
        });
        Self { after, nearest: BinaryHeap::new(), total: 0, more: false }
    }

    pub fn offer(&mut self, is_folder: bool, name: String) {
        let key = sort_key(is_folder, name);
        self.total += 1;
        if self.after.as_ref().is_none_or(|after| key > *after) {
            self.nearest.push(key);
            if self.nearest.len() > PAGE {
                self.nearest.pop();
                self.more = true;
            }
        }
    }

    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.nearest.iter().map(|(_, _, name)| name.as_str())
    }

    pub fn page(self, describe: impl Fn(String) -> FileEntry) -> FolderPage {
        let last = self.nearest.peek().filter(|_| self.more);
        let next =
            last.map(|(is_file, _, name)| format!("{}/{name}", if *is_file { "file" } else { "folder" }));
        let entries = self.nearest.into_sorted_vec().into_iter().map(|(_, _, name)| describe(name));
        FolderPage { entries: entries.collect(), next, total: self.total }
    }
}

/// Receives paths, and keeps the best of those that contain a query, ignoring case.
pub struct Finder {
    query: String,
    pub found: Vec<String>,
}

impl Finder {
    pub fn new(query: &str) -> Self {
        Self { query: query.to_lowercase(), found: Vec::new() }
    }

    pub fn offer(&mut self, path: &str) {
        let rank = |path: &str| {
            (!path.rsplit('/').next().unwrap_or(path).to_lowercase().contains(&self.query), path.len())
        };
        if path.to_lowercase().contains(&self.query) {
            self.found.insert(self.found.partition_point(|other| rank(other) <= rank(path)), path.into());
            self.found.truncate(MAX_FOUND);
        }
    }
}

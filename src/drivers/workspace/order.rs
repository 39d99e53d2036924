//! The order of a folder's pages and of a search's results, on whichever machine the names come from.

use std::collections::BinaryHeap;

use crate::protocol::files::{FileEntry, FolderPage};

const PAGE: usize = 500;
const MAX_FOUND: usize = 50;

/// Whether it is no folder, its name in lower case, and its name.
type Place = (bool, String, String);

fn place(is_folder: bool, name: String) -> Place {
    (!is_folder, name.to_lowercase(), name)
}

/// Is offered all the names in a folder, and keeps one page of them.
pub struct Pager {
    after: Option<Place>,
    nearest: BinaryHeap<Place>,
    total: u64,
    more: bool,
}

impl Pager {
    pub fn after(after: Option<String>) -> Self {
        let after = after
            .and_then(|after| after.split_once('/').map(|(kind, name)| place(kind != "file", name.into())));
        Self { after, nearest: BinaryHeap::new(), total: 0, more: false }
    }

    pub fn offer(&mut self, is_folder: bool, name: String) {
        let place = place(is_folder, name);
        self.total += 1;
        if self.after.as_ref().is_none_or(|after| place > *after) {
            self.nearest.push(place);
            self.more |= self.nearest.len() > PAGE && self.nearest.pop().is_some();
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

/// Is offered paths, and keeps the best of those that hold a query in any case.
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

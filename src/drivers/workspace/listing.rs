//! Listing and searching the folders of a local workspace.

use std::{
    collections::BinaryHeap,
    io,
    path::Path,
    time::{Duration, Instant},
};

use super::{Part, confine::Confined};
use crate::protocol::files::*;

const PAGE: usize = 500;
const MAX_FOUND: usize = 50;
/// A search gives what it has by then, since someone is typing.
const SEARCH_TIME: Duration = Duration::from_secs(2);

impl Confined {
    /// Reads all names, but keeps and examines only a page of them.
    pub fn list(&self, path: &str, after: Option<String>, part_life: Duration) -> io::Result<FolderPage> {
        let key = |is_file: bool, name: String| (is_file, name.to_lowercase(), name);
        let after = after
            .and_then(|after| after.split_once('/').map(|(kind, name)| key(kind == "file", name.into())));
        let (folder, mut nearest, mut total, mut more) = (self.resolve(path)?, BinaryHeap::new(), 0, false);
        for entry in self.dir.read_dir(&folder)? {
            let entry = entry?;
            let (kind, inside) = (entry.file_type()?, folder.join(entry.file_name()));
            if self.hides(&inside) {
                // A crash in a save, or a folder renamed under an upload, leaves a part that nothing else knows of.
                let age = || entry.metadata().ok()?.modified().ok()?.into_std().elapsed().ok();
                if entry.file_name().to_str().is_some_and(Part::is_named)
                    && age().is_some_and(|age| age > part_life)
                {
                    let _ = entry.remove_file();
                }
                continue;
            }
            total += 1;
            let is_folder = kind.is_dir() || (kind.is_symlink() && self.dir.is_dir(inside));
            let key = key(!is_folder, entry.file_name().to_string_lossy().into());
            if after.as_ref().is_none_or(|after| key > *after) {
                nearest.push(key);
                more |= nearest.len() > PAGE && nearest.pop().is_some();
            }
        }
        let next = nearest
            .peek()
            .filter(|_| more)
            .map(|(is_file, _, name)| format!("{}/{name}", if *is_file { "file" } else { "folder" }));
        let entries = nearest
            .into_sorted_vec()
            .into_iter()
            .map(|(_, _, name)| self.describe(&folder.join(&name), name));
        Ok(FolderPage { entries: entries.collect(), next, total })
    }

    pub fn stat(&self, path: &str) -> io::Result<FileEntry> {
        self.resolve(path)?;
        let path = Path::new(path);
        Ok(self.describe(
            &Path::new(".").join(path),
            path.file_name().unwrap_or_default().to_string_lossy().into(),
        ))
    }

    fn describe(&self, path: &Path, name: String) -> FileEntry {
        let link = self.dir.symlink_metadata(path).is_ok_and(|own| own.is_symlink());
        let target =
            self.dir.metadata(path).ok().filter(|_| !link || self.resolve(&path.to_string_lossy()).is_ok());
        let (kind, size) = match &target {
            Some(target) if target.is_dir() => (FileKind::Folder, 0),
            Some(target) if target.is_file() => (FileKind::File, target.len()),
            _ => (FileKind::Other, 0),
        };
        let modified = target
            .and_then(|target| chrono::DateTime::from_timestamp(cap_std::fs::MetadataExt::mtime(&target), 0));
        FileEntry { name, kind, link, size, modified }
    }

    /// Files whose paths hold `query` in any case, best first. Follows no link, and skips what git ignores.
    pub fn find(&self, query: &str) -> Vec<String> {
        let (query, began) = (query.to_lowercase(), Instant::now());
        let rank = |path: &String| {
            (!path.rsplit('/').next().unwrap_or(path).to_lowercase().contains(&query), path.len())
        };
        let walk = ignore::WalkBuilder::new(&self.root)
            .hidden(false)
            .filter_entry(|entry| entry.file_name() != ".git")
            .build();

        let mut found: Vec<String> = Vec::new();
        for entry in walk.take_while(|_| began.elapsed() < SEARCH_TIME).flatten() {
            let path = entry
                .path()
                .strip_prefix(&self.root)
                .ok()
                .filter(|path| !self.hides(path))
                .and_then(Path::to_str);
            if entry.file_type().is_some_and(|kind| kind.is_file())
                && let Some(path) = path.filter(|path| path.to_lowercase().contains(&query)).map(String::from)
            {
                found.insert(found.partition_point(|other| rank(other) <= rank(&path)), path);
                found.truncate(MAX_FOUND);
            }
        }
        found
    }
}

//! Lists and searches the folders of a local workspace.

use std::{
    io,
    path::Path,
    time::{Duration, Instant},
};

use super::{
    confine::Confined,
    disk::Version,
    finder::Finder,
    paging::{Page, Pager, Symlink},
    staging::{self, Staging},
};
use crate::protocol::files::*;

/// A search returns partial results after this long, because the user is typing.
const SEARCH_TIMEOUT: Duration = Duration::from_secs(2);

impl Confined {
    pub fn list(&self, path: &str, after: Option<String>, part_ttl: Duration) -> io::Result<FolderPage> {
        let folder = self.resolve(path)?;
        let id = (None, self.root.to_string_lossy().into(), path.into());
        let version = Version::from(&self.dir.metadata(&folder)?).to_string();
        let pager = Pager::new(id, version, after.as_deref());
        let page = match pager.kept_page() {
            Some(page) => page,
            None => self.read_names(&folder, pager, part_ttl)?,
        };
        Ok(page.describe(|name, _| self.describe(&folder.join(&name), name)))
    }

    fn read_names(&self, folder: &Path, mut pager: Pager, part_ttl: Duration) -> io::Result<Page> {
        for entry in self.dir.read_dir(folder)? {
            let entry = entry?;
            let kind = entry.file_type()?;
            let inside = folder.join(entry.file_name());
            if self.hides(&inside) {
                // Remove an expired part. Renaming a folder during an upload leaves one that nothing
                // else tracks.
                if let Some(id) = entry.file_name().to_str().and_then(staging::id_of)
                    && let Ok(staging) = self.dir.open_dir(folder).and_then(|dir| Staging::open(&dir, id))
                    && staging.age().is_some_and(|age| age > part_ttl)
                {
                    let _ = staging.remove(None);
                }
                continue;
            }
            let is_folder = kind.is_dir() || (kind.is_symlink() && self.dir.is_dir(inside));
            pager.offer(is_folder, entry.file_name().to_string_lossy().into(), Symlink::No);
        }
        Ok(pager.finish())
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
        let version = target.as_ref().map(|target| Version::from(target).to_string());
        let modified = target
            .and_then(|target| chrono::DateTime::from_timestamp(cap_std::fs::MetadataExt::mtime(&target), 0));
        FileEntry { name, kind, link, size, modified, version }
    }

    /// Finds files whose paths contain `query`, ignoring case, best first. Skips symlinks and ignored files.
    pub fn find(&self, query: &str) -> Vec<String> {
        let mut finder = Finder::new(query);
        let began = Instant::now();
        let walk = ignore::WalkBuilder::new(&self.root)
            .hidden(false)
            .filter_entry(|entry| entry.file_name() != ".git")
            .build();

        for entry in walk.take_while(|_| began.elapsed() < SEARCH_TIMEOUT).flatten() {
            let path = entry
                .path()
                .strip_prefix(&self.root)
                .ok()
                .filter(|path| !self.hides(path))
                .and_then(Path::to_str);
            if entry.file_type().is_some_and(|kind| kind.is_file())
                && let Some(path) = path
            {
                finder.offer(path);
            }
        }
        finder.found
    }
}

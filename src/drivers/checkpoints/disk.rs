//! Looks at what is on the disk at some paths, without following a symlink anywhere in them.

use std::collections::{BTreeMap, BTreeSet};

use super::{
    manifest::{FILE, LINK},
    store::Store,
};
use crate::drivers::{
    git::{Git, names},
    workspace::Result,
};

#[derive(Clone, Debug, PartialEq)]
pub enum OnDisk {
    Nothing,
    Folder,
    /// A regular file or a symlink.
    File {
        mode: u32,
        size: u64,
    },
    /// A socket, a pipe or a device.
    Special,
    /// This path, which should be a folder above, is something else.
    Behind(String),
}

/// The folders above a path, outermost first.
pub fn ancestors(path: &str) -> impl Iterator<Item = &str> {
    path.match_indices('/').map(|(slash, _)| &path[..slash])
}

impl Store {
    /// For paths that git has just found, so that the folders above them are real.
    pub async fn stat(&self, paths: &[&str]) -> Result<Vec<OnDisk>> {
        let decoded = paths.iter().map(|path| names::decode(path).into()).collect();
        let stamps = Git::new(self.workspace.clone()).stamps(decoded).await?;
        let found = stamps.into_iter().map(|stamp| match stamp {
            None => OnDisk::Nothing,
            Some(stamp) if stamp.is_folder => OnDisk::Folder,
            Some(stamp) if matches!(stamp.mode & 0o170_000, FILE | LINK) => {
                OnDisk::File { mode: stamp.mode, size: stamp.size }
            }
            Some(_) => OnDisk::Special,
        });
        Ok(found.collect())
    }

    /// For any paths.
    pub async fn look(&self, paths: &[&str]) -> Result<Vec<OnDisk>> {
        let all: BTreeSet<_> = paths.iter().flat_map(|&path| ancestors(path).chain([path])).collect();
        let all = Vec::from_iter(all);
        let found: BTreeMap<_, _> = all.iter().copied().zip(self.stat(&all).await?).collect();
        let look = |&path: &&str| {
            let is_in_the_way = |above: &&str| !matches!(found[above], OnDisk::Folder | OnDisk::Nothing);
            ancestors(path)
                .find(is_in_the_way)
                .map_or(found[path].clone(), |above| OnDisk::Behind(above.into()))
        };
        Ok(paths.iter().map(look).collect())
    }
}

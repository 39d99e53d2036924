//! Computes versions of changed files from their metadata. The status is polled, so hashing would read
//! every large untracked file each time.

use std::{
    collections::HashMap,
    ffi::OsStr,
    os::unix::{ffi::OsStrExt, fs::MetadataExt},
    path::{Path, PathBuf},
};

use super::{Git, Result, git_failure, names, status::Status};
use crate::{
    drivers::ssh::{Link, Script},
    events::Digest,
    protocol::git::ChangedFile,
};

/// The metadata of a path, without following a symlink.
#[derive(Clone)]
pub(in crate::drivers) struct Stamp {
    pub is_folder: bool,
    pub mode: u32,
    pub size: u64,
    /// The mode, inode, size and change time. Any write updates the change time.
    identity: String,
}

impl Git {
    /// Returns a version for each of `files`, which are unstaged changes from `status`.
    pub(super) async fn versions(&self, status: &Status, files: &[ChangedFile]) -> Result<Vec<String>> {
        let stamps = self.stamps(files.iter().map(|file| names::decode(&file.path).into()).collect()).await?;
        let version = |(file, stamp): (&ChangedFile, Option<Stamp>)| {
            let staged = status.index.get(&file.path).map(|indexed| &indexed.id);
            let facts = (file.change, &file.from, staged, stamp.map(|stamp| stamp.identity));
            format!("{:.16}", Digest::of(&[format!("{facts:?}").as_bytes()]))
        };
        Ok(files.iter().zip(stamps).map(version).collect())
    }

    /// Gives each file a version that staging and committing it do not change.
    pub async fn add_disk_versions(&self, files: &mut [ChangedFile]) -> Result {
        let stamps = self.stamps(files.iter().map(|file| names::decode(&file.path).into()).collect()).await?;
        for (file, stamp) in files.iter_mut().zip(stamps) {
            let identity = stamp.map(|stamp| stamp.identity).unwrap_or_default();
            file.version = Some(format!("{:.16}", Digest::of(&[identity.as_bytes()])));
        }
        Ok(())
    }

    pub(super) async fn exists(&self, path: impl Into<PathBuf>) -> Result<bool> {
        Ok(self.stamps(vec![path.into()]).await?.pop().flatten().is_some())
    }

    /// Returns a stamp for each path, or `None` for a path that does not exist.
    pub(in crate::drivers) async fn stamps(&self, paths: Vec<PathBuf>) -> Result<Vec<Option<Stamp>>> {
        // The "./" prefix stops a relative path from being read as an option.
        let paths: Vec<_> = paths.iter().map(|path| Path::new(".").join(self.folder.join(path))).collect();
        let root = PathBuf::from(self.workspace.root());
        match self.workspace.link() {
            _ if paths.is_empty() => Ok(Vec::new()),
            Some(link) => stamps_over_ssh(link, &root, &paths).await,
            None => {
                let stamp_all = move || paths.iter().map(|path| local_stamp(&root.join(path))).collect();
                tokio::task::spawn_blocking(stamp_all).await.map_err(git_failure)
            }
        }
    }
}

fn local_stamp(path: &Path) -> Option<Stamp> {
    let file = path.symlink_metadata().ok()?;
    let identity = (file.mode(), file.ino(), file.size(), file.ctime(), file.ctime_nsec());
    Some(Stamp {
        is_folder: file.is_dir(),
        mode: file.mode(),
        size: file.size(),
        identity: format!("{identity:?}"),
    })
}

async fn stamps_over_ssh(link: &Link, root: &Path, paths: &[PathBuf]) -> Result<Vec<Option<Stamp>>> {
    let mut words = vec![OsStr::new("stamps"), root.as_os_str()];
    words.extend(paths.iter().map(|path| path.as_os_str()));
    let printed = link.run_job(Script::from(include_str!("stamps.sh")).call_os(words)?).await?;
    let printed = printed
        .map_err(|job_error| git_failure(format!("Cannot look at the files: {}.", job_error.cause())))?;
    let printed = names::encode(&printed);
    let found: HashMap<_, _> = printed
        .split("//\n")
        .filter_map(|record| {
            let (identity, path) = record.split_once('/')?;
            let mode = u32::from_str_radix(identity.split(' ').next()?, 16).ok()?;
            let size = identity.split(' ').nth(2)?.parse().ok()?;
            Some((
                path,
                Stamp { is_folder: mode & 0o170_000 == 0o040_000, mode, size, identity: identity.into() },
            ))
        })
        .collect();
    Ok(paths.iter().map(|path| found.get(&*names::encode(path.as_os_str().as_bytes())).cloned()).collect())
}

//! A copy from the host. It grows in a part beside its target, whose name holds the source's version.

use std::{
    fs::{self, File, TryLockError},
    io::Write,
    os::unix::fs::{MetadataExt, OpenOptionsExt},
    path::{Path, PathBuf},
};

use anyhow::{Context, Result, ensure};
use futures_util::future::OptionFuture;
use tokio::task::{JoinHandle, spawn_blocking};

use super::{Copying, Progress, Remote};
use crate::{
    client::{self, Controller, Piece},
    events::Key,
    protocol::{Code, files::DownloadEvent, methods::*, noise::disconnected},
};

const WRITE_BACK: u64 = 8 << 20;

pub struct Download {
    remote: Remote,
    target: PathBuf,
    force: bool,
    /// Once begun: the version being fetched, and its part.
    begun: Option<(String, PathBuf)>,
}

impl Download {
    pub fn new(remote: Remote, target: PathBuf, force: bool) -> Result<Self> {
        // Through a link, as `cp` does.
        let target = target.canonicalize().unwrap_or(target);
        ensure!(!target.exists() || target.is_file(), "{} is not a regular file.", target.display());
        let download = Self { remote, target, force, begun: None };
        download.check_target().map(|()| download)
    }

    fn check_target(&self) -> Result<()> {
        ensure!(
            self.force || self.target.symlink_metadata().is_err(),
            "{} already exists, and is untouched. Pass --force to overwrite it.",
            self.target.display()
        );
        Ok(())
    }

    fn request(&self, offset: Option<u64>, version: Option<String>) -> TransferDownload {
        TransferDownload { workspace: self.remote.workspace, path: self.remote.path.clone(), offset, version }
    }

    /// The part for this version. Parts of other versions are of no more use, and are removed.
    fn part(&self, version: &str) -> Result<PathBuf> {
        let folder = std::path::absolute(&self.target)?.parent().unwrap_or(Path::new("/")).to_owned();
        let prefix = format!(
            ".daymark-{:.12}-",
            Key::digest(&[self.target.file_name().unwrap_or_default().as_encoded_bytes()])
        );
        let part = folder.join(format!(
            "{prefix}{:.12}.part",
            Key::digest(&[self.remote.path.as_bytes(), version.as_bytes()])
        ));
        let entries =
            fs::read_dir(&folder).with_context(|| format!("Cannot write in {}", folder.display()))?.flatten();
        for stale in entries
            .filter(|entry| entry.file_name().to_string_lossy().starts_with(&prefix) && entry.path() != part)
        {
            fs::remove_file(stale.path())?;
        }
        Ok(part)
    }

    async fn fetch(&mut self, host: &Controller, progress: &mut Progress) -> Result<()> {
        let (version, part) = match self.begun.clone() {
            Some(begun) => begun,
            None => {
                let DownloadEvent::Began { version, mode, .. } =
                    host.follow(self.request(None, None)).await?.expect().await?
                else {
                    anyhow::bail!(disconnected())
                };
                let (part, mode) =
                    (self.part(&version)?, self.target.metadata().map_or(mode, |old| old.mode()));
                File::options()
                    .append(true)
                    .create(true)
                    .mode(mode & 0o777 | 0o600)
                    .open(&part)
                    .with_context(|| format!("Cannot write {}", part.display()))?;
                self.begun.insert((version, part)).clone()
            }
        };
        let unwritable = || format!("Cannot write {}, which is untouched", self.target.display());
        let mut file = File::options().append(true).open(&part).with_context(unwritable)?;
        ensure!(
            !matches!(file.try_lock(), Err(TryLockError::WouldBlock)),
            "Another copy to {} is under way.",
            self.target.display()
        );
        let (mut offset, mut syncing) = (file.metadata()?.len(), None);
        let mut feed = host.follow(self.request(Some(offset), Some(version))).await?;
        feed.widen();
        loop {
            match feed.piece().await?.ok_or_else(|| client::Error::from(disconnected()))? {
                Piece::Reply(DownloadEvent::Began { size, .. }) => progress.begin(offset, size),
                Piece::Reply(DownloadEvent::Done) => break,
                Piece::Bytes(bytes) => {
                    file.write_all(&bytes).with_context(unwritable)?;
                    offset += bytes.len() as u64;
                    progress.reach(offset);
                    // Writing back meanwhile leaves little for the last sync to wait for.
                    if offset % WRITE_BACK < bytes.len() as u64
                        && syncing.as_ref().is_none_or(JoinHandle::is_finished)
                    {
                        let same = file.try_clone()?;
                        OptionFuture::from(syncing.replace(spawn_blocking(move || same.sync_data())))
                            .await
                            .transpose()?
                            .transpose()
                            .with_context(unwritable)?;
                    }
                }
            }
        }
        if let Ok(old) = self.target.metadata() {
            file.set_permissions(old.permissions())?;
        }
        OptionFuture::from(syncing).await.transpose()?.transpose().with_context(unwritable)?;
        file.sync_all().with_context(unwritable)?;
        self.check_target()?;
        fs::rename(part, &self.target).with_context(unwritable)
    }
}

impl Copying for Download {
    async fn attempt(&mut self, host: &Controller, progress: &mut Progress) -> Result<()> {
        let fetched = self.fetch(host, progress).await;
        if fetched.as_ref().is_err_and(|error| {
            error.downcast_ref::<client::Error>().is_some_and(|it| it.0.code == Code::Changed)
        }) {
            self.cancel(host).await?;
        }
        fetched
    }

    async fn cancel(&mut self, _: &Controller) -> Result<()> {
        Ok(self.begun.take().map_or(Ok(()), |(_, part)| fs::remove_file(part))?)
    }
}

//! Copies a file from the host. The partial file is kept in a staging folder beside the target. The folder's
//! id is derived from the source's version, so a later run can resume.

use std::{
    ffi::OsStr,
    fs::{File, TryLockError},
    io::{self, Seek, SeekFrom, Write},
    os::unix::fs::MetadataExt,
    path::{Path, PathBuf},
};

use anyhow::{Context, Result, ensure};
use cap_std::fs::Dir;
use futures_util::future::OptionFuture;
use tokio::task::{JoinHandle, spawn_blocking};
use uuid::Uuid;

use super::{CopyProgress, Remote, Transfer};
use crate::{
    client::{self, Controller, Piece},
    drivers::workspace::{
        Replacing,
        staging::{self, Staging},
    },
    events::Digest,
    protocol::{Code, files::DownloadEvent, methods::*, noise::disconnected},
    store::flush,
};

/// A background sync starts each time this many bytes have been written.
const WRITE_BACK: u64 = 8 << 20;

pub struct Download {
    remote: Remote,
    target: PathBuf,
    force: bool,
    /// Set once the download has begun: the version being fetched, and the id of its staging folder.
    begun: Option<(String, Uuid)>,
    /// The background sync. It shares the partial file's lock, and can outlast the attempt that started it.
    syncing: Option<JoinHandle<io::Result<()>>>,
}

impl Download {
    pub fn new(remote: Remote, target: PathBuf, force: bool) -> Result<Self> {
        // Follow a symbolic link, as `cp` does.
        let target = target.canonicalize().unwrap_or(target);
        ensure!(!target.exists() || target.is_file(), "{} is not a regular file.", target.display());
        let download = Self { remote, target, force, begun: None, syncing: None };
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

    fn name(&self) -> &OsStr {
        self.target.file_name().unwrap_or_default()
    }

    fn folder(&self) -> Result<Dir> {
        let folder = std::path::absolute(&self.target)?.parent().unwrap_or(Path::new("/")).to_owned();
        Dir::open_ambient_dir(&folder, cap_std::ambient_authority())
            .with_context(|| format!("Cannot write in {}", folder.display()))
    }

    /// Locks the partial file against other copies, until the file is closed.
    fn lock(&self, part: &File) -> Result<()> {
        ensure!(
            !matches!(part.try_lock(), Err(TryLockError::WouldBlock)),
            "Another copy to {} is under way.",
            self.target.display()
        );
        Ok(())
    }

    /// Creates the partial file for this version, unless there is one to resume. Removes the target's other
    /// partial files: those of other versions, and one that a killed copy had begun to move into place.
    fn begin(&self, version: &str, mode: u32) -> Result<Uuid> {
        let half = |key: Digest| key.0.first_chunk().copied().map_or(0, u64::from_be_bytes);
        let target = half(Digest::of(&[self.name().as_encoded_bytes()]));
        let source = half(Digest::of(&[self.remote.path.as_bytes(), version.as_bytes()]));
        let id = Uuid::from_u64_pair(target, source);
        let folder = self.folder()?;
        for entry in folder.entries()?.flatten() {
            let other = entry.file_name().to_str().and_then(staging::id_of);
            let Some(other) = other.filter(|other| other.as_u64_pair().0 == target) else { continue };
            let staging = Staging::open(&folder, other)?;
            if other != id || staging.was_being_placed() {
                let part = staging.read_part();
                if let Ok(part) = &part {
                    self.lock(part)?;
                }
                staging.remove(Some(self.name()))?;
            }
        }
        let mode = self.target.metadata().map_or(mode, |old| old.mode());
        Staging::create(&folder, id)
            .and_then(|staging| staging.begin_part(mode & 0o777 | 0o600))
            .with_context(|| format!("Cannot write {}", self.target.display()))?;
        Ok(id)
    }

    fn unwritable(&self) -> String {
        format!("Cannot write {}, which is untouched", self.target.display())
    }

    async fn finish_sync(&mut self) -> Result<()> {
        let synced = OptionFuture::from(self.syncing.as_mut()).await;
        self.syncing = None;
        synced.transpose()?.transpose().map(drop).with_context(|| self.unwritable())
    }

    async fn fetch(&mut self, host: &Controller, progress: &mut CopyProgress) -> Result<()> {
        self.finish_sync().await?;
        let (version, id) = match self.begun.clone() {
            Some(begun) => begun,
            None => {
                let DownloadEvent::Began { version, mode, .. } =
                    host.follow(self.request(None, None)).await?.expect().await?
                else {
                    anyhow::bail!(disconnected())
                };
                let id = self.begin(&version, mode)?;
                self.begun.insert((version, id)).clone()
            }
        };
        let staging = Staging::open(&self.folder()?, id).with_context(|| self.unwritable())?;
        let mut file = staging.write_part().with_context(|| self.unwritable())?;
        self.lock(&file)?;
        let mut offset = file.seek(SeekFrom::End(0))?;
        let mut feed = host.follow(self.request(Some(offset), Some(version))).await?;
        feed.widen();
        loop {
            match feed.piece().await?.ok_or_else(|| client::Error::from(disconnected()))? {
                Piece::Reply(DownloadEvent::Began { size, .. }) => progress.begin(offset, size),
                Piece::Reply(DownloadEvent::Done) => break,
                Piece::Bytes(bytes) => {
                    file.write_all(&bytes).with_context(|| self.unwritable())?;
                    offset += bytes.len() as u64;
                    progress.advance_to(offset);
                    // Syncing in the background keeps the final sync short.
                    if offset % WRITE_BACK < bytes.len() as u64
                        && self.syncing.as_ref().is_none_or(JoinHandle::is_finished)
                    {
                        self.finish_sync().await?;
                        let same = file.try_clone()?;
                        self.syncing = Some(spawn_blocking(move || flush::data(&same)));
                    }
                }
            }
        }
        self.finish_sync().await?;
        flush::all(&file).with_context(|| self.unwritable())?;
        self.check_target()?;
        let over = if self.force { Replacing::Anything } else { Replacing::Nothing };
        staging
            .place(self.name(), over)
            .map(drop)
            .with_context(|| format!("Cannot write {}", self.target.display()))
    }
}

impl Transfer for Download {
    async fn attempt(&mut self, host: &Controller, progress: &mut CopyProgress) -> Result<()> {
        let fetched = self.fetch(host, progress).await;
        if fetched.as_ref().is_err_and(|error| {
            error.downcast_ref::<client::Error>().is_some_and(|it| it.0.code == Code::Changed)
        }) {
            self.cancel(host).await?;
        }
        fetched
    }

    async fn cancel(&mut self, _: &Controller) -> Result<()> {
        let Some((_, id)) = self.begun.take() else { return Ok(()) };
        Ok(Staging::open(&self.folder()?, id)?.remove(Some(self.name()))?)
    }
}

//! Copies a file to the host.

use std::{
    fs::File,
    os::unix::fs::{FileExt, MetadataExt},
    path::Path,
    time::Duration,
};

use anyhow::{Context, Result, ensure};

use super::{CopyProgress, Remote, Transfer};
use crate::{
    client::{self, Controller, Sender},
    events::{Sha256, TransferId},
    protocol::{Code, files::*, methods::*},
};

/// The size of one read, which fills two frames.
const BLOCK: u64 = 126 << 10;
const CANCEL_TIMEOUT: Duration = Duration::from_secs(10);
/// How many consecutive writes may lose the host's SSH connection without making progress.
const MAX_STALLS: u32 = 5;

pub struct Upload {
    file: File,
    request: TransferUpload,
    id: Option<TransferId>,
    /// The digest of the first `digested` bytes. It is kept across attempts, because rereading those bytes
    /// could take longer than the host's timeout.
    digest: Sha256,
    digested: u64,
}

fn version(file: &File) -> Result<String> {
    let it = file.metadata()?;
    Ok(format!("{}-{}-{}.{}", it.ino(), it.len(), it.mtime(), it.mtime_nsec()))
}

fn is_ssh_failure(error: &anyhow::Error) -> bool {
    error.downcast_ref::<client::Error>().is_some_and(|it| it.0.code == Code::SshFailed)
}

impl Upload {
    pub fn new(from: &Path, Remote { workspace, path }: Remote, force: bool) -> Result<Self> {
        let unreadable = || format!("Cannot read {}", from.display());
        ensure!(
            from.metadata().with_context(unreadable)?.is_file(),
            "{} is not a file. Pack a folder into one first, with tar.",
            from.display()
        );
        let file = File::open(from).with_context(unreadable)?;
        let request = TransferUpload {
            workspace,
            path,
            size: file.metadata()?.len(),
            source: version(&file)?,
            overwrite: Some(force),
            mode: Some(file.metadata()?.mode() & 0o777),
        };
        Ok(Self { file, request, id: None, digest: Sha256::default(), digested: 0 })
    }

    /// Reads the block at `at` and adds its new bytes to the digest. `at` must not be past `digested`.
    fn read(&mut self, at: u64) -> Result<Vec<u8>> {
        let mut block = vec![0; BLOCK.min(self.request.size - at) as usize];
        self.file.read_exact_at(&mut block, at).context("The file changed while it was read")?;
        let new = block.get((self.digested - at) as usize..).unwrap_or_default();
        self.digest.update(new);
        self.digested += new.len() as u64;
        Ok(block)
    }

    async fn digest_to(&mut self, offset: u64) -> Result<()> {
        while self.digested < offset.min(self.request.size) {
            self.read(self.digested)?;
            tokio::task::yield_now().await;
        }
        Ok(())
    }

    /// Sends the file from `offset` on, and then the digest of all of it.
    async fn send(&mut self, sender: &mut Sender, offset: u64) -> Result<()> {
        self.digest_to(offset).await?;
        for at in (offset..self.request.size).step_by(BLOCK as usize) {
            if sender.bytes(self.read(at)?).await.is_err() {
                // The channel has closed, and the feed reports the reason.
                return Ok(());
            }
        }
        ensure!(
            version(&self.file)? == self.request.source,
            "The file changed while it was read. The target is untouched."
        );
        let _ = sender.message(&UploadInput::Finish { sha256: self.digest.clone().finish() }).await;
        Ok(())
    }
}

impl Transfer for Upload {
    async fn attempt(&mut self, host: &Controller, progress: &mut CopyProgress) -> Result<()> {
        let transfer = match self.id {
            Some(id) => id,
            None => *self.id.insert(host.ask(self.request.clone()).await?.id),
        };
        let mut last_offset = None;
        let mut stalls = 0;
        loop {
            let (mut sender, mut feed) = host.duplex(TransferWrite::NAME, TransferWrite { transfer }).await?;
            let UploadEvent::Stored { offset } = feed.expect().await? else { return Ok(()) };
            stalls = if last_offset.replace(offset) == Some(offset) { stalls + 1 } else { 1 };
            progress.begin(offset, self.request.size);
            let confirm = async {
                while let UploadEvent::Stored { offset } = feed.expect().await? {
                    progress.advance_to(offset);
                }
                Ok(())
            };
            match tokio::try_join!(self.send(&mut sender, offset), confirm) {
                // The host reopens its SSH connection for the next write.
                Err(error) if is_ssh_failure(&error) && stalls < MAX_STALLS => {}
                written => return written.map(drop),
            }
        }
    }

    async fn cancel(&mut self, host: &Controller) -> Result<()> {
        let Some(transfer) = self.id else { return Ok(()) };
        Ok(tokio::time::timeout(CANCEL_TIMEOUT, host.ask(TransferCancel { transfer }))
            .await
            .context("the host did not answer")??)
    }
}

#[tokio::test]
async fn attempts_that_are_cut_short_add_up_to_the_digest() {
    use futures_util::FutureExt;

    let file = tempfile::NamedTempFile::new().unwrap();
    let mut bytes = vec![0; 4 * BLOCK as usize + 5];
    fastrand::Rng::with_seed(1).fill(&mut bytes);
    std::fs::write(&file, &bytes).unwrap();
    let remote = Remote { workspace: Default::default(), path: String::new() };
    let mut upload = Upload::new(file.path(), remote, false).unwrap();
    let attempts = [(); 4].map(|()| upload.digest_to(2 * BLOCK + 7).now_or_never().is_some());
    assert_eq!(attempts, [false, false, false, true]);
    // A host may have stored less than was read.
    for at in [2 * BLOCK + 7, 3, 3 * BLOCK + 7] {
        assert!(bytes[at as usize..].starts_with(&upload.read(at).unwrap()));
    }
    assert_eq!(upload.digest.finish(), crate::events::Digest::of(&[&bytes]));
}

//! A copy to the host.

use std::{
    fs::File,
    os::unix::fs::{FileExt, MetadataExt},
    path::Path,
    time::Duration,
};

use anyhow::{Context, Result, ensure};
use sha2::{Digest, Sha256};

use super::{Copying, Progress, Remote};
use crate::{
    client::{Controller, Sender},
    events::{Key, TransferId},
    protocol::{files::*, methods::*},
};

/// Two full frames.
const BLOCK: u64 = 126 << 10;
const CANCEL_TIME: Duration = Duration::from_secs(10);

pub struct Upload {
    file: File,
    request: TransferUpload,
    id: Option<TransferId>,
}

fn version(file: &File) -> Result<String> {
    let it = file.metadata()?;
    Ok(format!("{}-{}-{}.{}", it.ino(), it.len(), it.mtime(), it.mtime_nsec()))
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
        Ok(Self { file, request, id: None })
    }

    /// Reads all of the file, for its digest, and sends it from `offset` on.
    async fn send(&self, sender: &mut Sender, offset: u64) -> Result<()> {
        let (mut hash, mut at) = (Sha256::new(), 0);
        while at < self.request.size {
            let mut block =
                vec![0; BLOCK.min(if at < offset { offset } else { self.request.size } - at) as usize];
            self.file.read_exact_at(&mut block, at).context("The file changed while it was read")?;
            hash.update(&block);
            at += block.len() as u64;
            if at <= offset {
                tokio::task::yield_now().await;
            } else if sender.bytes(block).await.is_err() {
                // The feed says why.
                return Ok(());
            }
        }
        ensure!(
            version(&self.file)? == self.request.source,
            "The file changed while it was read. The target is untouched."
        );
        let _ = sender.message(&UploadInput::Finish { sha256: Key(hash.finalize().into()) }).await;
        Ok(())
    }
}

impl Copying for Upload {
    async fn attempt(&mut self, host: &Controller, progress: &mut Progress) -> Result<()> {
        let transfer = match self.id {
            Some(id) => id,
            None => *self.id.insert(host.ask(self.request.clone()).await?.id),
        };
        let (mut sender, mut feed) = host.duplex(TransferWrite::NAME, TransferWrite { transfer }).await?;
        let UploadEvent::Stored { offset } = feed.expect().await? else { return Ok(()) };
        progress.begin(offset, self.request.size);
        let confirm = async {
            while let UploadEvent::Stored { offset } = feed.expect().await? {
                progress.reach(offset);
            }
            Ok(())
        };
        tokio::try_join!(self.send(&mut sender, offset), confirm).map(drop)
    }

    async fn cancel(&mut self, host: &Controller) -> Result<()> {
        let Some(transfer) = self.id else { return Ok(()) };
        Ok(tokio::time::timeout(CANCEL_TIME, host.ask(TransferCancel { transfer }))
            .await
            .context("the host did not answer")??)
    }
}

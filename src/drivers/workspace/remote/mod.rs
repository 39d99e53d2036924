//! A workspace on another machine, over SSH. The commands named here are those of `ssh/files.sh`
//! and `ssh/staging.sh`.

mod listing;
mod paths;
mod source;

use std::{
    ffi::OsString,
    io::{self, ErrorKind},
    sync::Arc,
    time::Duration,
};

use async_trait::async_trait;
use parking_lot::Mutex;
use uuid::Uuid;

use super::{
    Local, Part, Program, Replacing, Result, Source, Workspace, confine::canonicalize_existing,
    staging::folder_name,
};
use crate::{
    drivers::{
        ports::listening::mark,
        ssh::{Link, Ssh},
    },
    events::Digest,
    protocol::{Code, files::*},
};
pub use listing::{browse, resolve_folder};
use {paths::Confined, source::OpenFile};

struct Folder {
    confined: Arc<Confined>,
    part_ttl: Duration,
    /// The id and staging folder of the part last written, cached to save a round trip for each chunk.
    writing: Mutex<Option<(Uuid, String)>>,
}

pub async fn open(ssh: &Ssh, connection: &str, root: &str, local: &Local) -> Result<Arc<dyn Workspace>> {
    let own = local.hidden.clone();
    let own = tokio::task::spawn_blocking(move || {
        Vec::from_iter(own.iter().map(|path| canonicalize_existing(path)))
    })
    .await
    .map_err(|error| Code::Internal.because(error))?;
    let mut confined = Confined::new(ssh.link(connection).await?, root, &own);
    match confined.run("", &[], &[]).await {
        // A link that broke while idle is detected only on use, so reconnect once.
        _ if confined.link.is_closed() => {
            confined = Confined::new(ssh.link(connection).await?, root, &own);
            confined.run("", &[], &[]).await?
        }
        entered => entered?,
    };
    Ok(Arc::new(Folder { confined: Arc::new(confined), part_ttl: local.part_ttl, writing: Mutex::default() }))
}

/// Returns the path of the part's staging folder.
fn staging_path(target: &str, part: &Part) -> String {
    format!("{}/{}", target.rsplit_once('/').map_or(".", |(folder, _)| folder), folder_name(part.id))
}

/// Parses the free bytes from `df -Pk`, whose first and last columns may contain spaces.
fn free_space(printed: &[u8]) -> Option<u64> {
    let columns: Vec<_> = str::from_utf8(printed).ok()?.lines().nth(1)?.split_whitespace().collect();
    let kibibytes = columns.windows(2).find(|pair| pair[1].ends_with('%'))?[0].parse::<u64>().ok()?;
    Some(kibibytes.saturating_mul(1024))
}

impl Folder {
    async fn staging(&self, part: &Part) -> Result<String> {
        let known = self.writing.lock().clone().filter(|(id, _)| *id == part.id);
        if let Some((_, path)) = known {
            return Ok(path);
        }
        let path = staging_path(&self.confined.target(&part.target).await?.0, part);
        *self.writing.lock() = Some((part.id, path.clone()));
        Ok(path)
    }

    async fn digest_of(&self, path: &str, command: &[&str]) -> Result<Digest> {
        let printed = self.confined.run_one(path, command).await?;
        let mut digest = Digest::default();
        hex::decode_to_slice(printed.get(..64).unwrap_or_default(), &mut digest.0)
            .map_err(|_| self.confined.io_failure(path, io::Error::other("its digest is not SHA-256")))?;
        Ok(digest)
    }
}

#[async_trait]
impl Workspace for Folder {
    fn root(&self) -> &str {
        &self.confined.root
    }

    fn link(&self) -> Option<&Arc<Link>> {
        Some(&self.confined.link)
    }

    fn hides(&self, path: &str) -> bool {
        self.confined.hides(path)
    }

    async fn program(&self, argv: Vec<OsString>) -> Result<Program> {
        let link = self.confined.link.clone();
        let env = link.environment().await?;
        Ok(Program { argv, env, dir: self.root().into(), link: Some(link) }.with([mark(self.root())]))
    }

    async fn list(&self, path: &str, after: Option<String>) -> Result<FolderPage> {
        self.confined.list(path, after, self.part_ttl).await
    }

    async fn stat(&self, path: &str) -> Result<FileEntry> {
        self.confined.stat(path).await
    }

    async fn find(&self, query: String) -> Result<Vec<String>> {
        self.confined.find(&query).await
    }

    async fn open(&self, path: &str) -> Result<Arc<dyn Source>> {
        Ok(Arc::new(OpenFile::open(self.confined.clone(), path).await?))
    }

    async fn create(&self, path: &str, folder: bool) -> Result {
        let real = self.confined.entry(path).await?;
        self.confined.run_one(path, &[if folder { "mkdir" } else { "create_file" }, &real]).await.map(drop)
    }

    async fn rename(&self, from: &str, to: &str) -> Result {
        let old = self.confined.subtree(from).await?;
        let new = self.confined.subtree(to).await?;
        match self.confined.run_one(to, &["move", &old, &new]).await {
            Err(failure) if failure.code == Code::NotFound => {
                Err(self.confined.io_failure(from, ErrorKind::NotFound))
            }
            moved => moved.map(drop),
        }
    }

    async fn delete(&self, path: &str, recursive: bool) -> Result {
        let real = self.confined.subtree(path).await?;
        self.confined.run_one(path, &["delete", &real, &recursive.to_string()]).await.map(drop)
    }

    async fn check_target(&self, path: &str, size: u64, overwrite: bool) -> Result {
        let (real, _) = self.confined.target(path).await?;
        match free_space(&self.confined.run_one(path, &["free_space", &real, &overwrite.to_string()]).await?)
        {
            Some(free) if size > free => Err(self.confined.io_failure(path, ErrorKind::StorageFull)),
            _ => Ok(()),
        }
    }

    async fn write_part(&self, part: &Part, offset: u64, bytes: bytes::Bytes) -> Result {
        if offset > 0 {
            let write = ["write_part", &self.staging(part).await?, &offset.to_string()];
            return self.confined.run(&part.target, &[&write], &bytes).await.map(drop);
        }
        let (target, old) = self.confined.target(&part.target).await?;
        // The part must not be more readable than the final file will be.
        let mode = old.map(|old| old.mode & 0o666).or(part.mode).map_or(0o666, |mode| mode & 0o777 | 0o600);
        let path = staging_path(&target, part);
        let mode = mode.to_string();
        *self.writing.lock() = Some((part.id, path.clone()));
        let commands: [&[&str]; 2] = [&["begin_part", &path, &mode], &["write_part", &path, "0"]];
        self.confined.run(&part.target, &commands, &bytes).await.map(drop)
    }

    async fn sync_part(&self, part: &Part) -> Result {
        self.confined.run_one(&part.target, &["sync_part", &self.staging(part).await?]).await.map(drop)
    }

    async fn digest_part(&self, part: &Part) -> Result<Digest> {
        self.digest_of(&part.target, &["digest_part", &self.staging(part).await?]).await
    }

    async fn digest(&self, path: &str) -> Result<Digest> {
        self.digest_of(path, &["digest", &self.confined.resolve(path).await?.0.path]).await
    }

    async fn place_part(&self, part: &Part, over: Replacing) -> Result {
        let _place_guard = self.confined.link.placing.lock().await;
        let (target, old) = self.confined.target(&part.target).await?;
        let (old, over) = match over {
            Replacing::Nothing => (None, "nothing".into()),
            Replacing::Anything => (old, "anything".into()),
            Replacing::Only(_) if old.as_ref().is_some_and(|old| old.mode & 0o222 == 0) => {
                return Err(self.confined.io_failure(&part.target, rustix::io::Errno::ACCESS));
            }
            Replacing::Only(expected) => (old, hex::encode(expected.0)),
        };
        let path = staging_path(&target, part);
        let old = old.map(|old| (format!("{:o}", old.mode & 0o7777), old.owner));
        let inherit = old.as_ref().map(|(mode, owner)| ["inherit", &path, owner, mode]);
        let place = ["place", &path, &target, &over];
        let commands: Vec<&[&str]> = inherit.iter().chain([&place]).map(|command| &command[..]).collect();
        self.confined.run(&part.target, &commands, &[]).await.map(drop)
    }

    async fn remove_part(&self, part: &Part) -> Result {
        let _place_guard = self.confined.link.placing.lock().await;
        let (target, _) = self.confined.target(&part.target).await?;
        self.confined
            .run_one(&part.target, &["remove_part", &staging_path(&target, part), &target])
            .await
            .map(drop)
    }
}

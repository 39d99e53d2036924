//! A workspace on the host's own disk.

use std::{
    ffi::{OsStr, OsString},
    fs::File,
    io::{self, ErrorKind},
    os::unix::fs::FileExt,
    path::PathBuf,
    sync::Arc,
    time::Duration,
};

use async_trait::async_trait;
use cap_std::fs::{MetadataExt, OpenOptions};

use super::{confine::*, disk::*, staging::Staging, *};
use crate::{
    drivers::{environment::Login, ports::listening::mark},
    store::flush,
};

/// Only this much of a part stays in the page cache after a sync. A large upload then reuses a few pages,
/// which is faster than allocating new ones and evicts nothing else.
#[cfg(target_os = "linux")]
const CACHED: u64 = 8 << 20;

/// Held from checking a save's target until replacing it, so that no other save comes in between.
static PLACE_LOCK: parking_lot::Mutex<()> = parking_lot::Mutex::new(());

/// Opens workspaces on this machine.
#[derive(Clone)]
pub struct Local {
    pub login: Arc<Login>,
    /// The data folder and the config file.
    pub hidden: Vec<PathBuf>,
    /// A part older than this is abandoned, and may be removed.
    pub part_ttl: Duration,
}

struct Folder {
    root: String,
    confined: Arc<Confined>,
    local: Local,
}

impl Local {
    pub async fn open(&self, root: &str) -> Result<Arc<dyn Workspace>> {
        let path = PathBuf::from(root);
        let hidden = self.hidden.clone();
        let gone = |_| {
            Code::NotFound
                .because(format!("The workspace's folder {root} is gone. Put it back, and try again."))
        };
        let confined = blocking(root, move || Confined::open(&path, &hidden)).await.map_err(gone)?;
        Ok(Arc::new(Folder { root: root.into(), confined: Arc::new(confined), local: self.clone() }))
    }
}

async fn blocking<T: Send + 'static>(
    path: &str,
    work: impl FnOnce() -> io::Result<T> + Send + 'static,
) -> Result<T> {
    tokio::task::spawn_blocking(work)
        .await
        .map_err(io::Error::other)
        .flatten()
        .map_err(|error| io_failure("the host", path, error))
}

impl Folder {
    async fn at<T: Send + 'static>(
        &self,
        path: &str,
        work: impl FnOnce(&Confined, &str) -> io::Result<T> + Send + 'static,
    ) -> Result<T> {
        let confined = self.confined.clone();
        let owned = path.to_owned();
        blocking(path, move || work(&confined, &owned)).await
    }

    /// Runs `work` with the part's staging folder and the target's name.
    async fn at_part<T: Send + 'static>(
        &self,
        part: &Part,
        work: impl FnOnce(Staging, &OsStr) -> io::Result<T> + Send + 'static,
    ) -> Result<T> {
        let id = part.id;
        self.at(&part.target, move |confined, target| {
            let Entry { parent, name, .. } = confined.target(target)?;
            work(Staging::open(&parent, id)?, &name)
        })
        .await
    }
}

#[async_trait]
impl Workspace for Folder {
    fn root(&self) -> &str {
        &self.root
    }

    fn link(&self) -> Option<&Arc<Link>> {
        None
    }

    fn hides(&self, path: &str) -> bool {
        self.confined.hides(path.as_ref())
    }

    async fn program(&self, argv: Vec<OsString>) -> Result<Program> {
        Ok(Program {
            env: self.local.login.for_program(&argv).await,
            argv,
            dir: self.root.clone().into(),
            link: None,
        }
        .with([("PWD", self.root.clone()), mark(&self.root)]))
    }

    async fn list(&self, path: &str, after: Option<String>) -> Result<FolderPage> {
        let part_ttl = self.local.part_ttl;
        self.at(path, move |confined, path| confined.list(path, after, part_ttl)).await
    }

    async fn stat(&self, path: &str) -> Result<FileEntry> {
        self.at(path, Confined::stat).await
    }

    async fn find(&self, query: String) -> Result<Vec<String>> {
        self.at("", move |confined, _| Ok(confined.find(&query))).await
    }

    async fn open(&self, path: &str) -> Result<Arc<dyn Source>> {
        let opened = self.at(path, |confined, path| {
            let file = open_file(&confined.dir, confined.resolve(path)?)?;
            Ok(OpenFile { path: path.into(), version: Version::of(&file)?, file })
        });
        Ok(Arc::new(opened.await?))
    }

    async fn create(&self, path: &str, folder: bool) -> Result {
        let create = move |Entry { parent, name, .. }| match folder {
            true => parent.create_dir(name),
            false => parent.open_with(name, OpenOptions::new().write(true).create_new(true)).map(drop),
        };
        self.at(path, move |confined, path| create(confined.entry(path)?)).await
    }

    async fn rename(&self, from: &str, to: &str) -> Result {
        let from = self
            .at(from, |confined, from| {
                confined.subtree(from).and_then(|it| it.parent.symlink_metadata(&it.name).map(|_| it))
            })
            .await?;
        self.at(to, move |confined, to| {
            confined.subtree(to).and_then(|to| rename_new(&from.parent, &from.name, &to.parent, &to.name))
        })
        .await
    }

    async fn delete(&self, path: &str, recursive: bool) -> Result {
        let delete =
            move |Entry { parent, name, .. }| match (parent.symlink_metadata(&name)?.is_dir(), recursive) {
                (true, true) => parent.remove_dir_all(name),
                (true, false) => parent.remove_dir(name),
                (false, _) => parent.remove_file(name),
            };
        self.at(path, move |confined, path| delete(confined.subtree(path)?)).await
    }

    async fn check_target(&self, path: &str, size: u64, overwrite: bool) -> Result {
        let check = move |Entry { parent, name, .. }| {
            let disk = rustix::fs::fstatvfs(&parent)?;
            match parent.symlink_metadata(name) {
                Ok(there) if there.is_dir() => Err(ErrorKind::IsADirectory.into()),
                Ok(_) if !overwrite => Err(ErrorKind::AlreadyExists.into()),
                Err(error) if error.kind() != ErrorKind::NotFound => Err(error),
                _ if size > disk.f_bavail.saturating_mul(disk.f_frsize) => Err(ErrorKind::StorageFull.into()),
                _ => Ok(()),
            }
        };
        self.at(path, move |confined, path| check(confined.target(path)?)).await
    }

    async fn write_part(&self, part: &Part, offset: u64, bytes: bytes::Bytes) -> Result {
        if offset == 0 {
            let id = part.id;
            let fresh = part.mode.map_or(0o666, |mode| mode & 0o777 | 0o600);
            let begin = move |Entry { parent, name, .. }| {
                // The part must not be more readable than the final file will be.
                let mode = parent.metadata(name).map_or(fresh, |target| target.mode() & 0o666 | 0o600);
                Staging::create(&parent, id)?.begin_part(mode)
            };
            self.at(&part.target, move |confined, target| begin(confined.target(target)?)).await?;
        }
        self.at_part(part, move |staging, _| staging.write_part()?.write_all_at(&bytes, offset)).await
    }

    async fn sync_part(&self, part: &Part) -> Result {
        let store = |staging: Staging, _: &OsStr| {
            let file = staging.read_part()?;
            flush::data(&file)?;
            #[cfg(target_os = "linux")]
            let _ = rustix::fs::fadvise(&file, CACHED, None, rustix::fs::Advice::DontNeed);
            Ok(())
        };
        self.at_part(part, store).await
    }

    async fn digest_part(&self, part: &Part) -> Result<Digest> {
        self.at_part(part, |staging, _| digest(staging.read_part()?)).await
    }

    async fn digest(&self, path: &str) -> Result<Digest> {
        self.at(path, |confined, path| digest(open_file(&confined.dir, confined.resolve(path)?)?)).await
    }

    async fn place_part(&self, part: &Part, over: Replacing) -> Result {
        let place = move |staging: Staging, target: &OsStr| {
            let _place_guard = PLACE_LOCK.lock();
            staging.place(target, over)
        };
        if self.at_part(part, place).await? { Ok(()) } else { Err(changed(&part.target)) }
    }

    async fn remove_part(&self, part: &Part) -> Result {
        let remove = |staging: Staging, target: &OsStr| {
            let _place_guard = PLACE_LOCK.lock();
            staging.remove(Some(target))
        };
        self.at_part(part, remove).await
    }
}

struct OpenFile {
    path: String,
    file: File,
    version: Version,
}

#[async_trait]
impl Source for OpenFile {
    fn size(&self) -> u64 {
        self.version.size
    }

    fn mode(&self) -> u32 {
        self.version.mode
    }

    fn version(&self) -> String {
        self.version.to_string()
    }

    async fn read(self: Arc<Self>, offset: u64, length: usize) -> Result<Vec<u8>> {
        let path = self.path.clone();
        let read = move || {
            let mut bytes = vec![0; self.size().saturating_sub(offset).min(length as u64) as usize];
            let read = self.file.read_exact_at(&mut bytes, offset);
            if Version::of(&self.file)? == self.version {
                read.map(|()| bytes)
            } else {
                Err(io::Error::other(changed(&self.path)))
            }
        };
        blocking(&path, read).await
    }
}

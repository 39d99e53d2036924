//! A workspace on the host's own disk.

use std::{
    ffi::{OsStr, OsString},
    fmt,
    fs::File,
    io::{self, ErrorKind, Read},
    os::unix::fs::FileExt,
    path::PathBuf,
    sync::Arc,
    time::Duration,
};

use async_trait::async_trait;
use cap_std::fs::{Dir, Metadata, MetadataExt, OpenOptions, OpenOptionsExt};
use rustix::fs::{OFlags, RenameFlags};

use super::{confine::*, staging::Staging, *};
use crate::{drivers::environment::Login, events::Sha256};

/// Only this much of a part stays in the page cache once it is durable. A large upload then reuses a few pages,
/// which is faster than taking new ones, and pushes nothing else out.
#[cfg(target_os = "linux")]
const CACHED: u64 = 8 << 20;

/// Between checking what a save replaces and replacing it, no other save may come.
static PLACING: parking_lot::Mutex<()> = parking_lot::Mutex::new(());

/// Opens workspaces on this machine.
#[derive(Clone)]
pub struct Local {
    pub login: Arc<Login>,
    /// The data folder and the config file.
    pub hidden: Vec<PathBuf>,
    /// A part that is older than this belongs to no upload.
    pub part_life: Duration,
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
        .map_err(|error| explain("the host", path, error))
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

    /// `work` gets the part's staging folder and the target's name.
    async fn at_part<T: Send + 'static>(
        &self,
        part: &Part,
        work: impl FnOnce(Staging, &OsStr) -> io::Result<T> + Send + 'static,
    ) -> Result<T> {
        let id = part.id;
        self.at(&part.target, move |confined, target| {
            let Place { parent, name, .. } = confined.target(target)?;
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
        .with([("PWD", &self.root)]))
    }

    async fn list(&self, path: &str, after: Option<String>) -> Result<FolderPage> {
        let part_life = self.local.part_life;
        self.at(path, move |confined, path| confined.list(path, after, part_life)).await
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
            Ok(Opened { path: path.into(), version: Version::of(&file)?, file })
        });
        Ok(Arc::new(opened.await?))
    }

    async fn create(&self, path: &str, folder: bool) -> Result {
        let create = move |Place { parent, name, .. }| match folder {
            true => parent.create_dir(name),
            false => parent.open_with(name, OpenOptions::new().write(true).create_new(true)).map(drop),
        };
        self.at(path, move |confined, path| create(confined.entry(path)?)).await
    }

    async fn rename(&self, from: &str, to: &str) -> Result {
        let from = self
            .at(from, |confined, from| {
                confined.whole(from).and_then(|it| it.parent.symlink_metadata(&it.name).map(|_| it))
            })
            .await?;
        self.at(to, move |confined, to| {
            confined.whole(to).and_then(|to| rename_new(&from.parent, &from.name, &to.parent, &to.name))
        })
        .await
    }

    async fn delete(&self, path: &str, recursive: bool) -> Result {
        let delete =
            move |Place { parent, name, .. }| match (parent.symlink_metadata(&name)?.is_dir(), recursive) {
                (true, true) => parent.remove_dir_all(name),
                (true, false) => parent.remove_dir(name),
                (false, _) => parent.remove_file(name),
            };
        self.at(path, move |confined, path| delete(confined.whole(path)?)).await
    }

    async fn check_target(&self, path: &str, size: u64, overwrite: bool) -> Result {
        let check = move |Place { parent, name, .. }| {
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
            let begin = move |Place { parent, name, .. }| {
                // No more readable on the way than it will be in the end.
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
            file.sync_data()?;
            #[cfg(target_os = "linux")]
            let _ = rustix::fs::fadvise(&file, CACHED, None, rustix::fs::Advice::DontNeed);
            Ok(())
        };
        self.at_part(part, store).await
    }

    async fn digest_part(&self, part: &Part) -> Result<Key> {
        self.at_part(part, |staging, _| digest(staging.read_part()?)).await
    }

    async fn digest(&self, path: &str) -> Result<Key> {
        self.at(path, |confined, path| digest(open_file(&confined.dir, confined.resolve(path)?)?)).await
    }

    async fn place_part(&self, part: &Part, over: Replacing) -> Result {
        let place = move |staging: Staging, target: &OsStr| {
            let _alone = PLACING.lock();
            staging.place(target, over)
        };
        if self.at_part(part, place).await? { Ok(()) } else { Err(changed(&part.target)) }
    }

    async fn remove_part(&self, part: &Part) -> Result {
        let remove = |staging: Staging, target: &OsStr| {
            let _alone = PLACING.lock();
            staging.remove(Some(target))
        };
        self.at_part(part, remove).await
    }
}

/// Without waiting, since opening a pipe would never return.
pub(super) fn open_file(dir: &Dir, path: impl AsRef<std::path::Path>) -> io::Result<File> {
    let file = dir
        .open_with(path, OpenOptions::new().read(true).custom_flags(OFlags::NONBLOCK.bits() as i32))?
        .into_std();
    if file.metadata()?.is_file() { Ok(file) } else { Err(io::Error::other("it is not a regular file")) }
}

pub(super) fn rename_new(from: &Dir, old: &OsStr, to: &Dir, new: &OsStr) -> io::Result<()> {
    match rustix::fs::renameat_with(from, old, to, new, RenameFlags::NOREPLACE) {
        // Some network file systems lack the flag.
        Err(rustix::io::Errno::INVAL) if to.symlink_metadata(new).is_err() => from.rename(old, to, new),
        renamed => Ok(renamed?),
    }
}

pub(super) fn sync(dir: &Dir) -> io::Result<()> {
    dir.open(".")?.sync_all()
}

pub(super) fn digest(mut file: File) -> io::Result<Key> {
    let mut hash = Sha256::default();
    let mut buffer = vec![0; 256 << 10];
    while let read @ 1.. = file.read(&mut buffer)? {
        hash.update(&buffer[..read]);
    }
    Ok(hash.finish())
}

struct Opened {
    path: String,
    file: File,
    version: Version,
}

/// The change time moves with any write, and also when the file is replaced or removed.
#[derive(PartialEq)]
pub(super) struct Version {
    inode: u64,
    size: u64,
    mode: u32,
    changed: (i64, i64),
}

impl Version {
    fn of(file: &File) -> io::Result<Self> {
        Ok(Self::from(&Metadata::from_file(file)?))
    }
}

impl From<&Metadata> for Version {
    fn from(it: &Metadata) -> Self {
        Self {
            inode: it.ino(),
            size: it.len(),
            mode: it.mode() & 0o777,
            changed: (it.ctime(), it.ctime_nsec()),
        }
    }
}

impl fmt::Display for Version {
    fn fmt(&self, to: &mut fmt::Formatter) -> fmt::Result {
        let Self { inode, size, changed: (seconds, nanos), .. } = self;
        write!(to, "{inode:x}-{size:x}-{seconds:x}-{nanos:x}")
    }
}

#[async_trait]
impl Source for Opened {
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

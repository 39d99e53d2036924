//! The spool: a folder for bytes that a device has sent ahead of the call that uses them. It holds large
//! requests, and attachments that have not been sent. Nothing in it is in the log, and all of it expires.
//!
//! | File | Holds |
//! | --- | --- |
//! | `DEVICE-DIGEST.part` | The bytes that have arrived so far |
//! | `DEVICE-DIGEST.whole` | All of them, checked against the digest |
//! | `CONVERSATION-ATTACHMENT.file` and `.json` | An attachment's content, and its description |

use std::{
    collections::HashMap,
    fs::{self, File},
    io::{self, ErrorKind},
    os::unix::fs::FileExt,
    path::{Path, PathBuf},
    sync::{Arc, Weak},
    time::{Duration, SystemTime},
};

use bytes::Bytes;
use indexmap::IndexMap;
use parking_lot::Mutex;
use serde::{Deserialize, Serialize};
use tokio::sync::{OwnedMutexGuard, OwnedSemaphorePermit, Semaphore};

use crate::{
    events::{AttachmentId, ConversationId, DeviceId, Digest, conversation::Attachment},
    protocol::{Code, Failure, bulk::Spooled},
    store::{self, create_private, flush, sync, write_durably},
};

const MAX_FILES: usize = 4096;
const MAX_BYTES: u64 = 2 << 30;
const SWEEP_INTERVAL: Duration = Duration::from_secs(3600);
/// How long a request stays after it was read, in case its reply is lost and it is repeated.
const KEPT_AFTER_USE: Duration = Duration::from_secs(300);
const MAX_USED: usize = 256;

type Result<T = ()> = std::result::Result<T, Failure>;

pub struct Spool {
    folder: PathBuf,
    lifetime: Duration,
    /// Bytes of the disk that must stay free.
    reserve: u64,
    locks: Mutex<HashMap<PathBuf, Weak<tokio::sync::Mutex<()>>>>,
    /// `MAX_BYTES` in KiB, less what open writers have announced.
    unannounced: Arc<Semaphore>,
    /// Files that have been read. They have no name, so they do not outlive the host or a deleted message's
    /// erasure from the data folder.
    used: Arc<Mutex<IndexMap<PathBuf, Arc<File>>>>,
}

/// An attachment that has not been sent.
#[derive(Serialize, Deserialize)]
pub struct Pending {
    pub attachment: Attachment,
    /// The digest of the request that stored it.
    pub request: Digest,
}

pub enum Content {
    Inline(Bytes),
    Spooled(DeviceId, Spooled),
}

impl Content {
    pub fn is(&self, bytes: &[u8]) -> bool {
        match self {
            Self::Inline(own) => own[..] == *bytes,
            Self::Spooled(_, spooled) => *spooled == Spooled::of(bytes),
        }
    }
}

/// The exclusive right to write one file.
pub struct Writer {
    pub offset: u64,
    spooled: Spooled,
    path: PathBuf,
    file: Arc<File>,
    guard: OwnedMutexGuard<()>,
    _announced: OwnedSemaphorePermit,
}

impl Spool {
    pub fn new(data_dir: &Path, lifetime: Duration, reserve: u64) -> Self {
        Self {
            folder: data_dir.join("spool"),
            lifetime,
            reserve,
            locks: Mutex::default(),
            unannounced: Arc::new(Semaphore::new((MAX_BYTES >> 10) as usize)),
            used: Arc::default(),
        }
    }

    fn path(&self, device: DeviceId, spooled: Spooled) -> PathBuf {
        self.folder.join(format!("{device}-{}.whole", spooled.sha256))
    }

    fn attachment_path(&self, conversation: ConversationId, id: AttachmentId) -> PathBuf {
        self.folder.join(format!("{conversation}-{id}.file"))
    }

    async fn lock(&self, path: PathBuf) -> OwnedMutexGuard<()> {
        let lock = {
            let mut locks = self.locks.lock();
            locks.retain(|_, lock| lock.strong_count() > 0);
            let known = locks.entry(path).or_default();
            let lock = known.upgrade().unwrap_or_default();
            *known = Arc::downgrade(&lock);
            lock
        };
        lock.lock_owned().await
    }

    /// Hold this while one of a conversation's attachments enters the spool or moves to the log.
    pub async fn lock_attachments(&self, conversation: ConversationId) -> OwnedMutexGuard<()> {
        self.lock(conversation.to_string().into()).await
    }

    /// Fails unless the disk has room for `size` more bytes, besides its reserve.
    pub async fn check_disk(&self, size: u64) -> Result {
        let folder = self.folder.clone();
        let needed = self.reserve.saturating_add(size);
        blocking(move || check_disk(&folder, needed)).await
    }

    /// Waits for any other writer of these bytes. Returns `None` if they are all there.
    pub async fn writer(&self, device: DeviceId, spooled: Spooled) -> Result<Option<Writer>> {
        let path = self.path(device, spooled);
        let guard = self.lock(path.clone()).await;
        let others = MAX_BYTES - ((self.unannounced.available_permits() as u64) << 10);
        let kibibytes = u32::try_from(spooled.size.div_ceil(1024)).unwrap_or(u32::MAX);
        let announced = self.unannounced.clone().try_acquire_many_owned(kibibytes).map_err(|_| full())?;
        let folder = self.folder.clone();
        let reserve = self.reserve;
        blocking(move || {
            if path.metadata().is_ok_and(|whole| whole.len() == spooled.size) {
                return Ok(None);
            }
            let part = path.with_extension("part");
            let offset = part.metadata().map_or(0, |part| part.len()).min(spooled.size);
            check_room(&folder, others + spooled.size - offset, reserve)?;
            let file = File::options().write(true).create(true).truncate(false).open(part)?;
            Ok(Some(Writer { offset, spooled, path, file: Arc::new(file), guard, _announced: announced }))
        })
        .await
    }

    /// Fails with `not_spooled` unless every piece is there.
    pub async fn check_whole(&self, device: DeviceId, pieces: &[Spooled]) -> Result {
        let mut paths: Vec<_> = pieces.iter().map(|piece| self.path(device, *piece)).collect();
        paths.retain(|path| !self.used.lock().contains_key(path));
        let is_whole = blocking(move || Ok(paths.iter().all(|path| path.exists()))).await?;
        if is_whole { Ok(()) } else { Err(not_spooled()) }
    }

    /// Reads bytes, and removes their file. They can be read again for a few minutes.
    pub async fn read(&self, device: DeviceId, spooled: Spooled) -> Result<Vec<u8>> {
        let path = self.path(device, spooled);
        let _guard = self.lock(path.clone()).await;
        let known = self.used.lock().get(&path).cloned();
        let whole = path.clone();
        let (file, bytes) = blocking(move || {
            let file = found(File::open(&whole))?.map(Arc::new).or(known);
            let file = file.filter(|file| file.metadata().is_ok_and(|it| it.len() == spooled.size));
            let file = file.ok_or_else(|| io::Error::other(not_spooled()))?;
            let mut bytes = vec![0; spooled.size as usize];
            file.read_exact_at(&mut bytes, 0)?;
            found(fs::remove_file(whole))?;
            Ok((file, bytes))
        })
        .await?;
        let used = self.used.clone();
        {
            let mut used = used.lock();
            used.insert(path.clone(), file);
            let excess = used.len().saturating_sub(MAX_USED);
            used.drain(..excess);
        }
        tokio::spawn(async move {
            tokio::time::sleep(KEPT_AFTER_USE).await;
            used.lock().shift_remove(&path);
        });
        Ok(bytes)
    }

    /// Durably stores an attachment. Spooled content is moved, not copied.
    pub async fn add(&self, conversation: ConversationId, pending: Pending, content: Content) -> Result {
        let path = self.attachment_path(conversation, pending.attachment.id);
        let source = match &content {
            Content::Spooled(device, spooled) => self.path(*device, *spooled),
            Content::Inline(_) => PathBuf::new(),
        };
        let folder = self.folder.clone();
        let reserve = self.reserve;
        blocking(move || {
            let size = pending.attachment.size;
            if let Content::Inline(bytes) = content {
                check_room(&folder, size, reserve)?;
                write_durably(&path, &bytes)?;
            } else if source.metadata().is_ok_and(|whole| whole.len() == size) {
                fs::rename(source, &path)?;
                File::open(&path)?.set_modified(SystemTime::now())?;
            } else {
                return Err(io::Error::other(not_spooled()));
            }
            write_durably(&path.with_extension("json"), &serde_json::to_vec(&pending)?)?;
            sync(&folder)
        })
        .await
    }

    pub async fn pending(&self, conversation: ConversationId, id: AttachmentId) -> Result<Option<Pending>> {
        let path = self.attachment_path(conversation, id);
        blocking(move || {
            let json = found(fs::read(path.with_extension("json")))?.filter(|_| path.exists());
            Ok(json.and_then(|json| serde_json::from_slice(&json).ok()))
        })
        .await
    }

    pub async fn content(&self, conversation: ConversationId, id: AttachmentId) -> Result<Option<Bytes>> {
        let path = self.attachment_path(conversation, id);
        blocking(move || Ok(found(fs::read(path))?.map(Bytes::from))).await
    }

    pub async fn remove_attachment(&self, conversation: ConversationId, id: AttachmentId) -> Result {
        let path = self.attachment_path(conversation, id);
        blocking(move || remove_both(&path, "json")).await
    }

    pub async fn remove_bytes(&self, device: DeviceId, spooled: Spooled) -> Result {
        let path = self.path(device, spooled);
        blocking(move || remove_both(&path, "part")).await
    }

    pub async fn remove_conversation(&self, conversation: ConversationId) -> Result {
        let prefix = conversation.to_string();
        self.remove_where(move |entry| entry.file_name().to_string_lossy().starts_with(&prefix)).await
    }

    /// Removes what has not been written to for the spool's lifetime, for as long as the host runs.
    pub async fn keep_expiring(self: Arc<Self>) {
        let lifetime = self.lifetime;
        let is_expired = move |entry: &fs::DirEntry| {
            let modified = entry.metadata().and_then(|file| file.modified());
            modified.is_ok_and(|modified| modified.elapsed().is_ok_and(|age| age > lifetime))
        };
        loop {
            if let Err(failure) = self.remove_where(is_expired).await {
                tracing::warn!("cannot expire the spool: {failure}");
            }
            tokio::time::sleep(lifetime.clamp(Duration::from_secs(1), SWEEP_INTERVAL)).await;
        }
    }

    async fn remove_where(&self, unwanted: impl Fn(&fs::DirEntry) -> bool + Send + 'static) -> Result {
        let folder = self.folder.clone();
        blocking(move || {
            let entries = found(fs::read_dir(folder))?.into_iter().flatten().flatten();
            entries.filter(unwanted).try_for_each(|entry| found(fs::remove_file(entry.path())).map(drop))
        })
        .await
    }
}

impl Writer {
    /// Whether another channel is waiting to write the same bytes.
    pub fn is_awaited(&self) -> bool {
        Arc::strong_count(OwnedMutexGuard::mutex(&self.guard)) > 1
    }

    pub async fn write(&mut self, bytes: Bytes) -> Result {
        let offset = self.offset;
        let end = offset + bytes.len() as u64;
        if end > self.spooled.size {
            let size = self.spooled.size;
            return Err(
                Code::BadRequest.because(format!("{size} bytes were announced, and {end} were sent."))
            );
        }
        let file = self.file.clone();
        blocking(move || file.write_all_at(&bytes, offset)).await?;
        self.offset = end;
        Ok(())
    }

    /// Checks the bytes, and removes them if they are wrong. The check also finds what a power cut has lost,
    /// so writes need no sync of their own.
    pub async fn finish(self) -> Result {
        blocking(move || {
            // Moving all of `self` here keeps the lock until the file has its new name.
            let writer = self;
            let part = writer.path.with_extension("part");
            let cancelled = || io::Error::other(Code::Cancelled.because("The upload was cancelled."));
            if Spooled::of(&found(fs::read(&part))?.ok_or_else(cancelled)?) != writer.spooled {
                fs::remove_file(part)?;
                let why = "What arrived does not have the SHA-256 that was given. Send it again.";
                return Err(io::Error::other(Code::WrongDigest.because(why)));
            }
            flush::data(&writer.file)?;
            fs::rename(part, &writer.path)
        })
        .await
    }
}

/// Creates the folder, and fails unless `size` more bytes may go into it.
fn check_room(folder: &Path, size: u64, reserve: u64) -> io::Result<()> {
    create_private(folder)?;
    let sizes: Vec<_> =
        fs::read_dir(folder)?.flatten().flat_map(|it| it.metadata()).map(|it| it.len()).collect();
    if sizes.len() >= MAX_FILES || sizes.iter().sum::<u64>() + size > MAX_BYTES {
        return Err(io::Error::other(full()));
    }
    check_disk(folder, reserve.saturating_add(size))
}

fn check_disk(folder: &Path, needed: u64) -> io::Result<()> {
    if crate::store::free_space(folder)? < needed { Err(ErrorKind::StorageFull.into()) } else { Ok(()) }
}

fn full() -> Failure {
    Code::Overloaded.because(
        "The host holds its limit of unsent attachments and unfinished requests: 2 GiB, or 4,096 files. \
         Send or remove some, or let them expire.",
    )
}

/// Removes a file, and its namesake with another extension.
fn remove_both(path: &Path, extension: &str) -> io::Result<()> {
    found(fs::remove_file(path))?;
    found(fs::remove_file(path.with_extension(extension))).map(drop)
}

fn found<T>(outcome: io::Result<T>) -> io::Result<Option<T>> {
    match outcome {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
        outcome => outcome.map(Some),
    }
}

fn not_spooled() -> Failure {
    Code::NotSpooled.because("The host does not have those bytes. Send them with spool.write first.")
}

fn explain(error: io::Error) -> Failure {
    match error.downcast::<Failure>() {
        Ok(failure) => failure,
        Err(error) if matches!(error.kind(), ErrorKind::StorageFull | ErrorKind::QuotaExceeded) => {
            store::Error::DiskFull.into()
        }
        Err(error) => Code::Internal.because(format!("The host cannot use its spool: {error}.")),
    }
}

async fn blocking<T: Send + 'static>(work: impl FnOnce() -> io::Result<T> + Send + 'static) -> Result<T> {
    tokio::task::spawn_blocking(work).await.map_err(io::Error::other).flatten().map_err(explain)
}

#[test]
fn the_spool_takes_2_gib_and_4096_files() {
    let folder = tempfile::tempdir().unwrap();
    let check = |size| check_room(folder.path(), size, 0).map_err(|error| explain(error).code);
    File::create(folder.path().join("sparse")).unwrap().set_len((2 << 30) - 1).unwrap();
    assert_eq!([check(1), check(2)], [Ok(()), Err(Code::Overloaded)]);
    for name in 1..4095 {
        File::create(folder.path().join(name.to_string())).unwrap();
    }
    assert_eq!(check(0), Ok(()));
    File::create(folder.path().join("last")).unwrap();
    assert_eq!(check(0), Err(Code::Overloaded));
}

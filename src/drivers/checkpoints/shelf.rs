//! The host's files for one workspace's checkpoints, in `checkpoints/WORKSPACE/` in the data folder:
//!
//! | Path | Holds |
//! | --- | --- |
//! | `git/` | The store, unless the workspace is on another machine |
//! | `remote.json` | Where the store is in that case |
//! | `latest.json` | The manifest that matches the store's index. It is absent while the index is changing. |
//! | `kept/CONVERSATION/SNAPSHOT` | A manifest that a conversation needs. Its age is that of its last use. |
//! | `erase` | Present while the store may hold content that must be erased |

use std::{
    fs::{self, File},
    io::{self, ErrorKind, Write},
    path::{Path, PathBuf},
    str::FromStr,
    time::SystemTime,
};

use serde::{Deserialize, Serialize};
use uuid::Uuid;

use super::manifest::Manifest;
use crate::{
    drivers::workspace::Result,
    events::{ConversationId, Digest, conversation::SnapshotId},
    protocol::Code,
};

#[derive(Clone)]
pub struct Shelf(pub PathBuf);

#[derive(Serialize, Deserialize)]
pub struct RemoteStore {
    pub connection: String,
    pub path: String,
}

/// A manifest's file.
pub struct KeptSnapshot {
    pub conversation: ConversationId,
    pub id: SnapshotId,
    pub used: SystemTime,
}

impl Shelf {
    /// Runs blocking work on the shelf.
    pub async fn with<T: Send + 'static>(
        &self,
        work: impl FnOnce(&Self) -> io::Result<T> + Send + 'static,
    ) -> Result<T> {
        let shelf = self.clone();
        let done =
            tokio::task::spawn_blocking(move || work(&shelf)).await.map_err(io::Error::other).flatten();
        done.map_err(|error| match error.kind() {
            ErrorKind::StorageFull => Code::DiskFull.because("The host's disk has too little room."),
            _ => Code::Internal.because(format!("The host cannot use its folder of checkpoints: {error}.")),
        })
    }

    pub fn local_store(&self) -> PathBuf {
        self.0.join("git")
    }

    pub fn remote_store(&self) -> io::Result<Option<RemoteStore>> {
        read_json(&self.0.join("remote.json"))
    }

    /// Chooses a place for the store under the remote `home`, unless it has one. The name is random, because
    /// several hosts may use one machine.
    pub fn reserve_remote_store(&self, connection: String, home: &str) -> io::Result<RemoteStore> {
        if let Some(known) = self.remote_store()? {
            return Ok(known);
        }
        let path = format!("{home}/.local/share/daymark-checkpoints/{}", Uuid::new_v4());
        let store = RemoteStore { connection, path };
        write(&self.0.join("remote.json"), &serde_json::to_vec(&store)?)?.sync_data()?;
        Ok(store)
    }

    /// Fails unless the disk has this many bytes free.
    pub fn check_room(&self, needed: u64) -> io::Result<()> {
        let disk = rustix::fs::statvfs(&self.0)?;
        let has_room = disk.f_bavail.saturating_mul(disk.f_frsize) >= needed;
        if has_room { Ok(()) } else { Err(ErrorKind::StorageFull.into()) }
    }

    pub fn latest(&self) -> io::Result<Option<Manifest>> {
        read_json(&self.0.join("latest.json"))
    }

    pub fn set_latest(&self, manifest: Option<&Manifest>) -> io::Result<()> {
        let path = self.0.join("latest.json");
        match manifest {
            Some(manifest) => write(&path, &serde_json::to_vec(manifest)?).map(drop),
            None => found(fs::remove_file(path)).map(drop),
        }
    }

    pub fn keep(&self, conversation: ConversationId, manifest: &Manifest) -> io::Result<SnapshotId> {
        let json = serde_json::to_vec(manifest)?;
        let id = Digest::of(&[&json]);
        let path = self.manifest_path(conversation, id);
        if found(fs::read(&path))?.as_ref() == Some(&json) {
            File::options().write(true).open(path)?.set_modified(SystemTime::now())?;
        } else {
            write(&path, &json)?;
        }
        Ok(id)
    }

    /// Makes a kept manifest survive a power cut.
    pub fn sync(&self, conversation: ConversationId, id: SnapshotId) -> io::Result<()> {
        let path = self.manifest_path(conversation, id);
        path.ancestors().take(4).try_for_each(|path| File::open(path)?.sync_all())
    }

    pub fn has(&self, conversation: ConversationId, id: SnapshotId) -> bool {
        self.manifest_path(conversation, id).exists()
    }

    /// `None` if the manifest has expired or is damaged.
    pub fn manifest(&self, conversation: ConversationId, id: SnapshotId) -> io::Result<Option<Manifest>> {
        let json = found(fs::read(self.manifest_path(conversation, id)))?;
        Ok(json.filter(|json| Digest::of(&[json]) == id).and_then(|json| serde_json::from_slice(&json).ok()))
    }

    /// Every kept manifest, oldest first.
    pub fn kept(&self) -> io::Result<Vec<KeptSnapshot>> {
        let mut kept = Vec::new();
        for (conversation, folder) in entries(&self.0.join("kept"))? {
            for (id, path) in entries(&folder)? {
                let used = found(path.metadata().and_then(|file| file.modified()))?;
                kept.extend(used.map(|used| KeptSnapshot { conversation, id, used }));
            }
        }
        kept.sort_by_key(|snapshot| snapshot.used);
        Ok(kept)
    }

    /// Removes manifests. Their content stays in the store until it is collected.
    pub fn release(&self, snapshots: &[KeptSnapshot]) -> io::Result<()> {
        // A full disk must not prevent an erasure, which is about to free some of it.
        let _ = File::create(self.0.join("erase"));
        for &KeptSnapshot { conversation, id, .. } in snapshots {
            let path = self.manifest_path(conversation, id);
            found(fs::remove_file(&path))?;
            // This fails while the conversation has others.
            let _ = path.parent().map(fs::remove_dir);
        }
        Ok(())
    }

    pub fn needs_collecting(&self) -> bool {
        self.0.join("erase").exists()
    }

    pub fn mark_collected(&self) -> io::Result<()> {
        found(fs::remove_file(self.0.join("erase"))).map(drop)
    }

    pub fn remove(&self) -> io::Result<()> {
        found(fs::remove_dir_all(&self.0)).map(drop)
    }

    fn manifest_path(&self, conversation: ConversationId, id: SnapshotId) -> PathBuf {
        self.0.join(format!("kept/{conversation}/{id}"))
    }
}

/// The entries of a folder whose names are ids.
pub fn entries<T: FromStr>(folder: &Path) -> io::Result<Vec<(T, PathBuf)>> {
    let mut entries = Vec::new();
    for entry in found(fs::read_dir(folder))?.into_iter().flatten() {
        let entry = entry?;
        let id = entry.file_name().to_str().and_then(|name| name.parse().ok());
        entries.extend(id.map(|id| (id, entry.path())));
    }
    Ok(entries)
}

/// A file that a crash has cut short counts as absent.
fn read_json<T: serde::de::DeserializeOwned>(path: &Path) -> io::Result<Option<T>> {
    Ok(found(fs::read(path))?.and_then(|json| serde_json::from_slice(&json).ok()))
}

fn write(path: &Path, bytes: &[u8]) -> io::Result<File> {
    path.parent().map(fs::create_dir_all).transpose()?;
    let mut file = File::create(path)?;
    file.write_all(bytes).map(|()| file)
}

fn found<T>(outcome: io::Result<T>) -> io::Result<Option<T>> {
    match outcome {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
        other => other.map(Some),
    }
}

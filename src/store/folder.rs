//! The small files beside the log: keys, credentials, the rendezvous, and the hosts that this command
//! line has paired with. Each is owner-only JSON, replaced whole.

use std::{
    io::ErrorKind,
    path::{Path, PathBuf},
};

use anyhow::{Context, Result, ensure};
use serde::{Deserialize, Serialize, de::DeserializeOwned};
use url::Url;
use uuid::Uuid;

use super::log::disk;
use crate::{
    events::PublicKey,
    protocol::{hub::Token, noise::Keypair},
};

#[derive(Clone)]
pub struct DataDir(pub PathBuf);

/// How the local command line finds a running host.
#[derive(Serialize, Deserialize)]
pub struct Rendezvous {
    pub pid: u32,
    /// The machine's name, since a home folder may be shared between several.
    pub machine: String,
    pub url: Url,
    pub host: PublicKey,
    /// Distinguishes this run's file from a later run's.
    pub token: Uuid,
}

/// A host, and the key by which it knows this command line.
#[derive(Clone, Serialize, Deserialize)]
pub struct Pairing {
    pub url: Url,
    pub host: PublicKey,
    pub own: Keypair,
    /// The sign-in, if `url` is a hub's.
    pub hub: Option<Token>,
}

/// A host's credential, and the address at which it dials its hub.
#[derive(Clone, Serialize, Deserialize)]
pub struct Enrollment {
    pub url: Url,
    pub token: Token,
    /// The name that the host was enrolled under, to go by until the hub answers.
    pub name: Option<String>,
}

/// How the hub's shell finds a running hub, and proves that it can read this folder.
#[derive(Serialize, Deserialize)]
pub struct HubRendezvous {
    pub url: Url,
    pub token: Token,
}

/// A value that a data folder keeps in one file of a fixed name.
pub trait Kept: Serialize + DeserializeOwned {
    const FILE: &str;
}

impl Kept for Enrollment {
    const FILE: &str = "keys/hub.json";
}

impl Kept for HubRendezvous {
    const FILE: &str = "hub.json";
}

const RENDEZVOUS: &str = "host.json";
const HOST_KEY: &str = "keys/host.json";
const OWNER_KEY: &str = "keys/owner.json";

impl DataDir {
    /// The keys of the host and of its own command line, made on first use.
    pub fn keys(&self) -> Result<(Keypair, Keypair)> {
        let key = |name| match self.read(name)? {
            Some(key) => Ok(key),
            None => Keypair::generate().and_then(|key| self.write(name, &key).map(|()| key)),
        };
        Ok((key(HOST_KEY)?, key(OWNER_KEY)?))
    }

    pub fn host_key(&self) -> Result<Option<Keypair>> {
        self.read(HOST_KEY)
    }

    pub fn adopt_key(&self, host: &Keypair) -> Result<()> {
        self.write(HOST_KEY, host)
    }

    pub fn announce(&self, rendezvous: &Rendezvous) -> Result<()> {
        self.write(RENDEZVOUS, rendezvous)
    }

    pub fn withdraw(&self, own: &Rendezvous) -> Result<()> {
        if self.read::<Rendezvous>(RENDEZVOUS)?.is_some_and(|current| current.token == own.token) {
            std::fs::remove_file(self.0.join(RENDEZVOUS))?;
        }
        Ok(())
    }

    pub fn rendezvous(&self) -> Result<Option<Rendezvous>> {
        self.read(RENDEZVOUS)
    }

    /// Whether some process has the log open. The system releases the lock however a process ends,
    /// whereas another process may have been given its pid or its port.
    pub fn is_open(&self) -> bool {
        let lock = std::fs::File::open(self.0.join(disk::LOCK));
        lock.is_ok_and(|lock| lock.try_lock_shared().is_err())
    }

    /// Blocks until no other command is starting or stopping the host, and keeps them waiting until the
    /// returned file is dropped.
    pub fn take_turn(&self) -> Result<std::fs::File> {
        let file =
            disk::create_private(&self.0).and_then(|()| std::fs::File::create(self.0.join("start.lock")));
        let locked = file.and_then(|file| file.lock().map(|()| file));
        locked.with_context(|| format!("Cannot use the data folder {}", self.0.display()))
    }

    /// Where a host in the background writes its traces.
    pub fn trace_file(&self) -> PathBuf {
        self.0.join("traces/host.log")
    }

    /// The host that last announced itself here, which may have died since.
    pub fn local_host(&self) -> Result<Option<Pairing>> {
        let found = self.read(RENDEZVOUS)?.zip(self.read(OWNER_KEY)?);
        Ok(found.map(|(Rendezvous { url, host, .. }, own)| Pairing { url, host, own, hub: None }))
    }

    pub fn pairing(&self, name: &str) -> Result<Option<Pairing>> {
        self.read(pairing_file(name)?)
    }

    pub fn save_pairing(&self, name: &str, pairing: &Pairing) -> Result<()> {
        self.write(pairing_file(name)?, pairing)
    }

    /// The names of the hosts that this command line has paired with, in order.
    pub fn paired_names(&self) -> Result<Vec<String>> {
        let folder = self.0.join("hosts");
        let entries = match std::fs::read_dir(&folder) {
            Err(error) if error.kind() == ErrorKind::NotFound => return Ok(Vec::new()),
            entries => entries.with_context(|| format!("Cannot read {}", folder.display()))?,
        };
        let name =
            |entry: std::fs::DirEntry| Some(entry.file_name().to_str()?.strip_suffix(".json")?.to_owned());
        let mut names: Vec<_> = entries.flatten().filter_map(name).collect();
        names.sort();
        Ok(names)
    }

    /// The conversations that a paired host last listed. It is only a cache, so a damaged one counts as empty.
    pub fn cached_list<T: DeserializeOwned>(&self, host: PublicKey) -> Vec<T> {
        self.read(format!("lists/{host}.json")).ok().flatten().unwrap_or_default()
    }

    pub fn cache_list<T: Serialize>(&self, host: PublicKey, rows: &[T]) -> Result<()> {
        self.write(format!("lists/{host}.json"), &rows)
    }

    /// A hub's data folder, inside the one that a host on the same machine would use.
    pub fn hub(&self) -> Self {
        Self(self.0.join("hub"))
    }

    pub fn load<T: Kept>(&self) -> Result<Option<T>> {
        self.read(T::FILE)
    }

    pub fn keep<T: Kept>(&self, value: &T) -> Result<()> {
        self.write(T::FILE, value)
    }

    pub fn discard<T: Kept>(&self) -> Result<()> {
        std::fs::remove_file(self.0.join(T::FILE)).with_context(|| format!("Cannot remove {}", T::FILE))
    }

    fn read<T: DeserializeOwned>(&self, name: impl AsRef<Path>) -> Result<Option<T>> {
        let path = self.0.join(name);
        let value = match std::fs::read(&path) {
            Err(error) if error.kind() == ErrorKind::NotFound => return Ok(None),
            bytes => bytes.and_then(|bytes| Ok(serde_json::from_slice(&bytes)?)),
        };
        value.map(Some).with_context(|| format!("Cannot read {}", path.display()))
    }

    fn write(&self, name: impl AsRef<Path>, value: &impl Serialize) -> Result<()> {
        let path = self.0.join(name);
        let bytes = serde_json::to_vec(value)?;
        let written = path
            .parent()
            .map_or(Ok(()), disk::create_private)
            .and_then(|()| disk::write_durably(&path, &bytes));
        written.and_then(|()| disk::sync(&self.0)).with_context(|| format!("Cannot write {}", path.display()))
    }
}

fn pairing_file(name: &str) -> Result<String> {
    let plain = (1..=100).contains(&name.len()) && !name.contains(|c: char| c == '/' || c.is_control());
    ensure!(plain, "A host's name must be 1 to 100 bytes, with no slash");
    Ok(format!("hosts/{name}.json"))
}

#[test]
fn a_hosts_name_is_1_to_100_bytes() {
    assert_eq!(
        [0, 1, 100, 101].map(|bytes| pairing_file(&"x".repeat(bytes)).is_ok()),
        [false, true, true, false]
    );
}

//! The log as JSON Lines, for a bug report or a backup. `docs/log.md` describes the file.

use serde::{Deserialize, Serialize};
use uuid::Uuid;

use super::redact::Redactor;
use crate::{
    events::{Digest, Sha256, Time},
    protocol::{log::*, noise::Keypair},
    store::{
        Error, Result, Store, audit::replay::describe, log::scan::Scan, projections::deleted::Concealer,
    },
};

/// Raise this when a file could no longer be read as before.
pub const VERSION: u64 = 1;
const PIECE: usize = 256 << 10;

#[derive(Serialize, Deserialize)]
pub struct Header {
    pub daymark_log: u64,
    /// The version of the program that wrote the file.
    pub version: String,
    pub epoch: Uuid,
    pub time: Time,
    pub redacted: bool,
    pub host_key: Option<Keypair>,
}

#[derive(Serialize, Deserialize)]
pub(in crate::store) struct Line {
    #[serde(flatten)]
    pub event: LoggedEvent,
    /// The digest of the content of the change that `command` names.
    pub digest: Option<Digest>,
    /// How many of the stream's revisions just before this one were lost to damage.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub lost: Option<u64>,
}

#[derive(Serialize, Deserialize)]
pub(in crate::store) struct End {
    pub events: u64,
    /// The last position that the log had given out.
    pub position: u64,
    /// The digest of the lines before this one, without their line ends.
    pub sha256: Digest,
    /// What could not be read, and so is missing.
    pub faults: Vec<Fault>,
}

pub struct Export {
    store: Store,
    scan: Scan,
    redactor: Option<Redactor>,
    /// The digest of the lines so far. It is `None` once the last line is written.
    sum: Option<Sha256>,
    unsent: Vec<u8>,
    events: u64,
}

impl Export {
    pub async fn new(store: &Store, redacted: bool, host_key: Option<Keypair>) -> Result<Self> {
        let scan = Scan::whole(store).await?;
        let redactor = redacted.then(Redactor::new);
        let mut export = Self {
            store: store.clone(),
            scan,
            redactor,
            sum: Some(Sha256::default()),
            unsent: Vec::new(),
            events: 0,
        };
        let version = env!("CARGO_PKG_VERSION").into();
        let time = chrono::Utc::now();
        export.write(&Header {
            daymark_log: VERSION,
            version,
            epoch: store.current_epoch(),
            time,
            redacted,
            host_key,
        })?;
        Ok(export)
    }

    /// The next piece of the file.
    pub async fn next(&mut self) -> Result<Option<Vec<u8>>> {
        let mut concealer = Concealer::default();
        while self.unsent.len() < PIECE && self.sum.is_some() {
            let Some(recorded) = self.scan.next().await? else {
                let sha256 = self.sum.take().unwrap_or_default().finish();
                let faults = self.scan.faults.first.clone();
                let end = End { events: self.events, position: self.scan.end, sha256, faults };
                self.write(&serde_json::json!({"end": end}))?;
                break;
            };
            let recorded = concealer.conceal(&self.store, recorded).await?;
            let recorded = match &self.redactor {
                Some(redactor) => redactor.redact(recorded)?,
                None => recorded,
            };
            self.write(&Line {
                event: describe(&recorded)?,
                digest: recorded.cause.command.map(|(_, digest)| digest),
                lost: Some(self.scan.lost).filter(|&lost| lost > 0),
            })?;
            self.events += 1;
        }
        Ok(Some(std::mem::take(&mut self.unsent)).filter(|piece| !piece.is_empty()))
    }

    pub fn progress(&self) -> Progress {
        Progress { done: self.scan.after, total: self.scan.end }
    }

    pub fn report(self) -> LogReport {
        let streams = self.scan.streams();
        self.scan.faults.report(self.events, streams)
    }

    fn write(&mut self, line: &impl Serialize) -> Result<()> {
        let start = self.unsent.len();
        serde_json::to_writer(&mut self.unsent, line).map_err(|error| Error::Io(error.to_string()))?;
        self.sum.iter_mut().for_each(|sum| sum.update(&self.unsent[start..]));
        self.unsent.push(b'\n');
        Ok(())
    }
}

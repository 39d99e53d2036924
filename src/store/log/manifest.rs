//! The two small records beside the events: the manifest, and how far the log was acknowledged.

use std::{collections::BTreeMap, fs::File, os::unix::fs::FileExt, path::Path};

use serde::{Deserialize, Serialize};
use uuid::Uuid;

use super::disk;
use crate::{
    events::{Revision, StreamId},
    store::{Result, codec},
};

pub const COPIES: [&str; 2] = ["manifest", "manifest.copy"];
pub const ACKNOWLEDGED: &str = "acknowledged";

/// The facts about a log that are no events. It is stored twice, and each copy is replaced atomically.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Manifest {
    pub epoch: Uuid,
    /// Compaction has erased everything that was deleted up to this position.
    pub erased_through: u64,
    /// The first and last position of each range in which events were ever lost.
    pub lost: Vec<(u64, u64)>,
    /// Losses whose consequences have yet to be committed.
    pub unhandled: Vec<Loss>,
}

/// Acknowledged events that no file has any more.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Loss {
    pub cause: String,
    /// The lost events are among these positions.
    pub first: u64,
    pub last: u64,
    /// Revisions that conversations and schedules are known to have reached there.
    pub heads: BTreeMap<StreamId, Revision>,
    /// Whether a conversation that `heads` does not name may have lost its last events.
    pub is_unattributed: bool,
    /// Whether a vital event may be among the lost ones.
    pub may_be_vital: bool,
}

/// The last position that was acknowledged, and the last that was mirrored. It is written after each sync and
/// is not synced itself, so it may fall behind but is never ahead. It shows when a file has lost its end.
#[derive(Clone, Copy, Default)]
pub struct Acknowledged {
    pub position: u64,
    pub mirrored: u64,
}

impl Manifest {
    pub fn new(epoch: Uuid) -> Self {
        Self { epoch, erased_through: 0, lost: Vec::new(), unhandled: Vec::new() }
    }

    /// Each copy, or `None` for one that is missing or damaged.
    pub fn read_copies(log: &Path) -> Result<[Option<Self>; 2]> {
        let [first, second] = COPIES.map(|name| disk::read_tolerantly(&log.join(name)));
        Ok([codec::decode_checked(&first?), codec::decode_checked(&second?)])
    }

    pub fn save(&self, log: &Path) -> Result<()> {
        let bytes = codec::encode_checked(self)?;
        Ok(COPIES.iter().try_for_each(|name| disk::write_durably(&log.join(name), &bytes))?)
    }

    /// The epoch changes, which invalidates the index and the controllers' caches.
    pub fn add_loss(&mut self, loss: Loss) {
        // A repair that failed, or that a crash cut short, finds the same loss again.
        if self.unhandled.iter().any(|known| (known.first, known.last) == (loss.first, loss.last)) {
            return;
        }
        self.epoch = Uuid::new_v4();
        self.lost.push((loss.first, loss.last));
        self.unhandled.push(loss);
    }
}

impl Acknowledged {
    /// `None` if the file is missing or damaged.
    pub fn read(log: &Path) -> Result<Option<Self>> {
        let bytes = disk::read_tolerantly(&log.join(ACKNOWLEDGED))?;
        let numbers = bytes.get(..4 + 2 * 8).and_then(codec::decode_checked::<[[u8; 8]; 2]>);
        Ok(numbers.map(|numbers| {
            let [position, mirrored] = numbers.map(u64::from_be_bytes);
            Self { position, mirrored }
        }))
    }

    pub fn open(log: &Path) -> Result<File> {
        Ok(File::options().write(true).create(true).truncate(false).open(log.join(ACKNOWLEDGED))?)
    }

    /// A failure is ignored, since the record may fall behind.
    pub fn write(self, file: &File) {
        if let Ok(bytes) = codec::encode_checked(&[self.position, self.mirrored].map(u64::to_be_bytes)) {
            let _ = file.write_all_at(&bytes, 0);
        }
    }
}

//! The mirror: a file with a further copy of the few events whose loss would be dangerous. It is synced
//! before they are acknowledged, so an intact mirror proves that no revocation or deletion was lost.

use std::{ops::RangeInclusive, path::Path};

use super::{
    block::Block,
    disk,
    frame::{self, Found, Header},
};
use crate::{
    events::Kind,
    store::{Recorded, Result},
};

pub const FILE: &str = "mirror";
/// The mirror holds no attachment, and text cannot contain the start of a frame, so it needs no salt.
const SALT: u32 = 0;

pub struct Mirror {
    pub bytes: Vec<u8>,
    found: Found,
}

/// Whether the mirror has every event of a kind's streams.
pub fn is_vital_kind(kind: Kind) -> bool {
    matches!(kind, Kind::Access | Kind::Catalogue | Kind::Account)
}

/// Nothing is erased from the mirror, so none of a conversation's vital events may hold its text.
pub fn is_vital(event: &Recorded) -> bool {
    match event.stream.kind {
        Kind::Conversation => {
            matches!(
                event.name(),
                "ConversationCreated" | "ParentNamed" | "ConversationDeleted" | "RecordDeleted"
            )
        }
        kind => is_vital_kind(kind),
    }
}

pub fn encode<'a>(frames: impl IntoIterator<Item = (Header, &'a [u8])>) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    for (header, body) in frames {
        frame::write(&mut bytes, header, body, SALT)?;
    }
    Ok(bytes)
}

impl Mirror {
    pub fn read(log: &Path) -> Result<Self> {
        let bytes = disk::read_tolerantly(&log.join(FILE))?;
        Ok(Self { found: frame::scan(&bytes, SALT)?, bytes })
    }

    /// The position of its last event.
    pub fn last(&self) -> u64 {
        self.found.frames.last().map_or(0, |frame| frame.header.last_position)
    }

    /// Whether it has every event up to `acknowledged`, the last position that is known to have been
    /// mirrored.
    pub fn is_complete(&self, acknowledged: u64) -> bool {
        !self.found.has_holes && self.last() >= acknowledged
    }

    /// Its bytes without a torn tail.
    pub fn intact_bytes(&self) -> &[u8] {
        &self.bytes[..self.found.end]
    }

    pub fn events(&self, positions: &RangeInclusive<u64>) -> Vec<Recorded> {
        let mut events = Vec::new();
        for frame in &self.found.frames {
            if frame.header.last_position >= *positions.start()
                && frame.header.first_position <= *positions.end()
                && let Ok(block) = Block::decode(frame.header, frame.body(&self.bytes))
            {
                events.extend(block.between(positions.start() - 1, *positions.end()));
            }
        }
        events
    }
}

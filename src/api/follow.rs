//! Answers a request that has `follow`: each reply goes as a delta from the one before it.
//!
//! A cursor is the digest of a reply, so a controller that is up to date is recognised even by a new host
//! process. To send a delta after a reconnect, the host needs the old reply's text, so it keeps recent ones.

use std::{collections::VecDeque, sync::Arc, time::Duration};

use parking_lot::Mutex;
use serde::Serialize;

use super::{Result, bad, failures::internal};
use crate::{
    events::{DeviceId, Digest},
    protocol::{
        Reply,
        channel::Outbound,
        delta::{Delta, Follow, difference},
        methods::Sort,
    },
};

const MAX_KEPT: usize = 1024;
const MAX_KEPT_BYTES: usize = 8 << 20;
/// Comparing longer replies would delay the keystrokes that share this thread.
const MAX_INLINE: usize = 16 << 10;

/// The latest replies that were sent as deltas, oldest first.
#[derive(Clone, Default)]
pub struct RecentReplies(Arc<Mutex<VecDeque<(DeviceId, Version)>>>);

#[derive(Clone)]
struct Version {
    cursor: String,
    text: Arc<str>,
}

impl RecentReplies {
    /// A device finds only its own replies, so it cannot test a guess at what another was sent.
    fn find(&self, device: DeviceId, cursor: &str) -> Option<Arc<str>> {
        let kept = self.0.lock();
        kept.iter().rfind(|(to, it)| *to == device && it.cursor == cursor).map(|(_, it)| it.text.clone())
    }

    fn keep(&self, device: DeviceId, version: Version) {
        if version.text.len() > MAX_KEPT_BYTES {
            return;
        }
        let mut kept = self.0.lock();
        kept.retain(|(to, it)| *to != device || it.cursor != version.cursor);
        kept.push_back((device, version));
        let mut bytes: usize = kept.iter().map(|(_, it)| it.text.len()).sum();
        while bytes > MAX_KEPT_BYTES || kept.len() > MAX_KEPT {
            bytes -= kept.pop_front().map_or(0, |(_, it)| it.text.len());
        }
    }
}

/// Tracks which reply the controller of one call has.
pub struct Follower {
    recent: RecentReplies,
    device: DeviceId,
    /// Its text is empty if the host no longer has it.
    held: Option<Version>,
    /// The pause before a query runs again.
    pub every: Option<Duration>,
    answered: bool,
}

impl Follower {
    pub fn new(
        Follow { after, every }: Follow,
        sort: Sort,
        device: DeviceId,
        recent: &RecentReplies,
    ) -> Result<Self> {
        match (sort, every) {
            (Sort::Query, None | Some(1..)) | (Sort::Feed, None) => {}
            (Sort::Query | Sort::Feed, _) => {
                return Err(bad("`every` is for queries, and is at least 1 second."));
            }
            (Sort::Change | Sort::Duplex, _) => return Err(bad("Only a query or a feed can have `follow`.")),
        }
        let held =
            after.map(|cursor| Version { text: recent.find(device, &cursor).unwrap_or_default(), cursor });
        let every = every.map(|seconds| Duration::from_secs(seconds.into()));
        Ok(Self { recent: recent.clone(), device, held, every, answered: false })
    }

    pub async fn send<T: Serialize>(&mut self, channel: &mut Outbound, reply: Reply<T>) -> Result {
        let text = serde_json::to_string(&reply).map_err(internal)?;
        self.send_text(channel, text.into()).await
    }

    async fn send_text(&mut self, channel: &mut Outbound, text: Arc<str>) -> Result {
        let held = self.held.clone();
        let inline = text.len() + held.as_ref().map_or(0, |it| it.text.len()) <= MAX_INLINE;
        let compare = move || {
            let cursor = hex::encode(&Digest::of(&[text.as_bytes()]).0[..12]);
            let delta = held.as_ref().is_none_or(|held| held.cursor != cursor).then(|| Delta {
                cursor: cursor.clone(),
                parts: difference(held.as_ref().map_or("", |held| &held.text), &text),
            });
            (Version { cursor, text }, delta)
        };
        let (version, delta) =
            if inline { compare() } else { tokio::task::spawn_blocking(compare).await.map_err(internal)? };
        self.recent.keep(self.device, version.clone());
        self.held = Some(version);
        let repeated = std::mem::replace(&mut self.answered, true) && self.every.is_some();
        if delta.is_none() && repeated { Ok(()) } else { channel.send(&Reply::<()>::Delta(delta)).await }
    }
}

#[test]
fn recent_replies_are_bounded_and_belong_to_one_device() {
    let device = crate::events::PublicKey([1; 32]);
    for (count, size) in [(MAX_KEPT, 1), (8, 1 << 20)] {
        let recent = RecentReplies::default();
        let keep = |number: usize| {
            recent.keep(device, Version { cursor: number.to_string(), text: "x".repeat(size).into() });
        };
        (0..count).for_each(keep);
        assert!(
            recent.find(device, "0").is_some()
                && recent.find(crate::events::PublicKey([2; 32]), "0").is_none()
        );
        keep(count);
        assert!(recent.find(device, "0").is_none() && recent.find(device, "1").is_some());
    }
}

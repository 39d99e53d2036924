//! Answers a request that has `follow`: each reply goes as a delta from the one before it.
//!
//! A cursor is the digest of a reply, so a controller that is up to date is recognised even by a new host
//! process. To send a delta after a reconnect, the host needs the old reply's text, so it keeps recent ones.
//! A reply with much new text goes as several deltas, each to a longer prefix of it, so that it can resume.

use std::{collections::VecDeque, sync::Arc, time::Duration};

use parking_lot::Mutex;
use serde::Serialize;
use tokio::sync::OwnedSemaphorePermit;
use uuid::Uuid;

use super::{Caller, Result, bad, failures::internal};
use crate::{
    events::{DeviceId, Digest},
    protocol::{
        Code, Reply,
        delta::{Delta, Follow, difference, truncate},
        link::channel::Outbound,
        methods::Sort,
    },
};

const MAX_KEPT: usize = 1024;
const MAX_KEPT_BYTES: usize = 8 << 20;
/// One call keeps this fraction of both limits, or its last two replies, so that it cannot crowd out the rest.
const SHARES: usize = 8;
/// Comparing longer replies would delay the keystrokes that share this thread.
const MAX_INLINE: usize = 16 << 10;
/// The most new text in one delta.
const MAX_NEW_TEXT: usize = 128 << 10;
/// The queries that the host repeats. They have no effects, and their results are of a modest size.
const REPEATABLE: [&str; 8] =
    ["file.list", "file.stat", "git.diff", "git.files", "git.status", "pr.status", "turn.list", "port.list"];
/// The most queries that the host repeats for one tunnel.
pub const MAX_REPEATS: usize = 16;

/// The latest replies that were sent as deltas, oldest first.
#[derive(Clone, Default)]
pub struct RecentReplies(Arc<Mutex<VecDeque<Kept>>>);

struct Kept {
    device: DeviceId,
    call: Uuid,
    digest: String,
    text: Arc<str>,
}

/// What a controller has: the first `length` bytes of a reply.
#[derive(Clone, Default)]
struct Held {
    cursor: String,
    /// Empty if the host no longer has it.
    text: Arc<str>,
    length: usize,
}

impl RecentReplies {
    /// A device finds only its own replies, so it cannot test a guess at what another was sent.
    fn find(&self, device: DeviceId, digest: &str) -> Option<Arc<str>> {
        self.0.lock().iter().rfind(|it| it.device == device && it.digest == digest).map(|it| it.text.clone())
    }

    fn keep(&self, new: Kept) {
        if new.text.len() > MAX_KEPT_BYTES {
            return;
        }
        let call = new.call;
        let mut kept = self.0.lock();
        kept.retain(|it| it.device != new.device || it.digest != new.digest);
        kept.push_back(new);
        evict(&mut kept, |it| it.call == call, SHARES, 2);
        evict(&mut kept, |_| true, 1, 0);
    }
}

/// Drops the oldest of the `chosen` replies until they fit in a share of the limits, or `least` remain.
fn evict(kept: &mut VecDeque<Kept>, chosen: impl Fn(&Kept) -> bool, shares: usize, least: usize) {
    let mut count = kept.iter().filter(|it| chosen(it)).count();
    let mut bytes: usize = kept.iter().filter(|it| chosen(it)).map(|it| it.text.len()).sum();
    kept.retain(|it| {
        let is_over = count > MAX_KEPT / shares || bytes > MAX_KEPT_BYTES / shares;
        let is_dropped = chosen(it) && is_over && count > least;
        if is_dropped {
            count -= 1;
            bytes -= it.text.len();
        }
        !is_dropped
    });
}

/// Tracks which reply the controller of one call has.
pub struct Follower {
    recent: RecentReplies,
    device: DeviceId,
    call: Uuid,
    held: Held,
    /// The pause before a query runs again.
    pub every: Option<Duration>,
    _repeat: Option<OwnedSemaphorePermit>,
    answered: bool,
}

impl Follower {
    pub fn new(
        follow: Follow,
        method: &str,
        sort: Sort,
        caller: &Caller,
        recent: &RecentReplies,
    ) -> Result<Self> {
        let Follow { after, every } = follow;
        if matches!(sort, Sort::Change | Sort::Duplex) {
            return Err(bad("Only a query or a feed can have `follow`."));
        } else if every.is_some_and(|seconds| seconds == 0 || !REPEATABLE.contains(&method)) {
            return Err(bad(format!(
                "`every` is at least 1 second, and only for {}.",
                REPEATABLE.join(", ")
            )));
        }
        let too_many =
            |_| Code::Overloaded.because(format!("A tunnel may have {MAX_REPEATS} repeated queries."));
        let repeat =
            every.map(|_| caller.repeats.clone().try_acquire_owned().map_err(too_many)).transpose()?;

        let cursor = after.unwrap_or_default();
        let (digest, length) = cursor.split_once('.').unwrap_or((cursor.as_str(), ""));
        let text = recent.find(caller.device, digest).unwrap_or_default();
        let length = text.floor_char_boundary(length.parse().unwrap_or(text.len()));
        Ok(Self {
            recent: recent.clone(),
            device: caller.device,
            call: Uuid::new_v4(),
            held: Held { cursor, text, length },
            every: every.map(|seconds| Duration::from_secs(seconds.into())),
            _repeat: repeat,
            answered: false,
        })
    }

    pub async fn send<T: Serialize>(&mut self, channel: &mut Outbound, reply: Reply<T>) -> Result {
        let text = serde_json::to_string(&reply).map_err(internal)?;
        self.send_text(channel, text.into()).await
    }

    async fn send_text(&mut self, channel: &mut Outbound, text: Arc<str>) -> Result {
        let is_repeat = std::mem::replace(&mut self.answered, true) && self.every.is_some();
        loop {
            let held = self.held.clone();
            let new = text.clone();
            let (digest, next, delta) = if new.len() + held.length <= MAX_INLINE {
                compare(&held, new)
            } else {
                tokio::task::spawn_blocking(move || compare(&held, new)).await.map_err(internal)?
            };
            self.recent.keep(Kept { device: self.device, call: self.call, digest, text: text.clone() });
            self.held = next;
            if delta.is_some() || !is_repeat {
                channel.send(&Reply::<()>::Delta(delta)).await?;
            }
            if self.held.length == text.len() {
                return Ok(());
            }
        }
    }
}

/// Returns the digest of `text`, what the controller has after the next delta, and that delta if it needs one.
fn compare(held: &Held, text: Arc<str>) -> (String, Held, Option<Delta>) {
    let digest = hex::encode(&Digest::of(&[text.as_bytes()]).0[..12]);
    if held.cursor == digest {
        return (digest.clone(), Held { cursor: digest, length: text.len(), text }, None);
    }
    let mut parts = difference(&held.text[..held.length], &text);
    let length = truncate(&mut parts, MAX_NEW_TEXT);
    let partial = length < text.len();
    let cursor = if partial { format!("{digest}.{length}") } else { digest.clone() };
    (digest, Held { cursor: cursor.clone(), text, length }, Some(Delta { cursor, parts, partial }))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{events::PublicKey, protocol::delta::apply};

    const DEVICE: DeviceId = PublicKey([1; 32]);

    fn keep(recent: &RecentReplies, call: usize, number: usize, size: usize) {
        let call = Uuid::from_u128(call as u128);
        recent.keep(Kept { device: DEVICE, call, digest: number.to_string(), text: "x".repeat(size).into() });
    }

    #[test]
    fn recent_replies_are_bounded_and_belong_to_one_device() {
        for (count, size) in [(MAX_KEPT, 1), (8, 1 << 20)] {
            let recent = RecentReplies::default();
            (0..count).for_each(|number| keep(&recent, number, number, size));
            assert!(recent.find(DEVICE, "0").is_some() && recent.find(PublicKey([2; 32]), "0").is_none());
            keep(&recent, count, count, size);
            assert!(recent.find(DEVICE, "0").is_none() && recent.find(DEVICE, "1").is_some());
        }
    }

    #[test]
    fn a_busy_call_evicts_only_its_own_replies() {
        let recent = RecentReplies::default();
        keep(&recent, 0, 0, 1);
        (1..=20).for_each(|number| keep(&recent, 1, number, 1 << 20));
        assert_eq!(
            ["0", "18", "19"].map(|digest| recent.find(DEVICE, digest).is_some()),
            [true, false, true]
        );
    }

    #[test]
    fn a_long_reply_goes_in_deltas_that_each_resume() {
        let text: Arc<str> = "é".repeat(150_000).into();
        let mut held = Held::default();
        let mut copy = String::new();
        for partial in [true, true, false] {
            let (_, next, delta) = compare(&held, text.clone());
            let delta = delta.unwrap();
            copy = apply(&copy, &delta.parts, usize::MAX).unwrap();
            assert_eq!((delta.partial, copy.len()), (partial, next.length));
            held = next;
        }
        assert!(*copy == *text && compare(&held, text).2.is_none());
    }
}

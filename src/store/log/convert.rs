//! Copies the events of a format 1 log into packs, notices what that log has lost, and verifies the copy.
//!
//! A damaged sled can skip rows without any error, so every position must be accounted for: by an event, or
//! by a tombstone or an expiry that says how many events it erased.

use std::{collections::HashMap, path::Path};

use super::{expiry::expired_by, format1::OldLog, manifest::Loss, mirror, pack::Loader};
use crate::{
    events::{Digest, Revision, Sha256, StreamId},
    store::{Error, Recorded, Result, View, codec, projections::heads, view::BATCH_EVENTS},
};

/// What was written, and what could not be.
pub struct Copied {
    last: u64,
    digest: Digest,
    pub loss: Option<Loss>,
}

/// Follows the old log by position.
#[derive(Default)]
struct Accounts {
    /// The revision and the position of each stream's last event so far.
    heads: HashMap<StreamId, (Revision, u64)>,
    /// How many positions are explained: copied, erased, or lost from a known stream.
    explained: u64,
    loss: Option<Loss>,
}

/// Writes the events into packs that end at position `last`.
pub fn copy(old: &OldLog, log: &Path, last: u64, progress: &mut dyn FnMut(u64)) -> Result<Copied> {
    let mut loader = Loader::new(log);
    let mut accounts = Accounts::default();
    let mut digest = Sha256::default();
    let head = old.position()?;
    let mut position = 0;
    while position < head {
        match old.place_after(position) {
            Ok(None) => break,
            Ok(Some((found, stream, revision))) => {
                position = found;
                match old.event(stream, revision) {
                    Ok(None) => {}
                    Ok(Some(event)) if event.position == position => {
                        accounts.add(&event);
                        add_to_digest(&mut digest, &event)?;
                        loader.push(event)?;
                    }
                    Err(error @ Error::Io(_)) => return Err(error),
                    _ => {
                        accounts.advance(stream, revision, position, false);
                        accounts.lose(position, position, Some((stream, revision)));
                    }
                }
            }
            Err(error @ Error::Io(_)) => return Err(error),
            // The position stays unexplained.
            Err(_) => position += 1,
        }
        progress(position);
    }
    if accounts.explained < head {
        accounts.lose(1, head, None);
    }
    if last > head {
        accounts.lose(head + 1, last, None);
    }
    loader.flush(last)?;
    Ok(Copied { last, digest: digest.finish(), loss: accounts.loss })
}

impl Accounts {
    fn add(&mut self, event: &Recorded) {
        self.advance(event.stream, event.revision, event.position, event.is_tombstone().unwrap_or(false));
        for (expired, through) in expired_by(event.stream, &event.payload).unwrap_or_default() {
            let seen = self.heads.remove(&expired).map_or(0, |(revision, _)| revision);
            self.explained += through.saturating_sub(seen);
        }
    }

    /// Moves a stream to a revision. Only a tombstone may skip some.
    fn advance(&mut self, stream: StreamId, revision: Revision, position: u64, is_tombstone: bool) {
        let (previous, previous_position) = self.heads.insert(stream, (revision, position)).unwrap_or((0, 0));
        self.explained += revision.saturating_sub(previous);
        if revision > previous + 1 && !is_tombstone {
            self.lose(previous_position + 1, position - 1, Some((stream, revision - 1)));
        }
    }

    /// Records a loss between two positions. `place` has the stream and its last lost revision, if known.
    fn lose(&mut self, first: u64, last: u64, place: Option<(StreamId, Revision)>) {
        let cause = "the log of format 1 was damaged (its files are kept in log/damaged, with any text that \
                     was deleted from it)";
        let loss = self.loss.get_or_insert_with(|| Loss { cause: cause.into(), first, ..Loss::default() });
        loss.first = loss.first.min(first);
        loss.last = loss.last.max(last);
        loss.is_unattributed |= place.is_none();
        loss.may_be_vital |= place.is_none_or(|(stream, _)| mirror::is_vital_kind(stream.kind));
        loss.heads.extend(place.filter(|(stream, _)| heads::RUNS_WORK.contains(&stream.kind)));
    }
}

/// Checks that the packs hold exactly what was copied. Then it compares each old event with the new log's by
/// stream, where the copy went by position.
pub fn verify(old: &OldLog, new: &View, copied: &Copied, progress: &mut dyn FnMut(u64)) -> Result<()> {
    let mut digest = Sha256::default();
    let mut after = 0;
    while after < copied.last {
        let (events, reached) =
            new.state().segments.read(new.files, after, copied.last, BATCH_EVENTS as u64)?;
        events.iter().try_for_each(|event| add_to_digest(&mut digest, event))?;
        after = reached;
    }
    if digest.finish() != copied.digest {
        return Err(Error::Migration("the new files do not read back as they were written".into()));
    }

    let is_known_damage = |error: &Error| copied.loss.is_some() && !matches!(error, Error::Io(_));
    let was_lost =
        |position: u64| copied.loss.as_ref().is_some_and(|it| (it.first..=it.last).contains(&position));
    let mut previous = None;
    for done in 1.. {
        previous = match old.key_after(previous) {
            Err(error) if is_known_damage(&error) => None,
            next => next?,
        };
        let Some((stream, revision)) = previous else { break };
        let expected = match old.event(stream, revision) {
            Err(error) if is_known_damage(&error) => None,
            event => event?,
        };
        let Some(expected) = expected else { continue };
        if !new.recorded(stream, revision).map_or(was_lost(expected.position), |found| found == expected) {
            let remedy = "Run `daymark log rebuild` with the earlier version, or restore a backup";
            return Err(Error::Migration(format!(
                "revision {revision} of {stream} did not carry over. {remedy}"
            )));
        }
        progress(done);
    }
    Ok(())
}

fn add_to_digest(digest: &mut Sha256, event: &Recorded) -> Result<()> {
    let Recorded { position, stream, revision, time, cause, payload } = event;
    digest.update(&codec::encode(&(position, stream, revision, time.timestamp_millis(), cause))?);
    digest.update(payload);
    Ok(())
}

//! Goes through a log's segments as it opens. A torn, damaged or missing segment is replaced by a pack of the
//! events that can still be read, and what cannot is recorded in the manifest as a loss.

use std::{
    collections::{BTreeMap, HashSet},
    ops::RangeInclusive,
    path::Path,
};

use super::{
    block::Block,
    damage, disk,
    frame::{self, Header, Located},
    journal::{self, Condition, Contents, Journal},
    manifest::{Loss, Manifest},
    mirror::Mirror,
    name::{Name, PACKS},
    pack, parity,
    segments::Segments,
};
use crate::{
    events::{Revision, StreamId},
    store::{
        Error, Recorded, Result,
        projections::{heads, index::Index},
    },
};

pub struct Salvage<'a> {
    pub log: &'a Path,
    pub manifest: &'a mut Manifest,
    pub mirror: &'a Mirror,
    /// Whether the mirror is known to have every vital event that was acknowledged.
    pub mirror_is_complete: bool,
    /// The index from before the damage, which tells how far each conversation had come.
    pub index: Option<&'a Index>,
    /// The last position that is known to have been acknowledged.
    pub acknowledged: u64,
    /// Whether to check the packs too. Otherwise damage in a pack is found when it is read.
    pub thorough: bool,
}

/// Events by position.
type Events = BTreeMap<u64, Recorded>;

impl Salvage<'_> {
    /// Returns the segments, the journal file that takes the next commit, and the last position.
    pub fn run(mut self) -> Result<(Segments, Journal, u64)> {
        let names = self.current_names()?;
        let mut segments = Segments::default();
        let mut position = 0;
        for (index, &name) in names.iter().enumerate() {
            if name.first > position + 1 {
                segments.insert(self.replace_missing(position + 1..=name.first - 1)?);
            }
            if let Some(last) = name.last {
                segments.insert(if self.thorough { self.check_pack(name, last)? } else { name });
                position = last;
                continue;
            }
            let closed_at = names.get(index + 1).map(|next| next.first - 1);
            let bytes = disk::read_tolerantly(&name.path(self.log))?;
            let contents = journal::examine(&bytes, name, closed_at.unwrap_or(self.acknowledged))?;
            position = closed_at.unwrap_or(contents.last);
            if let Condition::Clean { length } = contents.condition {
                segments.insert(name);
                segments.extend(name, contents.frames.iter().copied());
                if closed_at.is_none() {
                    return Ok((
                        segments,
                        Journal::open(self.log, name, &contents.frames, length)?,
                        position,
                    ));
                }
            } else if position < name.first {
                disk::remove(&name.path(self.log))?;
            } else {
                let events: u64 = contents.frames.iter().map(|frame| frame.header.count).sum();
                match self.replace_journal(name, position, &bytes, &contents) {
                    Ok(pack) => segments.insert(pack),
                    // On a full disk, a file that has every event is closed as it is, and sealed later.
                    Err(Error::Io(_)) if name.first + events == position + 1 => {
                        disk::sync(&name.path(self.log))?;
                        segments.insert(name);
                        segments.extend(name, contents.frames.iter().copied());
                    }
                    Err(error) => return Err(error),
                }
            }
        }
        if self.acknowledged > position {
            segments.insert(self.replace_missing(position + 1..=self.acknowledged)?);
            position = self.acknowledged;
        }
        let journal = Journal::open(self.log, Name::new_journal(position + 1), &[], 0)?;
        segments.insert(journal.name);
        Ok((segments, journal, position))
    }

    /// Lists the segments, and removes those that a pack had superseded just before a crash.
    fn current_names(&self) -> Result<Vec<Name>> {
        let names = Name::list(self.log)?;
        let mut current: Vec<Name> = Vec::new();
        for (index, &name) in names.iter().enumerate() {
            let Some(cover) = current.last().filter(|it| name.first <= it.last.unwrap_or(it.first)) else {
                if self.is_worse_than_its_sources(name, &names[index + 1..])? {
                    damage::report_repair(self.log, name)?;
                    damage::set_aside(self.log, &name.path(self.log), name.last.unwrap_or(u64::MAX))?;
                    disk::remove(&name.path(self.log))?;
                } else {
                    current.push(name);
                }
                continue;
            };
            // The file may instead be one that was missing and has been put back, or the better of the two.
            let last = name.last.unwrap_or(u64::MAX);
            let is_redundant = name.last <= cover.last
                && !self.has_lost(cover.first, cover.last.unwrap_or(u64::MAX))
                && parity::is_intact(&disk::read_tolerantly(&cover.path(self.log))?);
            if !is_redundant {
                damage::set_aside(self.log, &name.path(self.log), last)?;
                let message = format!("log/{name} had been replaced already, and was moved to log/damaged");
                damage::report(self.log, &damage::Incident { lost_from: None, message })?;
            }
            // The crash may have come before the pack's name was durable.
            disk::sync(&self.log.join(PACKS))?;
            disk::remove(&name.path(self.log))?;
        }
        Ok(current)
    }

    fn has_lost(&self, first: u64, last: u64) -> bool {
        self.manifest.lost.iter().any(|lost| lost.0 <= last && first <= lost.1)
    }

    /// Whether a pack is damaged, while a crash has left all the segments that it was made from.
    fn is_worse_than_its_sources(&self, pack: Name, later: &[Name]) -> Result<bool> {
        let Some(last) = pack.last else { return Ok(false) };
        let mut next = pack.first;
        for source in later.iter().take_while(|source| source.first <= last) {
            if source.first == next {
                next = source.last.unwrap_or(last) + 1;
            }
        }
        Ok(next == last + 1
            && !self.has_lost(pack.first, last)
            && !parity::is_intact(&disk::read_tolerantly(&pack.path(self.log))?))
    }

    /// Returns the name of the pack, or of its replacement.
    fn check_pack(&mut self, name: Name, last: u64) -> Result<Name> {
        let mut bytes = disk::read_tolerantly(&name.path(self.log))?;
        if parity::is_intact(&bytes) {
            return Ok(name);
        }
        parity::repair(&mut bytes);
        let positions = name.first..=last;
        let mut events = decode(&bytes, &frame::scan(&bytes, name.salt)?.frames, &positions);
        let listed: Option<Vec<_>> =
            pack::directory(&bytes).map(|all| all.iter().map(|it| it.header).collect());
        let is_whole = |events: &Events| match &listed {
            Some(headers) => {
                let found: HashSet<_> = events.values().map(|it| (it.stream, it.revision)).collect();
                let has = |it: &Header| {
                    (it.first_revision..=it.last_revision()).all(|n| found.contains(&(it.stream, n)))
                };
                headers.iter().all(has)
            }
            None => missing(events, &positions).is_none(),
        };
        if !is_whole(&events) {
            self.add_mirrored(&mut events, &positions);
        }
        if is_whole(&events) {
            damage::report_repair(self.log, name)?;
        } else {
            let heads = listed.map(|all| all.iter().map(|it| (it.stream, it.last_revision())).collect());
            self.record_loss(format!("log/{name} was damaged"), &positions, heads)?;
        }
        damage::set_aside(self.log, &name.path(self.log), last)?;
        self.replace(Some(name), positions, events)
    }

    fn replace_journal(&mut self, name: Name, last: u64, bytes: &[u8], contents: &Contents) -> Result<Name> {
        let positions = name.first..=last;
        let mut events = decode(bytes, &contents.frames, &positions);
        self.add_mirrored(&mut events, &positions);
        let missing = missing(&events, &positions);
        if let Some(missing) = &missing {
            self.record_loss(format!("log/{name} was damaged"), missing, None)?;
        } else if contents.condition == Condition::Damaged {
            damage::report_repair(self.log, name)?;
        }
        if missing.is_some() || contents.condition == Condition::Damaged {
            damage::set_aside(self.log, &name.path(self.log), last)?;
        }
        self.replace(Some(name), positions, events)
    }

    fn replace_missing(&mut self, positions: RangeInclusive<u64>) -> Result<Name> {
        let mut events = Events::new();
        self.add_mirrored(&mut events, &positions);
        if let Some(missing) = missing(&events, &positions) {
            self.record_loss("a file of the log was missing".into(), &missing, None)?;
        }
        self.replace(None, positions, events)
    }

    fn add_mirrored(&self, events: &mut Events, positions: &RangeInclusive<u64>) {
        for event in self.mirror.events(positions) {
            events.entry(event.position).or_insert(event);
        }
    }

    /// `listed` has the streams and last revisions of all the frames in the range, if those are known.
    fn record_loss(
        &mut self,
        cause: String,
        positions: &RangeInclusive<u64>,
        listed: Option<Vec<(StreamId, Revision)>>,
    ) -> Result<()> {
        let indexed = self.index.and_then(|index| heads::ending_in(index, positions).ok());
        let index_is_current = self.index.is_some_and(|index| index.position() >= *positions.end());
        let mut loss = Loss {
            cause,
            first: *positions.start(),
            last: *positions.end(),
            heads: BTreeMap::new(),
            is_unattributed: listed.is_none() && !(indexed.is_some() && index_is_current),
            may_be_vital: !self.mirror_is_complete,
        };
        for (stream, revision) in listed.into_iter().chain(indexed).flatten() {
            if heads::RUNS_WORK.contains(&stream.kind) {
                let head = loss.heads.entry(stream).or_default();
                *head = revision.max(*head);
            }
        }
        self.manifest.add_loss(loss);
        self.manifest.save(self.log)
    }

    fn replace(&self, old: Option<Name>, positions: RangeInclusive<u64>, events: Events) -> Result<Name> {
        let name = Name::new_pack(*positions.start(), *positions.end(), old.map_or(0, |old| old.generation));
        pack::write_events(self.log, name, events.into_values().collect())?;
        old.iter().try_for_each(|old| disk::remove(&old.path(self.log)))?;
        Ok(name)
    }
}

/// The events that the intact frames of a file have in a range of positions.
fn decode(file: &[u8], frames: &[Located], positions: &RangeInclusive<u64>) -> Events {
    let mut events = Events::new();
    for block in frames.iter().filter_map(|frame| Block::decode(frame.header, frame.body(file)).ok()) {
        events.extend(block.between(positions.start() - 1, *positions.end()).map(|it| (it.position, it)));
    }
    events
}

/// The range from the first to the last of the positions that have no event.
fn missing(events: &Events, positions: &RangeInclusive<u64>) -> Option<RangeInclusive<u64>> {
    let is_missing = |position: &u64| !events.contains_key(position);
    Some(positions.clone().find(is_missing)?..=positions.clone().rfind(is_missing)?)
}

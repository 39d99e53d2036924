//! Opens a log, whatever state a crash or damage left it in: salvages the segments, brings the index and the
//! mirror up to date, and commits the consequences of any loss. Each step can be repeated after a crash.

use std::path::Path;

use parking_lot::Mutex;
use uuid::Uuid;

use super::{
    appender::Appender,
    block::Framer,
    damage, disk, loss,
    manifest::{self, Acknowledged, Manifest},
    mirror::{self, Mirror},
    name::{JOURNAL, PACKS},
    salvage::Salvage,
    segments::Files,
    tail::Tail,
};
use crate::{
    events::StreamId,
    protocol::log::Progress,
    store::{
        Error, Result, View, flush,
        projections::{
            chunks,
            index::Index,
            rebuild::{self, Indexer},
        },
        view::State,
    },
};

/// A pass may meet a damaged index and a damaged pack, and then starts over with more care.
const PASSES: usize = 3;

pub struct Plan {
    /// The index so far. Even if it is not used again, it tells what a damaged file held.
    pub index: Option<Index>,
    pub rebuild: bool,
    /// Whether to check every pack.
    pub thorough: bool,
}

pub struct Recovered {
    pub state: State,
    pub tail: Tail,
    /// The streams that were changed because of a loss.
    pub affected: Vec<StreamId>,
}

pub fn run(files: &Files, mut plan: Plan, progress: &mut dyn FnMut(Progress)) -> Result<Recovered> {
    for _ in 1..PASSES {
        match pass(files, &plan, progress) {
            Err(error) if error.is_repairable() => {
                tracing::warn!("{error} Repairing it.");
                plan.rebuild = true;
                plan.thorough |= matches!(error, Error::FileDamaged(_));
            }
            outcome => return outcome,
        }
    }
    pass(files, &plan, progress)
}

pub fn create_folders(log: &Path) -> Result<()> {
    for folder in [JOURNAL, PACKS, chunks::FOLDER].map(|name| log.join(name)) {
        if !folder.exists() {
            disk::create_private(&folder)?;
            disk::sync(log)?;
        }
    }
    Ok(())
}

fn pass(files: &Files, plan: &Plan, progress: &mut dyn FnMut(Progress)) -> Result<Recovered> {
    let log = &files.log;
    create_folders(log)?;
    disk::remove_temporary_files(log)?;
    disk::remove_temporary_files(&log.join(PACKS))?;
    let mut manifest = load_manifest(log)?;
    let recorded = Acknowledged::read(log)?;
    let acknowledged = recorded.unwrap_or_default();
    let mirror = Mirror::read(log)?;
    let mirror_is_complete = mirror.is_complete(acknowledged.mirrored);
    // A loss changes the epoch, but until it is handled the old index still tells what else was lost.
    let index =
        plan.index.as_ref().filter(|index| index.epoch() == manifest.epoch || !manifest.unhandled.is_empty());

    let salvage = Salvage {
        log,
        manifest: &mut manifest,
        mirror: &mirror,
        mirror_is_complete: mirror_is_complete && recorded.is_some(),
        index,
        acknowledged: acknowledged.position.max(mirror.last()).max(index.map_or(0, Index::position)),
        // The packs must be known to be whole before the mirror is written again from them.
        thorough: plan.thorough || !mirror_is_complete,
    };
    let (segments, journal, position) = salvage.run()?;

    let is_usable =
        |index: &&Index| !plan.rebuild && index.epoch() == manifest.epoch && index.has_own_layouts();
    let index = index.filter(is_usable).cloned().unwrap_or_else(|| Index::new(log, manifest.epoch));
    index.remove_others(log)?;
    let erased_through = manifest.erased_through;
    let state = State { segments, index, erased_through, last_erasure: 0, generation: 0, recoveries: 0 };
    let mut view = View::of(files, state);
    rebuild::stale_projections(&mut view, progress)?;
    let mut indexer = Indexer::default();
    while view.position()? < position {
        indexer.step(&mut view, position)?;
        progress(Progress { done: view.position()?, total: position });
    }

    let (mirror, mirrored) = complete_mirror(&view, mirror, acknowledged)?;
    let acknowledged = Acknowledged { position, mirrored };
    let acknowledged_file = Acknowledged::open(log)?;
    acknowledged.write(&acknowledged_file);
    if recorded.is_none() {
        flush::all(&acknowledged_file)?;
        disk::sync(log)?;
    }
    let mut tail = Tail { journal, mirror, acknowledged, acknowledged_file, is_rotating: false };

    let state = Mutex::new(view.into_state());
    let mut affected = Vec::new();
    if !manifest.unhandled.is_empty() {
        affected = loss::handle(files, &state, &mut tail, &std::mem::take(&mut manifest.unhandled))?;
        manifest.save(log)?;
    }
    Ok(Recovered { state: state.into_inner(), tail, affected })
}

/// Reads the manifest, and restores a copy that is damaged or behind. A log without one gets a new epoch.
fn load_manifest(log: &Path) -> Result<Manifest> {
    let copies = Manifest::read_copies(log)?;
    let manifest = copies.iter().flatten().next().cloned().unwrap_or_else(|| Manifest::new(Uuid::new_v4()));
    for (copy, name) in copies.iter().zip(manifest::COPIES) {
        if copy.is_none() && log.join(name).exists() {
            damage::set_aside(log, &log.join(name), 0)?;
            damage::report_repair(log, name)?;
        }
    }
    if copies.iter().any(|copy| copy.as_ref() != Some(&manifest)) {
        manifest.save(log)?;
    }
    Ok(manifest)
}

/// Adds the vital events that a crash kept out of the mirror, or writes a damaged mirror again from the log.
/// Returns the open mirror and the position of its last event.
fn complete_mirror(view: &View, mirror: Mirror, acknowledged: Acknowledged) -> Result<(Appender, u64)> {
    let log = &view.files.log;
    let path = log.join(mirror::FILE);
    let is_complete = mirror.is_complete(acknowledged.mirrored);
    let mut last = if is_complete { mirror.last() } else { 0 };
    let mut after = if is_complete { last.max(acknowledged.position) } else { 0 };
    let mut framer = Framer::for_journal();
    while after < view.position()? {
        let (events, reached) = view.events_after(after, u64::MAX)?;
        for event in events.iter().filter(|event| mirror::is_vital(event)) {
            framer.push(event)?;
            last = event.position;
        }
        after = reached;
    }
    let added = framer.finish()?;

    let mut bytes = if is_complete { mirror.intact_bytes().to_vec() } else { Vec::new() };
    bytes.extend(mirror::encode(added.iter().map(|frame| (frame.header, &frame.body[..])))?);
    if !is_complete {
        damage::set_aside(log, &path, 0)?;
        damage::report_repair(log, mirror::FILE)?;
    }
    if bytes != mirror.bytes {
        disk::write_durably(&path, &bytes)?;
    }
    Ok((Appender::open(&path, bytes.len() as u64)?, last))
}

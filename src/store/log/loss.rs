//! Works out which streams a loss has touched, and commits the events that make each of them safe to go on
//! with.

use std::collections::{BTreeMap, BTreeSet};

use chrono::{SubsecRound, Utc};
use parking_lot::Mutex;

use super::{
    damage::{self, Incident},
    manifest::Loss,
    mirror::is_vital_kind,
    segments::Files,
    tail::{Prepared, Tail},
};
use crate::{
    events::{
        ConversationId, Kind, Revision, Stamp, StreamId, access::Access, account::Account,
        conversation::Conversation, loss,
    },
    store::{
        Cause, Error, Fold, Projected, Result, View,
        projections::{
            heads::{Gap, StreamHead},
            keys::{self, Table},
        },
        view::State,
    },
};

/// How many streams an incident's report names.
const MAX_NAMED: usize = 20;

/// What a stream has lost.
#[derive(Clone, Copy, Default)]
struct Harm {
    /// The lost events come before this revision.
    lost_before: Revision,
    /// The highest revision that the stream is known to have had.
    reached: Revision,
}

/// Returns the streams that it committed to.
pub fn handle(
    files: &Files,
    state: &Mutex<State>,
    tail: &mut Tail,
    losses: &[Loss],
) -> Result<Vec<StreamId>> {
    let snapshot = state.lock().clone();
    let view = View::of(files, snapshot);
    let mut harmed = BTreeMap::new();
    for loss in losses {
        let streams = view.assess(loss, &mut harmed)?;
        damage::report(
            &files.log,
            &Incident { lost_from: Some(loss.first), message: describe(loss, &streams) },
        )?;
    }

    let mut changed = Vec::new();
    for (stream, harm) in harmed {
        let prepared = match stream.kind {
            Kind::Access => view.prepare::<Access>(stream, harm, loss::access),
            Kind::Account => view.prepare::<Account>(stream, harm, |account, _| loss::account(account)),
            Kind::Schedule => view.prepare(stream, harm, loss::schedule),
            Kind::Conversation => {
                let last_order = view.transcript(ConversationId(stream.id)).highest_order()?;
                let events =
                    |it: &Conversation, stamp| loss::conversation(it, stamp, harm.lost_before, last_order);
                view.prepare(stream, harm, events)
            }
            // The recovery of these at start already copes with an end that was never recorded.
            Kind::Tunnel | Kind::Terminal | Kind::Transfer | Kind::Hold | Kind::Relay => continue,
            // These hold no work that could run twice, and grant no access.
            Kind::Catalogue | Kind::Retention => continue,
        };
        match prepared {
            Ok(Some(prepared)) => {
                tail.commit(files, state, &mut [prepared])?.into_iter().collect::<Result<()>>()?;
                changed.push(stream);
            }
            // A stream that does not decode cannot be loaded, so it can do no harm either.
            Ok(None) | Err(Error::Damaged(_)) => {}
            Err(error) => return Err(error),
        }
    }
    Ok(changed)
}

impl View<'_> {
    /// Adds the streams that may have lost events to `harmed`, and returns them.
    fn assess(&self, loss: &Loss, harmed: &mut BTreeMap<StreamId, Harm>) -> Result<BTreeSet<StreamId>> {
        let mut streams = BTreeSet::new();
        let mut add = |stream, lost_before: Revision, reached: Revision| {
            let harm = harmed.entry(stream).or_default();
            harm.lost_before = harm.lost_before.max(lost_before);
            harm.reached = harm.reached.max(reached);
            streams.insert(stream);
        };
        for row in self.scan::<Gap>(Table::Gaps.key().all()) {
            let (key, gap) = row?;
            let stream = keys::stream_of(&key)?;
            if gap.after < loss.last && gap.before > loss.first && !is_vital_kind(stream.kind) {
                add(stream, keys::last_number(&key)?, 0);
            }
        }
        for (&stream, &reached) in &loss.heads {
            if self.head(stream)? < reached {
                add(stream, Revision::MAX, reached);
            }
        }
        for row in self.scan::<StreamHead>(Table::Heads.key().all()) {
            let (key, head) = row?;
            let stream = keys::stream_of(&key)?;
            let may_have_lost_its_end = match stream.kind {
                Kind::Access | Kind::Account => loss.may_be_vital,
                _ if !loss.is_unattributed || head.position > loss.last => false,
                // Nothing names the streams, so take those that were active, or have work that could run
                // again.
                Kind::Conversation => {
                    let listing = self.listing(ConversationId(stream.id))?;
                    head.position >= loss.first
                        || listing.is_some_and(|listing| listing.queued + listing.blocked > 0)
                        || self.raw(&Table::Unfinished.at(stream))?.is_some()
                }
                Kind::Schedule => true,
                _ => false,
            };
            if may_have_lost_its_end {
                add(stream, Revision::MAX, 0);
            }
        }
        Ok(streams)
    }

    /// The commit skips the lost revisions and one more. No revision is then used twice, and a live actor or
    /// a controller that is still at the old head notices that it must load the stream again.
    fn prepare<M: Projected>(
        &self,
        stream: StreamId,
        harm: Harm,
        events: impl FnOnce(&M, Stamp) -> Vec<M::Event>,
    ) -> Result<Option<Prepared>> {
        let mut fold: Fold<M> = self.fold(stream)?;
        fold.revision = fold.revision.max(harm.reached) + 1;
        let time = Utc::now().trunc_subsecs(3);
        let events = events(&fold.state, Stamp { revision: fold.revision, time, relayed: false });
        let mut prepared = Prepared::new(fold.commit(&events, time, Cause::default())?.0)?;
        prepared.iter_mut().for_each(|prepared| prepared.follows_loss = true);
        Ok(prepared)
    }
}

fn describe(loss: &Loss, streams: &BTreeSet<StreamId>) -> String {
    let Loss { cause, first, last, .. } = loss;
    let mut message = format!("{cause}, and events between positions {first} and {last} were lost");
    let names: Vec<_> = streams.iter().take(MAX_NAMED).map(ToString::to_string).collect();
    if !names.is_empty() {
        message += &format!(", which affects {}", names.join(", "));
    }
    if streams.len() > MAX_NAMED {
        message += &format!(" and {} more", streams.len() - MAX_NAMED);
    }
    if loss.is_unattributed {
        message += ". Other conversations, which cannot be named, may have lost their last turns";
    }
    if loss.may_be_vital {
        message += ". A revocation may be among them, so all access was revoked";
    }
    message
}

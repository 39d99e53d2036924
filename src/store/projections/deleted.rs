//! Works out from the log what a conversation's deleted records hide. Readers of events and states use that
//! until compaction has erased the text, and compaction uses it to know what to erase.

use std::{
    collections::{BTreeSet, HashMap, hash_map::Entry},
    sync::Arc,
};

use indexmap::IndexMap;

use crate::{
    events::{
        ConversationId, Kind, Revision, StreamId,
        conversation::{CopyFinder, Deleted, Event, Order},
    },
    store::{Recorded, Result, Store, View, codec},
};

/// Conversations whose deletions are kept in memory. The least recently used is worked out again when needed.
const MAX_CACHED: usize = 256;

pub type Cache = IndexMap<StreamId, Known>;

/// A conversation's deletions up to revision `head`.
#[derive(Clone, Default)]
pub struct Known {
    head: Revision,
    orders: BTreeSet<Order>,
    deleted: Arc<Deleted>,
}

/// Hides deleted content in the events of one batch. Make a new one for each batch, to see later deletions.
#[derive(Default)]
pub(in crate::store) struct Concealer(HashMap<StreamId, Arc<Deleted>>);

impl Concealer {
    pub async fn conceal(&mut self, store: &Store, mut recorded: Recorded) -> Result<Recorded> {
        let deleted = match self.0.entry(recorded.stream) {
            Entry::Occupied(known) => known.into_mut(),
            Entry::Vacant(unknown) => unknown.insert(store.deleted(recorded.stream).await?),
        };
        // An event that does not decode is reported by the caller, which cannot show it either.
        if deleted.affects(recorded.revision)
            && let Ok(mut event) = recorded.event::<Event>()
        {
            deleted.hide_in_event(&mut event, recorded.revision);
            recorded.payload = codec::encode(&event)?;
        }
        Ok(recorded)
    }
}

impl Store {
    /// What to hide in a stream now. Only conversations have anything to hide.
    pub async fn deleted(&self, stream: StreamId) -> Result<Arc<Deleted>> {
        if stream.kind != Kind::Conversation {
            return Ok(Arc::default());
        }
        Ok(self.known_deletions(stream).await?.deleted)
    }

    /// What there would be to hide if one more record were deleted.
    pub async fn deleted_with(&self, id: ConversationId, order: Order) -> Result<Deleted> {
        let Known { head, mut orders, .. } = self.known_deletions(id.into()).await?;
        orders.insert(order);
        self.read(move |view| view.find_copies(id.into(), orders, head + 1)).await
    }

    /// The revision of the last deletion after revision `after`, if there is one.
    pub async fn last_deletion(&self, id: ConversationId, after: Revision) -> Result<Option<Revision>> {
        Ok(self.read(move |view| view.deletions(id.into(), after)).await?.pop().map(|(revision, _)| revision))
    }

    async fn known_deletions(&self, stream: StreamId) -> Result<Known> {
        let mut known = self.shared.deleted.lock().get(&stream).cloned().unwrap_or_default();
        let catch_up = move |view: &View| {
            let fresh = view.deletions(stream, known.head)?;
            known.head = view.head(stream)?;
            if let Some(&(last, _)) = fresh.last() {
                known.orders.extend(fresh.iter().map(|(_, order)| order));
                known.deleted = Arc::new(view.find_copies(stream, known.orders.clone(), last)?);
            }
            Ok(known)
        };
        let known = self.read(catch_up).await?;
        let mut cache = self.shared.deleted.lock();
        cache.shift_remove(&stream);
        cache.insert(stream, known.clone());
        let excess = cache.len().saturating_sub(MAX_CACHED);
        cache.drain(..excess);
        Ok(known)
    }
}

/// These skip an event that does not decode, since replay and exports still give the rest of its log.
impl View<'_> {
    /// What all of a conversation's deleted records hide.
    pub(in crate::store) fn deleted(&self, stream: StreamId) -> Result<Deleted> {
        let deletions = self.deletions(stream, 0)?;
        let last = deletions.last().map_or(0, |(revision, _)| *revision);
        self.find_copies(stream, deletions.into_iter().map(|(_, order)| order).collect(), last)
    }

    /// The revision and the record of each deletion after revision `after`.
    fn deletions(&self, stream: StreamId, after: Revision) -> Result<Vec<(Revision, Order)>> {
        let mut found = Vec::new();
        for recorded in self.stream_events(stream, after)? {
            let recorded = recorded?;
            if recorded.deletes_record()
                && let Ok(Event::RecordDeleted { order }) = recorded.event()
            {
                found.push((recorded.revision, order));
            }
        }
        Ok(found)
    }

    fn find_copies(&self, stream: StreamId, orders: BTreeSet<Order>, before: Revision) -> Result<Deleted> {
        let mut finder = CopyFinder::new(orders, before);
        for recorded in self.stream_events(stream, 0)? {
            let recorded = recorded?;
            if recorded.revision >= before {
                break;
            } else if let Ok(event) = recorded.event() {
                finder.observe(event, recorded.stamp());
            }
        }
        Ok(finder.finish())
    }
}

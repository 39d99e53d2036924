//! Works out from the log what a conversation's deleted records hide, for the readers that show events and
//! states. The bytes themselves stay in the log.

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
    store::{
        Error, Recorded, Result, Store, View, codec,
        log::envelope::Payload,
        view::{BATCH_BYTES, BATCH_EVENTS},
    },
};

/// Conversations whose deletions are kept in memory. The least recently used is worked out again when needed.
const MAX_CACHED: usize = 256;

pub(in crate::store) type Cache = IndexMap<StreamId, Known>;

/// A conversation's deletions up to revision `head`.
#[derive(Clone, Default)]
pub(in crate::store) struct Known {
    head: Revision,
    orders: BTreeSet<Order>,
    deleted: Arc<Deleted>,
}

/// Hides deleted content in the events of one batch. A new one sees later deletions.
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
    /// What to hide in a stream now. Only a conversation has anything.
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
        self.find_copies(id.into(), orders, head + 1).await
    }

    /// The revision of the last deletion after revision `after`, if there is one.
    pub async fn last_deletion(&self, id: ConversationId, after: Revision) -> Result<Option<Revision>> {
        let head = self.read(move |view| view.head(id.into())).await?;
        Ok(self.deletions(id.into(), after, head).await?.pop().map(|(revision, _)| revision))
    }

    async fn known_deletions(&self, stream: StreamId) -> Result<Known> {
        let mut known = self.shared.deleted.lock().get(&stream).cloned().unwrap_or_default();
        let head = self.read(move |view| view.head(stream)).await?;
        let fresh = self.deletions(stream, known.head, head).await?;
        known.head = head;
        if let Some(&(last, _)) = fresh.last() {
            known.orders.extend(fresh.iter().map(|(_, order)| order));
            known.deleted = Arc::new(self.find_copies(stream, known.orders.clone(), last).await?);
        }
        let mut cache = self.shared.deleted.lock();
        cache.shift_remove(&stream);
        cache.insert(stream, known.clone());
        let excess = cache.len().saturating_sub(MAX_CACHED);
        cache.drain(..excess);
        Ok(known)
    }

    /// The revision and the record of each deletion in a range. A deletion is too small to be a blob.
    async fn deletions(
        &self,
        stream: StreamId,
        after: Revision,
        through: Revision,
    ) -> Result<Vec<(Revision, Order)>> {
        self.visit(stream, after, through, Vec::new(), move |found, view, revision| {
            if let Payload::Inline(payload) = view.envelope(stream, revision)?.payload
                && let Event::RecordDeleted { order } = codec::decode(&payload)?
            {
                found.push((revision, order));
            }
            Ok(0)
        })
        .await
    }

    async fn find_copies(
        &self,
        stream: StreamId,
        orders: BTreeSet<Order>,
        before: Revision,
    ) -> Result<Deleted> {
        let finder = CopyFinder::new(orders, before);
        let observe = move |finder: &mut CopyFinder, view: &View, revision| {
            let recorded = view.recorded(stream, revision)?;
            finder.observe(recorded.event()?, recorded.stamp());
            Ok(recorded.payload.len() as u64)
        };
        Ok(self.visit(stream, 0, before - 1, finder, observe).await?.finish())
    }

    /// Runs `step` on each revision in a range, in short reads. `step` returns how many bytes it loaded.
    /// Damaged events are skipped, since replay and exports still give the rest of a damaged log.
    async fn visit<T: Send + 'static>(
        &self,
        stream: StreamId,
        mut after: Revision,
        through: Revision,
        mut state: T,
        step: impl Fn(&mut T, &View, Revision) -> Result<u64> + Copy + Send + 'static,
    ) -> Result<T> {
        while after < through {
            let batch = move |view: &View| {
                let mut revision = after.max(view.erased(stream)?);
                let end = through.min(revision + BATCH_EVENTS as u64);
                let mut bytes = 0;
                while revision < end && bytes < BATCH_BYTES {
                    revision += 1;
                    match step(&mut state, view, revision) {
                        Ok(loaded) => bytes += loaded,
                        Err(Error::Damaged(_)) => {}
                        Err(error) => return Err(error),
                    }
                }
                Ok((revision, state))
            };
            (after, state) = self.read(batch).await?;
        }
        Ok(state)
    }
}

//! Brings the index up to date: marks the conversations that have changed, and then indexes each of them.

use std::{cmp::Reverse, collections::BTreeSet, mem::take, time::Duration};

use super::{
    Error, Result, Search,
    extract::Extractor,
    file::IndexFile,
    tables::{self, Batch},
};
use crate::{
    events::{ConversationId, Kind},
    store::{self, log::scan::Scan},
};

/// Past this many new events, checking every conversation is cheaper than reading the events.
const MAX_SCAN: u64 = 50_000;
/// Events that changed no conversation are read again by each search, until there are this many. Every connection
/// writes some, and they should not cost a write to the index.
const MAX_RESCAN: u64 = 256;
/// A batch is written once it has this much text, or this many entries.
const BATCH_BYTES: usize = 1 << 20;
const BATCH_ENTRIES: usize = 8192;
/// Sealing reads the whole file. Above this size it waits for a pause in the writes, and no search waits for it.
const SEAL_AT_ONCE: u64 = 16 << 20;
const SEAL_DELAY: Duration = Duration::from_secs(2);

impl Search {
    /// Returns the generation of the index that is now up to date. The work goes on if the caller leaves, as it
    /// does when someone types the next letter of a query.
    pub(super) async fn update_once(&self) -> Result<u64> {
        let guard = self.updating.clone().lock_owned().await;
        let search = self.clone();
        let update = async move {
            let _guard = guard;
            let outcome = search.catch_up().await;
            search.seal().await?;
            outcome
        };
        tokio::spawn(update).await?
    }

    pub(super) async fn catch_up(&self) -> Result<u64> {
        let epoch = self.store.epoch;
        let end = self.store.read(|view| view.position()).await?;
        let open = move |file: &mut IndexFile| {
            file.ensure_intact()?;
            let reached = file.read(|database| tables::position(database, epoch))?.filter(|it| *it <= end);
            if reached.is_none() {
                file.discard()?;
                file.ensure_intact()?;
            }
            Ok((file.generation, reached.unwrap_or(0)))
        };
        let (generation, reached) = self.with_file(None, open).await?;
        self.mark_stale(generation, reached, end).await?;

        let stale = self.with_file(Some(generation), |file| file.read(tables::stale)).await?;
        let count = stale.len();
        let mut batch = Batch::default();
        for (done, conversation) in stale.into_iter().enumerate() {
            let mut extractor = Extractor::new(conversation);
            let mut is_done = false;
            while !is_done {
                let step = move |view: &store::View| {
                    let is_done = extractor.step(view, &mut batch)?;
                    Ok((is_done, extractor, batch))
                };
                (is_done, extractor, batch) = self.store.read(step).await?;
                if batch.bytes >= BATCH_BYTES || batch.entries.len() >= BATCH_ENTRIES {
                    self.write(generation, take(&mut batch)).await?;
                    self.percent.send_replace((100 * done / count) as u8);
                }
            }
        }
        if count > 0 {
            batch.is_last = true;
            self.write(generation, batch).await?;
        }
        Ok(generation)
    }

    async fn mark_stale(&self, generation: u64, reached: u64, end: u64) -> Result<()> {
        let epoch = self.store.epoch;
        let scanned =
            if reached == 0 || end - reached > MAX_SCAN { None } else { self.changed(reached, end).await? };
        let all = scanned.is_none();
        let changed = match scanned {
            Some(changed) if changed.is_empty() && end - reached < MAX_RESCAN => return Ok(()),
            Some(changed) => changed,
            None => {
                // The latest are indexed first, since they are the likeliest to be wanted.
                let mut listings = self.store.listings(|_| true).await?;
                listings.sort_by_key(|(_, listing)| Reverse(listing.active));
                listings.into_iter().map(|(id, _)| id).collect()
            }
        };
        self.with_file(Some(generation), move |file| {
            file.write(|database| {
                if all {
                    tables::mark_all_stale(database)?;
                }
                tables::advance(database, epoch, end, &changed)
            })
        })
        .await
    }

    /// The conversations with events between two positions, or `None` if damage makes that uncertain.
    async fn changed(&self, after: u64, end: u64) -> Result<Option<Vec<ConversationId>>> {
        let mut scan = Scan::new(&self.store, None, after, end);
        let mut changed = BTreeSet::new();
        let found = scan.find(|event| {
            changed.extend((event.stream.kind == Kind::Conversation).then_some(event.stream.id));
            false
        });
        match found.await {
            Err(store::Error::Damaged(_)) => return Ok(None),
            outcome => outcome?,
        };
        Ok(scan.faults.first.is_empty().then(|| changed.into_iter().map(ConversationId).collect()))
    }

    async fn write(&self, generation: u64, batch: Batch) -> Result<()> {
        self.with_file(Some(generation), move |file| {
            if batch.bytes > 0 && !file.has_room()? {
                if !file.read(tables::is_built)? {
                    file.abandon_build()?;
                }
                return Err(Error::DiskFull);
            }
            file.write(|database| tables::write(database, &batch))
        })
        .await
    }

    async fn seal(&self) -> Result<()> {
        let seal_if_small = |file: &mut IndexFile| match file.size() > SEAL_AT_ONCE {
            true => Ok(Some(file.writes)),
            false => Ok(file.seal().map(|()| None)?),
        };
        let Some(writes) = self.with_file(None, seal_if_small).await? else { return Ok(()) };
        let search = self.clone();
        tokio::spawn(async move {
            tokio::time::sleep(SEAL_DELAY).await;
            let seal_if_idle = move |file: &mut IndexFile| match file.writes == writes {
                true => Ok(file.seal()?),
                false => Ok(()),
            };
            if let Err(error @ Error::Index(_)) = search.with_file(None, seal_if_idle).await {
                tracing::warn!("{error} It is not sealed, so a crash would lose it.");
            }
        });
        Ok(())
    }
}

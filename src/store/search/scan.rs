//! Searches by reading the log, for when the disk has no room for the index. It is slow, and finds the same.

use std::{collections::BTreeMap, sync::Arc};

use super::{
    Found, Query, Request, Result, Search,
    extract::Extractor,
    find::Match,
    tables::{Batch, Stale},
    tables::{Content, Entry},
    words::fold,
};
use crate::{events::ConversationId, store::View};

/// A record that has some of the query's words, and which of them.
struct Candidate {
    found: Match,
    has_word: Vec<bool>,
}

/// One conversation's candidates, by position.
type Candidates = BTreeMap<u64, Candidate>;

impl Search {
    pub(super) async fn scan(&self, request: Arc<Request>) -> Result<Found> {
        // One scan runs at a time, so that they cannot take all the blocking threads.
        let _guard = self.updating.lock().await;
        let mut all = Vec::new();
        for (id, listing) in self.store.listings(|_| true).await? {
            if (request.includes)(listing.workspace) {
                all.extend(self.scan_conversation(id, &request).await?);
            }
        }
        all.sort_by_key(|found| found.cursor);
        let end = all.partition_point(|found| request.before.is_none_or(|before| found.cursor < before));
        let page = all[..end].iter().enumerate().rev().take(request.limit);
        let matches = page.map(|(older, found)| Match { remaining: older as u64, ..*found }).collect();
        Ok(Found { matches, total: all.len() as u64 })
    }

    async fn scan_conversation(&self, id: ConversationId, request: &Arc<Request>) -> Result<Vec<Match>> {
        let mut extractor = Extractor::new(Stale { number: 0, id, revision: 0 });
        let mut candidates = Candidates::new();
        let mut is_done = false;
        while !is_done {
            let request = request.clone();
            let step = move |view: &View| {
                let mut batch = Batch::default();
                let is_done = extractor.step(view, &mut batch)?;
                for entry in batch.entries {
                    note_words(&mut candidates, id, entry, &request.query);
                }
                if !batch.deleted.is_empty() {
                    candidates.clear();
                }
                Ok((is_done, extractor, candidates))
            };
            (is_done, extractor, candidates) = self.store.read(step).await?;
        }
        Ok(candidates.into_values().filter(|it| !it.has_word.contains(&false)).map(|it| it.found).collect())
    }
}

fn note_words(candidates: &mut Candidates, conversation: ConversationId, entry: Entry, query: &Query) {
    let (piece, text) = match entry.content {
        Content::Whole(text) => (None, fold(&text)),
        Content::Piece(piece, text) => (Some(piece), fold(&text)),
        Content::Deleted => return,
    };
    for (index, word) in query.words.iter().enumerate().filter(|(_, word)| text.contains(word.as_str())) {
        let candidate = candidates.entry(entry.position).or_insert_with(|| Candidate {
            found: Match {
                conversation,
                order: entry.order,
                cursor: entry.position,
                remaining: 0,
                piece: None,
            },
            has_word: vec![false; query.words.len()],
        });
        candidate.has_word[index] = true;
        if query.longest().is_some_and(|longest| word == longest) {
            candidate.found.piece = candidate.found.piece.or(piece);
        }
    }
}

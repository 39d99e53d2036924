//! Handlers that search transcripts.

use std::pin::pin;

use super::{Call, Feed, Replies, Result, bad};
use crate::{
    protocol::{methods::*, transcript::Hit},
    store::search::{Found, Query, Request, Search},
};

const MAX_QUERY: usize = 500;
const DEFAULT_HITS: usize = 100;
const MAX_HITS: usize = 1000;

impl Feed<Search> for TranscriptSearch {
    async fn feed(self, call: &Call, search: &Search, mut replies: Replies<'_, Hit>) -> Result {
        let Self { query, workspace, limit, before, partial } = self;
        let limit = limit.unwrap_or(DEFAULT_HITS);
        if !(1..=MAX_QUERY).contains(&query.trim().len()) {
            return Err(bad(format!("Search for 1 to {MAX_QUERY} bytes of text.")));
        } else if !(1..=MAX_HITS).contains(&limit) {
            return Err(bad(format!("Ask for 1 to {MAX_HITS} hits at a time.")));
        }
        workspace.map_or(Ok(()), |workspace| call.require_access(workspace))?;

        let query = Query::new(&query);
        let caller = call.caller.clone();
        let includes =
            Box::new(move |id| workspace.is_none_or(|root| caller.is_within(id, root)) && caller.reaches(id));
        let request = Request { query: query.clone(), includes, before, limit };
        let Found { matches, total } = if partial == Some(true) {
            search.find_so_far(request).await?
        } else {
            search.find(request).await?
        };
        for found in matches {
            let query = query.clone();
            // A record that has been deleted since, or cannot be read, does not keep back the others.
            if let Ok(Some(hit)) =
                call.read(found.conversation, move |view, _| found.hit(view, &query, total)).await
            {
                replies.send(&hit).await?;
            }
        }
        Ok(())
    }
}

impl Feed<Search> for TranscriptIndex {
    async fn feed(self, _: &Call, search: &Search, mut replies: Replies<'_, u8>) -> Result {
        let mut percent = search.watch_percent();
        let mut update = pin!(search.update());
        let mut sent = None;
        loop {
            tokio::select! {
                outcome = &mut update => return Ok(outcome?),
                Ok(()) = percent.changed() => {}
            }
            let now = *percent.borrow_and_update();
            if sent.replace(now) != Some(now) {
                replies.send(&now).await?;
            }
        }
    }
}

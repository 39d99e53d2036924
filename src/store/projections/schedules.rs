//! The list of schedules.

use serde::{Deserialize, Serialize};

use crate::{
    events::{
        Kind, Revision, ScheduleId, WorkspaceId,
        schedule::{Plan, Schedule, Sponsor},
    },
    store::{Projected, Result, Store, codec},
};

/// A schedule's row in the list. A removed one has none.
#[derive(Serialize, Deserialize)]
pub struct ScheduleListing {
    pub workspace: WorkspaceId,
    pub worktree: bool,
    pub sponsor: Sponsor,
    /// Makes the row change with every event, which wakes the feeds.
    pub revision: Revision,
}

impl Projected for Schedule {
    fn listing(&self) -> Result<Option<Vec<u8>>> {
        let Some(Plan { workspace, worktree, .. }) = self.plan else { return Ok(None) };
        let listing = ScheduleListing { workspace, worktree, sponsor: self.sponsor, revision: self.revision };
        Ok(Some(codec::encode(&listing)?))
    }
}

impl Store {
    pub async fn schedules(&self) -> Result<Vec<(ScheduleId, ScheduleListing)>> {
        let listed = self.read(|view| view.listed(Kind::Schedule)).await?;
        Ok(listed.into_iter().map(|(id, listing)| (ScheduleId(id), listing)).collect())
    }
}

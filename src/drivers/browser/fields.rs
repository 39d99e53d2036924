//! Finds the text fields that the holder can see. A phone raises its keyboard only during a tap, which is
//! too soon to ask the page what was tapped, so the controller learns beforehand where the fields are.

use std::time::Duration;

use serde::Deserialize;
use serde_json::json;
use tokio::time::timeout;

use super::{
    Browser, Result,
    tab::{Tab, World},
};
use crate::{events::HoldId, protocol::browser::Area};

const MAX_FIELDS: usize = 200;
const MAX_FRAMES: usize = 16;
/// A page that takes longer is reported with the fields that were found so far.
const TIMEOUT: Duration = Duration::from_secs(2);

/// What one frame shows, in the coordinates of the whole page.
#[derive(Deserialize)]
struct Visible {
    fields: Vec<Area>,
    frames: Vec<InnerFrame>,
}

#[derive(Deserialize)]
struct InnerFrame {
    element: String,
    /// The frame's top left corner, which may be out of view.
    origin: (f64, f64),
    /// The part of the frame that is in view.
    clip: Area,
}

impl Browser {
    pub async fn fields(&self, hold: HoldId) -> Result<Vec<Area>> {
        let group_id = self.group_of(hold)?;
        let tab = self.model.borrow().current(group_id).filter(|tab| !tab.is_blocked()).cloned();
        let mut found = Vec::new();
        if let Some(tab) = tab {
            let _ = timeout(TIMEOUT, collect(&tab, &mut found)).await;
        }
        found.truncate(MAX_FIELDS);
        Ok(found)
    }
}

/// Skips any frame that cannot be read, such as one that is navigating.
async fn collect(tab: &Tab, found: &mut Vec<Area>) {
    let page = Area { x: 0.0, y: 0.0, width: tab.size.0.into(), height: tab.size.1.into() };
    let mut pending: Vec<(&World, _, _)> =
        Vec::from_iter(tab.main_world().ok().map(|it| (it, (0.0, 0.0), page)));
    let mut frames_left = MAX_FRAMES;
    while let Some((world, origin, clip)) = pending.pop() {
        let place = json!({"origin": origin, "clip": clip, "limit": MAX_FIELDS});
        let Ok(Visible { fields, frames }) = world.call("visibleFields", place).await else { continue };
        found.extend(fields);
        for InnerFrame { element, origin, clip } in frames.into_iter().take(frames_left) {
            frames_left -= 1;
            let inner = world.frame_of(&element).await.ok().and_then(|id| tab.worlds.get(&id));
            pending.extend(inner.map(|inner| (inner, origin, clip)));
        }
    }
}

//! Streams the current tab's frames to a watcher. The screencast runs only while someone watches.

use std::time::Duration;

use base64::{Engine, prelude::BASE64_STANDARD};
use bytes::Bytes;
use serde_json::json;
use tokio::{sync::watch, time::timeout};

use super::{Browser, BrowserModel, GroupId, screencast::Frame, tab::Tab};
use crate::protocol::browser::WatchEvent;

const QUALITY: u8 = 60;
/// Resizing a static page sometimes produces no frame, or the old image labelled with the new size.
/// After this long, the screencast is restarted to get the right one.
const RESIZE_TIMEOUT: Duration = Duration::from_millis(250);
const MAX_RESTARTS: u8 = 40;

/// One watcher's stream of frames, which follows the current tab of a group.
pub struct Frames {
    model: watch::Receiver<BrowserModel>,
    group_id: GroupId,
    subscription: Option<Subscription>,
}

struct Subscription {
    tab: Tab,
    frames: watch::Receiver<Option<Frame>>,
    /// The actual size of the last image sent.
    shown: Option<(u32, u32)>,
    /// How often the screencast was restarted since the tab was last resized.
    restarts: u8,
}

fn start(tab: &Tab) {
    tab.session.post("Page.startScreencast", json!({"format": "jpeg", "quality": QUALITY}));
}

impl Subscription {
    fn to(tab: Tab) -> Self {
        let mut frames = tab.screencast.0.subscribe();
        frames.mark_changed();
        if tab.screencast.0.receiver_count() == 1 {
            start(&tab);
        }
        Self { tab, frames, shown: None, restarts: 0 }
    }

    fn is_stale(&self) -> bool {
        self.restarts < MAX_RESTARTS && self.shown.is_some_and(|size| size != self.tab.size)
    }

    async fn next(&mut self) -> Option<(WatchEvent, Bytes)> {
        while self.is_stale() && !self.frames.has_changed().ok()? {
            if timeout(RESIZE_TIMEOUT, self.frames.clone().changed()).await.is_err() {
                self.tab.session.post("Page.stopScreencast", json!({}));
                start(&self.tab);
                self.restarts += 1;
            }
        }
        self.frames.changed().await.ok()?;
        let Frame { data, metadata, .. } = self.frames.borrow_and_update().clone()?;
        let jpeg = BASE64_STANDARD.decode(&*data).ok()?;
        let tab = self.tab.id;
        self.shown = imagesize::blob_size(&jpeg).ok().map(|it| (it.width as u32, it.height as u32));
        let (width, height) = (metadata.device_width as u32, metadata.device_height as u32);
        Some((WatchEvent::Frame { tab, width, height, size: jpeg.len() }, jpeg.into()))
    }
}

impl Drop for Subscription {
    fn drop(&mut self) {
        if self.tab.screencast.0.receiver_count() == 1 {
            self.tab.session.post("Page.stopScreencast", json!({}));
            self.tab.screencast.0.send_replace(None);
        }
    }
}

impl Browser {
    pub fn frames(&self, group_id: GroupId) -> Frames {
        Frames { model: self.model(), group_id, subscription: None }
    }
}

impl Frames {
    /// Waits for a frame that this watcher has not seen, and returns it with its JPEG. This is cancel-safe.
    pub async fn next(&mut self) -> (WatchEvent, Bytes) {
        loop {
            {
                let model = self.model.borrow_and_update();
                let current = model.current(self.group_id);
                if current.map(|tab| tab.id) != self.subscription.as_ref().map(|it| it.tab.id) {
                    self.subscription = current.cloned().map(Subscription::to);
                } else if let Some((subscription, tab)) = self.subscription.as_mut().zip(current)
                    && subscription.tab.size != tab.size
                {
                    subscription.tab.size = tab.size;
                    subscription.restarts = 0;
                }
            }
            let frame = async {
                if let Some(subscription) = &mut self.subscription {
                    subscription.next().await
                } else {
                    std::future::pending().await
                }
            };
            tokio::select! {
                _ = self.model.changed() => {}
                frame = frame => if let Some(frame) = frame { return frame },
            }
        }
    }
}

//! A tab's frames, which the browser makes only while someone watches. Only the newest is kept.

use std::{sync::Arc, time::Duration};

use base64::{Engine, prelude::BASE64_STANDARD};
use bytes::Bytes;
use serde::Deserialize;
use serde_json::json;
use tokio::{sync::watch, time::timeout};

use super::{Board, Browser, Seat, cdp::Event, tab::Tab};
use crate::protocol::browser::WatchEvent;

const QUALITY: u8 = 60;
/// Now and then, resizing a still page brings no frame, or the old picture under the new size. After this
/// long, starting again brings the right one.
const RESIZE_TIME: Duration = Duration::from_millis(250);
const MAX_RESTARTS: u8 = 40;

/// The newest frame, and as many receivers as there are watchers.
#[derive(Clone, Default)]
pub struct Cast(watch::Sender<Option<Frame>>);

#[derive(Clone, Deserialize)]
#[serde(rename_all = "camelCase")]
struct Frame {
    /// Decoded only if it is sent.
    data: Arc<str>,
    metadata: Metadata,
    session_id: u64,
}

#[derive(Clone, Deserialize)]
#[serde(rename_all = "camelCase")]
struct Metadata {
    device_width: f64,
    device_height: f64,
}

/// One watcher's view of whichever tab is current at a desk.
pub struct Frames {
    board: watch::Receiver<Board>,
    seat: Seat,
    tuned: Option<Tuned>,
}

struct Tuned {
    tab: Tab,
    frames: watch::Receiver<Option<Frame>>,
    /// The true size of the last picture sent.
    shown: Option<(u32, u32)>,
    /// Since the tab was last resized.
    restarts: u8,
}

impl Cast {
    pub fn hear(&self, event: &Event) -> Option<()> {
        let frame: Frame = event.read()?;
        event.session.post("Page.screencastFrameAck", json!({"sessionId": frame.session_id}));
        self.0.send(Some(frame)).ok()
    }
}

fn start(tab: &Tab) {
    tab.session.post("Page.startScreencast", json!({"format": "jpeg", "quality": QUALITY}));
}

impl Tuned {
    fn to(tab: Tab) -> Self {
        let mut frames = tab.cast.0.subscribe();
        frames.mark_changed();
        if tab.cast.0.receiver_count() == 1 {
            start(&tab);
        }
        Self { tab, frames, shown: None, restarts: 0 }
    }

    fn is_stale(&self) -> bool {
        self.restarts < MAX_RESTARTS && self.shown.is_some_and(|size| size != self.tab.size)
    }

    async fn next(&mut self) -> Option<(WatchEvent, Bytes)> {
        while self.is_stale() && !self.frames.has_changed().ok()? {
            if timeout(RESIZE_TIME, self.frames.clone().changed()).await.is_err() {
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

impl Drop for Tuned {
    fn drop(&mut self) {
        if self.tab.cast.0.receiver_count() == 1 {
            self.tab.session.post("Page.stopScreencast", json!({}));
            self.tab.cast.0.send_replace(None);
        }
    }
}

impl Browser {
    pub fn frames(&self, seat: Seat) -> Frames {
        Frames { board: self.board(), seat, tuned: None }
    }
}

impl Frames {
    /// The newest frame that this watcher has not had, and its JPEG. Giving up the wait loses nothing.
    pub async fn next(&mut self) -> (WatchEvent, Bytes) {
        loop {
            {
                let board = self.board.borrow_and_update();
                let current = board.current(self.seat);
                if current.map(|tab| tab.id) != self.tuned.as_ref().map(|it| it.tab.id) {
                    self.tuned = current.cloned().map(Tuned::to);
                } else if let Some((tuned, tab)) = self.tuned.as_mut().zip(current)
                    && tuned.tab.size != tab.size
                {
                    (tuned.tab.size, tuned.restarts) = (tab.size, 0);
                }
            }
            let frame = async {
                if let Some(tuned) = &mut self.tuned {
                    tuned.next().await
                } else {
                    std::future::pending().await
                }
            };
            tokio::select! {
                _ = self.board.changed() => {}
                frame = frame => if let Some(frame) = frame { return frame },
            }
        }
    }
}

//! Receives a tab's screencast frames from the browser, and keeps only the newest.

use std::sync::Arc;

use serde::Deserialize;
use serde_json::json;
use tokio::sync::watch;

use super::cdp::Event;

/// The newest frame of a tab. The channel has one receiver for each watcher.
#[derive(Clone, Default)]
pub struct Screencast(pub watch::Sender<Option<Frame>>);

#[derive(Clone, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Frame {
    /// The JPEG in base64, which is decoded only if it is sent.
    pub data: Arc<str>,
    pub metadata: Metadata,
    session_id: u64,
}

#[derive(Clone, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Metadata {
    pub device_width: f64,
    pub device_height: f64,
}

impl Screencast {
    pub fn handle_event(&self, event: &Event) -> Option<()> {
        let frame: Frame = event.read()?;
        event.session.post("Page.screencastFrameAck", json!({"sessionId": frame.session_id}));
        self.0.send(Some(frame)).ok()
    }
}

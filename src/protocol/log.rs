//! Wire types for reading the log.

use serde_json::Value;

use super::wire;
use crate::events::{CommandId, Data, DeviceId, Revision, Time, terminal::Size};

wire! {
    pub struct LoggedEvent {
        pub position: u64,
        pub stream: String,
        pub revision: Revision,
        pub time: Time,
        /// The id of the change that wrote it.
        pub command: Option<CommandId>,
        /// The id of the earlier change that it follows from.
        pub origin: Option<CommandId>,
        pub device: Option<DeviceId>,
        /// It was asked for through a hub.
        pub relayed: bool,
        pub r#type: String,
        pub data: Value,
    }

    /// Streams, the most recently written first.
    pub struct StreamPage {
        /// Of the log's last event.
        pub position: u64,
        pub streams: Vec<StreamInfo>,
        /// The `before` of the next page.
        pub next: Option<u64>,
    }

    pub struct StreamInfo {
        pub stream: String,
        pub kind: String,
        /// Such as a conversation's title or a transfer's path. It may be empty.
        pub caption: String,
        /// The first revision that has not been erased.
        pub first: Revision,
        pub revision: Revision,
        /// Of its last event.
        pub position: u64,
        /// Null if its last event cannot be read.
        pub time: Option<Time>,
        /// Why its state cannot be worked out.
        pub fault: Option<String>,
    }

    /// The shape of `state` is for reading, and may change between versions.
    pub struct StreamState {
        pub stream: String,
        pub revision: Revision,
        pub state: Value,
    }

    /// A field that is there at only one of the two revisions is null at the other.
    pub struct StateChange {
        /// Such as `queue.0.blocked`.
        pub field: String,
        pub before: Value,
        pub after: Value,
    }

    /// Up to 256 KiB of a terminal's output, with its queries to the terminal muted.
    pub struct KeptOutput {
        /// The cursors between which output is still kept.
        pub start: u64,
        pub end: u64,
        /// The last size that was recorded.
        pub size: Size,
        /// Of the first byte of `data`.
        pub cursor: u64,
        pub data: Data,
    }

    /// How far a long operation has come, in units of its own.
    #[derive(Copy, Default)]
    pub struct Progress {
        pub done: u64,
        pub total: u64,
    }

    /// The feed of a long operation ends with its report.
    #[serde(tag = "type")]
    pub enum LogWork {
        Progress(Progress),
        Report(LogReport),
    }

    #[derive(Default)]
    pub struct LogReport {
        pub events: u64,
        pub streams: u64,
        /// The first of each stream that has one, in the order of the log. At most 100.
        pub faults: Vec<Fault>,
        /// Whether an export holds it.
        pub host_key: bool,
    }

    pub struct Fault {
        pub position: u64,
        /// Null if not even that can be told.
        pub stream: Option<String>,
        pub message: String,
    }
}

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
        /// The id of the earlier change that caused this one.
        pub origin: Option<CommandId>,
        pub device: Option<DeviceId>,
        /// Whether the change was requested through a hub.
        pub relayed: bool,
        pub r#type: String,
        pub data: Value,
    }

    /// Streams, the most recently written first.
    pub struct StreamPage {
        /// The position of the log's last event.
        pub position: u64,
        pub streams: Vec<StreamInfo>,
        /// Pass this as `before` to get the next page.
        pub next: Option<u64>,
    }

    pub struct StreamInfo {
        pub stream: String,
        pub kind: String,
        /// A label such as a conversation's title or a transfer's path. It may be empty.
        pub caption: String,
        /// The first revision that has not been erased.
        pub first: Revision,
        pub revision: Revision,
        /// The position of the stream's last event.
        pub position: u64,
        /// The time of the stream's last event. Null if that event cannot be read.
        pub time: Option<Time>,
        /// Why the stream's state cannot be computed.
        pub fault: Option<String>,
    }

    /// `state` is meant for people to read. Its shape may change between versions.
    pub struct StreamState {
        pub stream: String,
        pub revision: Revision,
        pub state: Value,
    }

    /// A field that differs between two revisions. If it exists at only one of them, it is null at the other.
    pub struct StateChange {
        /// The field's path, such as `queue.0.blocked`.
        pub field: String,
        pub before: Value,
        pub after: Value,
    }

    /// Up to 256 KiB of a terminal's output. Escape sequences that query the terminal are disabled.
    pub struct StoredOutput {
        /// The cursors between which output is still kept.
        pub start: u64,
        pub end: u64,
        /// The last size that was recorded.
        pub size: Size,
        /// The cursor of the first byte of `data`.
        pub cursor: u64,
        pub data: Data,
    }

    /// The progress of a long operation. The unit depends on the operation.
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

    /// The feed of a compaction ends with the size of the log in bytes, before and after.
    #[serde(tag = "type")]
    pub enum Compaction {
        Progress(Progress),
        Done { before: u64, after: u64 },
    }

    #[derive(Default)]
    pub struct LogReport {
        pub events: u64,
        pub streams: u64,
        /// The first fault of each damaged stream, in log order. At most 100 are listed.
        pub faults: Vec<Fault>,
        /// Damage that was repaired with nothing lost. Only verifying and rebuilding report it.
        pub repaired: Vec<String>,
        /// Whether the export contains the host's key.
        pub host_key: bool,
    }

    pub struct Fault {
        pub position: u64,
        /// Null if the damage hides which stream the event belongs to.
        pub stream: Option<String>,
        pub message: String,
    }
}

//! Wire types for the TCP ports on a workspace's loopback.

use super::wire;

wire! {
    pub struct ListeningPort {
        pub port: u16,
        /// The name of the process that listens.
        pub program: String,
    }

    /// Both sides of a forwarded connection send its data as raw bytes, and then this message.
    #[serde(tag = "type")]
    pub enum PortMessage {
        /// No more bytes follow in this direction. The other direction stays open.
        End,
    }
}

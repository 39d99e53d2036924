//! A frame is the plaintext of one Noise message: a type byte, a big-endian channel number and a payload.

use bytes::{Buf, BufMut, Bytes};

use super::{Code, Failure};

pub const MAX_CHANNELS: usize = 256;

/// The credit that a data frame costs on top of its payload, so that the number of tiny frames is bounded.
pub(super) const OVERHEAD: usize = 64;

pub type ChannelId = u32;

#[derive(Clone, Debug, PartialEq)]
pub enum Frame {
    Open(ChannelId),
    Data(ChannelId, Bytes, Content),
    Credit(ChannelId, u32),
    Close(ChannelId),
    Ping,
    Pong,
    /// Closes the tunnel.
    Bye(Failure),
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Content {
    /// A piece of a JSON message, with more to come.
    More = 2,
    /// The last piece of a JSON message.
    Last = 3,
    /// Raw bytes.
    Raw = 9,
    /// The last piece of a compressed JSON message.
    Compressed = 10,
}

impl Frame {
    pub fn encode(&self) -> Vec<u8> {
        let frame = |kind: u8, channel: ChannelId, payload: &[u8]| {
            let mut bytes = Vec::with_capacity(5 + payload.len());
            bytes.put_u8(kind);
            bytes.put_u32(channel);
            bytes.put_slice(payload);
            bytes
        };
        match self {
            Self::Open(channel) => frame(1, *channel, &[]),
            Self::Data(channel, payload, content) => frame(*content as u8, *channel, payload),
            Self::Credit(channel, amount) => frame(4, *channel, &amount.to_be_bytes()),
            Self::Close(channel) => frame(5, *channel, &[]),
            Self::Ping => frame(6, 0, &[]),
            Self::Pong => frame(7, 0, &[]),
            Self::Bye(reason) => frame(8, 0, &serde_json::to_vec(reason).unwrap_or_default()),
        }
    }

    pub fn decode(mut bytes: Bytes) -> Result<Self, Failure> {
        let (Ok(kind), Ok(channel)) = (bytes.try_get_u8(), bytes.try_get_u32()) else {
            return Err(malformed("it is shorter than its header"));
        };
        Ok(match (kind, bytes.len()) {
            (1, 0) => Self::Open(channel),
            (2, _) => Self::Data(channel, bytes, Content::More),
            (3, _) => Self::Data(channel, bytes, Content::Last),
            (9, _) => Self::Data(channel, bytes, Content::Raw),
            (10, _) => Self::Data(channel, bytes, Content::Compressed),
            (4, 4) => Self::Credit(channel, bytes.get_u32()),
            (5, 0) => Self::Close(channel),
            (6, 0) => Self::Ping,
            (7, 0) => Self::Pong,
            (8, _) => Self::Bye(serde_json::from_slice(&bytes).or(Err(malformed("its reason is not JSON")))?),
            (_, length) => return Err(malformed(&format!("none has type {kind} and {length} bytes"))),
        })
    }
}

pub fn malformed(why: &str) -> Failure {
    Code::Malformed.because(format!("A frame was malformed: {why}. Reload or update the controller."))
}

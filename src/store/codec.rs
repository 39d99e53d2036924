//! Encodes values to bytes and back. This is the only module that uses bincode.
//!
//! bincode knows fields and variants by their place alone. Tagged or untagged enums, `flatten`,
//! `skip_serializing_if` and `serde_json::Value` encode, and then fail to decode.

use bincode::config::{self, Config};
use serde::{Serialize, de::DeserializeOwned};

/// Without a limit, nine bad bytes can ask for enough memory to abort the process.
const MAX_ENCODED: usize = 128 << 20;

#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct CodecError(String);

fn config() -> impl Config {
    config::standard().with_limit::<MAX_ENCODED>()
}

/// bincode's limit applies only to decoding, so a value that could not be read back is refused here.
pub fn encode(value: &impl Serialize) -> Result<Vec<u8>, CodecError> {
    match bincode::serde::encode_to_vec(value, config()) {
        Ok(bytes) if bytes.len() <= MAX_ENCODED / 2 => Ok(bytes),
        Ok(bytes) => Err(CodecError(format!("a value of {} bytes is too large to store", bytes.len()))),
        Err(error) => Err(CodecError(error.to_string())),
    }
}

pub fn decode<T: DeserializeOwned>(bytes: &[u8]) -> Result<T, CodecError> {
    match decode_prefix(bytes)? {
        (value, read) if read == bytes.len() => Ok(value),
        _ => Err(CodecError("bytes are left over".into())),
    }
}

/// Decodes the value at the start of `bytes`, and returns it with its length.
pub fn decode_prefix<T: DeserializeOwned>(bytes: &[u8]) -> Result<(T, usize), CodecError> {
    bincode::serde::decode_from_slice(bytes, config()).map_err(|error| CodecError(error.to_string()))
}

/// The index of an encoded enum's variant.
pub fn variant(bytes: &[u8]) -> Option<usize> {
    decode_prefix::<u32>(bytes).ok().map(|(index, _)| index as usize)
}

/// Encodes a value, preceded by the big-endian CRC-32 of its bytes.
pub fn encode_checked(value: &impl Serialize) -> Result<Vec<u8>, CodecError> {
    let body = encode(value)?;
    Ok([&crc32fast::hash(&body).to_be_bytes()[..], &body].concat())
}

/// `None` if the bytes are not intact ones from [`encode_checked`].
pub fn decode_checked<T: DeserializeOwned>(bytes: &[u8]) -> Option<T> {
    let (checksum, body) = bytes.split_first_chunk()?;
    (*checksum == crc32fast::hash(body).to_be_bytes()).then(|| decode(body).ok())?
}

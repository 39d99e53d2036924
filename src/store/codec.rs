//! Values to bytes and back. The only module that names bincode.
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

/// bincode's limit holds only for decoding, so what could not be read back is refused here.
pub fn encode(value: &impl Serialize) -> Result<Vec<u8>, CodecError> {
    match bincode::serde::encode_to_vec(value, config()) {
        Ok(bytes) if bytes.len() <= MAX_ENCODED / 2 => Ok(bytes),
        Ok(bytes) => Err(CodecError(format!("a value of {} bytes is too large to store", bytes.len()))),
        Err(error) => Err(CodecError(error.to_string())),
    }
}

pub fn decode<T: DeserializeOwned>(bytes: &[u8]) -> Result<T, CodecError> {
    match bincode::serde::decode_from_slice(bytes, config()) {
        Ok((value, read)) if read == bytes.len() => Ok(value),
        Ok(_) => Err(CodecError("bytes are left over".into())),
        Err(error) => Err(CodecError(error.to_string())),
    }
}

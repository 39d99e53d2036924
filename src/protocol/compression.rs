//! Compresses one JSON message at a time. No message shares a dictionary with another, so the size of one
//! tells an observer nothing about the text of another.

use miniz_oxide::{deflate::compress_to_vec, inflate::decompress_to_vec_with_limit};

use super::{Failure, frame::malformed};

/// A shorter message gains too little.
pub const MIN_COMPRESSED: usize = 512;
/// A longer message is compressed at the fastest level.
const MAX_THOROUGH: usize = 1 << 20;
/// One message of these methods can hold a credential beside text that a stranger chooses, such as a web
/// page's title or a program's output. Its compressed size would tell that stranger how much of a guess is
/// right. The web client has the same list.
const NEVER_COMPRESSED: [&str; 9] =
    ["browser.", "command.", "device.", "hub.", "invitation.", "phone.", "push.", "sign_in.", "terminal."];

pub fn may_compress(method: &str) -> bool {
    !NEVER_COMPRESSED.iter().any(|family| method.starts_with(family))
}

/// Returns the message's length followed by raw DEFLATE, or `None` if that is no shorter.
pub fn compress(message: &[u8]) -> Option<Vec<u8>> {
    let length = u32::try_from(message.len()).ok().filter(|_| message.len() >= MIN_COMPRESSED)?;
    let level = if message.len() > MAX_THOROUGH { 1 } else { 6 };
    let compressed = [&length.to_be_bytes()[..], &compress_to_vec(message, level)].concat();
    (compressed.len() < message.len()).then_some(compressed)
}

/// `admit` gets the declared length before anything is inflated, and the output never grows past it.
pub fn inflate(
    compressed: &[u8],
    admit: impl FnOnce(usize) -> Result<(), Failure>,
) -> Result<Vec<u8>, Failure> {
    let broken = || malformed("its compressed message does not inflate to its declared length");
    let (length, deflated) = compressed.split_first_chunk().ok_or_else(broken)?;
    let length = u32::from_be_bytes(*length) as usize;
    admit(length.max(compressed.len()))?;
    decompress_to_vec_with_limit(deflated, length).ok().filter(|it| it.len() == length).ok_or_else(broken)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::protocol::Code;

    #[test]
    fn a_message_inflates_to_exactly_its_declared_length_or_fails() {
        let message = vec![b'x'; 100_000];
        let compressed = compress(&message).unwrap();
        assert_eq!(inflate(&compressed, |_| Ok(())), Ok(message));
        for declared in [0, 99_999, 100_001, u32::MAX] {
            let lying = [&declared.to_be_bytes()[..], &compressed[4..]].concat();
            assert_eq!(inflate(&lying, |_| Ok(())).unwrap_err().code, Code::Malformed);
        }
        let refusal = inflate(&compressed, |length| Err(Code::TooLarge.because(length)));
        assert_eq!(refusal.unwrap_err().message, "100000");
        assert!(inflate(&[0, 0], |_| Ok(())).is_err());
    }

    #[test]
    fn short_and_random_messages_stay_as_they_are() {
        let random: Vec<_> = std::iter::repeat_with(|| fastrand::u8(..)).take(4096).collect();
        assert_eq!(
            [&[0; 511][..], &[0; 512], &random].map(|it| compress(it).is_some()),
            [false, true, false]
        );
    }
}

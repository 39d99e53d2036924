//! Names of files as text. git's are bytes and the protocol's are UTF-8, so a byte that is not UTF-8
//! is written as U+FFFD and two hexadecimal digits. So are the bytes of a real U+FFFD.

use std::{ffi::OsString, os::unix::ffi::OsStringExt};

const ESCAPE: char = char::REPLACEMENT_CHARACTER;
/// Names in one sentence.
const MAX_NAMED: usize = 10;

pub fn encode(bytes: &[u8]) -> String {
    let escape = |bytes: &[u8]| bytes.iter().map(|byte| format!("{ESCAPE}{byte:02X}")).collect::<String>();
    let escaped_escape = escape(ESCAPE.to_string().as_bytes());
    bytes
        .utf8_chunks()
        .map(|chunk| chunk.valid().replace(ESCAPE, &escaped_escape) + escape(chunk.invalid()).as_str())
        .collect()
}

/// The inverse of [`encode`]. Give it only names that git has listed.
pub fn decode(name: &str) -> OsString {
    let mut parts = name.split(ESCAPE);
    let mut bytes = Vec::from(parts.next().unwrap_or_default());
    for part in parts {
        let (digits, rest) = part.split_at_checked(2).unwrap_or(("", part));
        bytes.extend(u8::from_str_radix(digits, 16));
        bytes.extend(rest.as_bytes());
    }
    OsString::from_vec(bytes)
}

/// Matches the name, and is never read as a pattern.
pub fn pathspec(name: &str) -> OsString {
    decode(&format!(":(literal){name}"))
}

/// For a message: the first few of `total` names.
pub fn listed(names: &[String], total: usize) -> String {
    let first: Vec<_> = names.iter().take(MAX_NAMED).map(|name| format!("{name:?}")).collect();
    match total.saturating_sub(first.len()) {
        0 => first.join(", "),
        more => format!("{} and {more} more", first.join(", ")),
    }
}

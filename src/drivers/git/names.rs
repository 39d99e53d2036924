//! Encodes file names as text. Git's names are bytes and the protocol's are UTF-8, so an invalid byte is
//! written as U+FFFD and two hexadecimal digits. The bytes of a real U+FFFD are escaped the same way.

use std::{ffi::OsString, os::unix::ffi::OsStringExt};

const ESCAPE: char = char::REPLACEMENT_CHARACTER;
/// The most names that a message lists.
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

/// Returns the name as the file methods take it, or `None` if it is not UTF-8.
pub fn utf8_name(name: &str) -> Option<String> {
    decode(name).into_string().ok()
}

/// Builds a pathspec that matches the name literally.
pub fn pathspec(name: &str) -> OsString {
    decode(&format!(":(literal){name}"))
}

/// Formats the first few of `total` names for a message.
pub fn format_list(names: &[String], total: usize) -> String {
    let first: Vec<_> = names.iter().take(MAX_NAMED).map(|name| format!("{name:?}")).collect();
    match total.saturating_sub(first.len()) {
        0 => first.join(", "),
        more => format!("{} and {more} more", first.join(", ")),
    }
}

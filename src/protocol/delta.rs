//! Sends a reply as its difference from one that the controller already has.
//!
//! A delta is made from the JSON text of the two replies, so it serves every query and feed alike.

use std::collections::HashMap;

use super::{Code, Failure, wire};

/// A shorter match costs more to name than to send.
const MIN_MATCH: usize = 12;

wire! {
    /// Asks for the replies of a query or a feed as deltas.
    #[derive(Default)]
    #[serde(deny_unknown_fields)]
    pub struct Follow {
        /// The cursor of a reply that the controller still has.
        #[cfg_attr(test, ts(optional = nullable))]
        pub after: Option<String>,
        /// For a query: run it again after this many seconds, and reply whenever the result has changed.
        #[cfg_attr(test, ts(optional = nullable))]
        pub every: Option<u16>,
    }

    /// Joining the parts gives the JSON text of a reply.
    pub struct Delta {
        /// Identifies that text.
        pub cursor: String,
        pub parts: Vec<DeltaPart>,
        /// The text is only the beginning of a reply, and the next delta continues it.
        #[serde(default, skip_serializing_if = "std::ops::Not::not")]
        #[cfg_attr(test, ts(as = "Option<bool>", optional))]
        pub partial: bool,
    }

    #[serde(untagged)]
    pub enum DeltaPart {
        /// An offset and a length in the previous reply's text, in bytes of UTF-8.
        Copied(usize, usize),
        Text(String),
    }
}

/// Splits JSON after each comma, and after each escaped newline, so that a long text is compared by lines.
fn chunks(text: &str) -> impl Iterator<Item = &str> {
    text.split_inclusive(',').flat_map(|field| field.split_inclusive("\\n"))
}

/// Takes time in proportion to the two texts.
pub fn difference(old: &str, new: &str) -> Vec<DeltaPart> {
    let mut offsets = HashMap::new();
    let mut offset = 0;
    for chunk in chunks(old) {
        if chunk.len() >= MIN_MATCH {
            offsets.entry(chunk).or_insert(offset);
        }
        offset += chunk.len();
    }
    let common = old.bytes().zip(new.bytes()).take_while(|(old, new)| old == new).count();
    let common = if common < MIN_MATCH { 0 } else { new.floor_char_boundary(common) };
    let mut parts = Vec::from_iter((common > 0).then_some(DeltaPart::Copied(0, common)));
    for chunk in chunks(&new[common..]) {
        if let Some(DeltaPart::Copied(offset, length)) = parts.last_mut()
            && old[*offset + *length..].starts_with(chunk)
        {
            *length += chunk.len();
        } else if let Some(&offset) = offsets.get(chunk) {
            parts.push(DeltaPart::Copied(offset, chunk.len()));
        } else if let Some(DeltaPart::Text(text)) = parts.last_mut() {
            *text += chunk;
        } else {
            parts.push(DeltaPart::Text(chunk.into()));
        }
    }
    parts
}

/// Cuts the parts off after `budget` bytes of new text. Returns the length of the text that they then make.
pub fn truncate(parts: &mut Vec<DeltaPart>, mut budget: usize) -> usize {
    let mut made = 0;
    let mut is_cut = false;
    parts.retain_mut(|part| {
        if is_cut {
            return false;
        }
        made += match part {
            DeltaPart::Copied(_, length) => *length,
            DeltaPart::Text(text) => {
                is_cut = text.len() > budget;
                text.truncate(text.floor_char_boundary(budget));
                budget -= text.len();
                text.len()
            }
        };
        true
    });
    made
}

/// Joins the parts into a text of at most `limit` bytes.
pub fn apply(old: &str, parts: &[DeltaPart], limit: usize) -> Result<String, Failure> {
    let mut new = String::new();
    for part in parts {
        let text = match part {
            DeltaPart::Copied(offset, length) => old.get(*offset..).and_then(|rest| rest.get(..*length)),
            DeltaPart::Text(text) => Some(text.as_str()),
        };
        let broken = || Code::Malformed.because("The host's changes do not fit its previous reply.");
        new += text.filter(|text| new.len() + text.len() <= limit).ok_or_else(broken)?;
    }
    Ok(new)
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_delta_rebuilds_the_reply_and_costs_what_changed() {
        let mut random = fastrand::Rng::with_seed(1);
        let row =
            |number: u32| json!({"id": format!("{number:020}"), "state": "queued", "text": "ñ, \"é\"\n"});
        let mut rows: Vec<_> = (0..500).map(row).collect();
        let mut old = json!({"count": 0, "rows": rows}).to_string();
        for count in 1..100 {
            let at = random.usize(..rows.len());
            match count % 4 {
                0 => rows.insert(at, row(random.u32(..))),
                1 => drop(rows.remove(at)),
                2 => rows[at]["state"] = "blocked".into(),
                _ => rows[..=at].rotate_right(1),
            }
            let new = json!({"count": count, "rows": rows}).to_string();
            let parts = difference(&old, &new);
            assert_eq!(apply(&old, &parts, new.len()).as_ref(), Ok(&new));
            assert!(json!(parts).to_string().len() < 400, "{parts:?}");
            old = new;
        }
    }

    #[test]
    fn a_delta_that_does_not_fit_is_refused() {
        for (offset, length) in [(1, 1), (0, 5), (usize::MAX, usize::MAX), (0, 4)] {
            assert!(apply("éab", &[DeltaPart::Copied(offset, length)], 3).is_err());
        }
    }
}

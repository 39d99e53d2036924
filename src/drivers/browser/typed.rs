//! What holders have typed into fields. It is kept in memory while the browser runs, only so that it
//! can be kept from agents.

use std::collections::VecDeque;

use percent_encoding::percent_decode_str;
use serde::Deserialize;

pub const MASK: &str = "[hidden]";
const MAX_ENTRIES: usize = 512;
/// Bytes of a value. A longer one is no password, and its field is masked all the same.
const MAX_VALUE: usize = 16 << 10;
/// Hiding shorter text wherever it occurs would garble pages, and so give it away.
const MIN_SECRET: usize = 4;

#[derive(Default)]
pub struct Typed(VecDeque<Entry>);

#[derive(Deserialize)]
pub struct Entry {
    /// Tells one field from all others.
    pub field: String,
    pub value: String,
    /// Whether the field is for a password, a one-time code or a card.
    pub secret: bool,
}

impl Typed {
    /// Takes a field's value after a keystroke, in place of what it was on the way there.
    pub fn hear(&mut self, mut new: Entry) {
        new.value.truncate(new.value.floor_char_boundary(MAX_VALUE));
        let shortened =
            |old: &str| old.strip_prefix(&new.value).is_some_and(|lost| lost.chars().count() == 1);
        self.0.retain(|old| {
            old.field != new.field
                || (old.secret && !new.value.starts_with(&old.value) && !shortened(&old.value))
        });
        self.0.drain(..self.0.len().saturating_sub(MAX_ENTRIES - 1));
        self.0.push_back(new);
    }

    /// Whether a holder typed in this field, or typed what it now holds.
    pub fn covers(&self, field: &str, value: &str) -> bool {
        self.0.iter().any(|entry| entry.field == field || entry.value == value)
    }

    /// `text` without any secret, as typed or as encoded in an address.
    pub fn scrub(&self, text: &str) -> String {
        let secrets = self.0.iter().filter(|it| it.secret && it.value.chars().count() >= MIN_SECRET);
        let mut secrets: Vec<_> = secrets.map(|it| it.value.as_str()).collect();
        secrets.sort_by_key(|secret| std::cmp::Reverse(secret.len()));
        let hide = |text: String| secrets.iter().fold(text, |text, secret| text.replace(secret, MASK));
        let in_address = |word: &str| {
            let readings = [word.to_owned(), word.replace('+', " ")]
                .map(|it| percent_decode_str(&it).decode_utf8_lossy().into_owned());
            readings
                .into_iter()
                .find(|reading| secrets.iter().any(|secret| reading.contains(secret)))
                .map(hide)
        };
        let text = hide(text.into());
        let words = text.split_inclusive(char::is_whitespace);
        words
            .map(|word| {
                word.contains(['%', '+']).then(|| in_address(word)).flatten().unwrap_or_else(|| word.into())
            })
            .collect()
    }
}

#[test]
fn a_secret_is_hidden_as_typed_and_in_an_address_and_a_typo_is_forgotten() {
    let mut typed = Typed::default();
    for value in ["page", "pagex", "page", "page é!1"] {
        typed.hear(Entry { field: "a".into(), value: value.into(), secret: true });
    }
    typed.hear(Entry { field: "b".into(), value: "ana@example.com".into(), secret: false });
    assert_eq!(
        typed.scrub("pagex ana@example.com page é!1 /?p=page+%C3%A9%211&q /page%20%c3%a9!1 5%+1"),
        "pagex ana@example.com [hidden] /?p=[hidden]&q /[hidden] 5%+1"
    );
    assert!(typed.covers("b", "other") && typed.covers("c", "ana@example.com") && !typed.covers("c", "ana"));
}

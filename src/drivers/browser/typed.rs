//! What holders have typed into fields. It is kept in memory while the browser runs, only so that it
//! can be kept from agents.

use std::{collections::VecDeque, sync::LazyLock};

use percent_encoding::percent_decode_str;
use regex::{Captures, Regex};
use serde::Deserialize;

use crate::events::Key;

pub const MASK: &str = "[hidden]";
const MAX_ENTRIES: usize = 512;
/// Bytes of a value. A longer one is no password, and its field is masked all the same.
const MAX_VALUE: usize = 16 << 10;
/// Hiding shorter text wherever it occurs would garble pages, and so give it away.
const MIN_SECRET: usize = 4;

/// A number as pages show one: whole, in groups, or a digit to a box.
static NUMBER: LazyLock<Regex> =
    LazyLock::new(|| Regex::new("[0-9](?:[ \t\n\u{a0}|-]{0,3}[0-9]){2,}").expect("the pattern is valid"));

#[derive(Default)]
pub struct Typed {
    entries: VecDeque<Entry>,
    /// The digests of the addresses that a person has reached.
    addresses: VecDeque<Key>,
}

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
        self.entries.retain(|old| {
            old.field != new.field
                || (old.secret && !new.value.starts_with(&old.value) && !shortened(&old.value))
        });
        self.entries.drain(..self.entries.len().saturating_sub(MAX_ENTRIES - 1));
        self.entries.push_back(new);
    }

    pub fn reach(&mut self, address: &str) {
        self.addresses.push_front(Key::digest(&[address.as_bytes()]));
        self.addresses.truncate(MAX_ENTRIES);
    }

    /// An address for an agent to read. One that a person reached may carry a code or a token.
    pub fn screen(&self, address: &str) -> String {
        let theirs = self.addresses.contains(&Key::digest(&[address.as_bytes()]));
        self.scrub(&if theirs { bare(address) } else { address.into() })
    }

    /// Whether a holder typed in this field, or typed what it now holds.
    pub fn covers(&self, field: &str, value: &str) -> bool {
        self.entries.iter().any(|entry| entry.field == field || entry.value == value)
    }

    /// `text` without any secret, as typed or as encoded in an address.
    pub fn scrub(&self, text: &str) -> String {
        let secrets = self.entries.iter().filter(|it| it.secret && it.value.chars().count() >= MIN_SECRET);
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
        let text = hide(self.hide_numbers(text));
        let words = text.split_inclusive(char::is_whitespace);
        words
            .map(|word| {
                word.contains(['%', '+']).then(|| in_address(word)).flatten().unwrap_or_else(|| word.into())
            })
            .collect()
    }

    /// Three digits, as on the back of a card, are hidden only where they stand alone.
    fn hide_numbers(&self, text: &str) -> String {
        let digits = |text: &str| text.replace(|c: char| !c.is_ascii_digit(), "");
        let numeric =
            |it: &&Entry| it.secret && NUMBER.find(&it.value).is_some_and(|all| all.len() == it.value.len());
        let numbers: Vec<_> = self.entries.iter().filter(numeric).map(|it| digits(&it.value)).collect();
        let hide = |found: &Captures| {
            let (shown, all) = (&found[0], digits(&found[0]));
            let stands = |number: &String| {
                if number.len() < MIN_SECRET {
                    shown.split_whitespace().any(|it| it == number)
                } else {
                    all.contains(number)
                }
            };
            if numbers.iter().any(stands) { MASK } else { shown }.to_owned()
        };
        if numbers.is_empty() { text.into() } else { NUMBER.replace_all(text, hide).into() }
    }
}

/// An address without its query and fragment.
pub fn bare(address: &str) -> String {
    address.find(['?', '#']).map_or(address.into(), |end| format!("{}{MASK}", &address[..=end]))
}

#[test]
fn a_secret_number_is_hidden_however_the_page_groups_it() {
    let mut typed = Typed::default();
    for value in ["4000056655665556", "739 184", "862"] {
        typed.hear(Entry { field: value.into(), value: value.into(), secret: true });
    }
    assert_eq!(
        typed.scrub("card 4000 0566 5566 5556, code 7\n3\n9\n1\n8\n4, back 862, total 18620"),
        "card [hidden], code [hidden], back [hidden], total 18620"
    );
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

#[test]
fn the_last_512_values_are_hidden_from_4_characters_to_16_kib() {
    let mut typed = Typed::default();
    let values = ["first", "sand", "bay"].map(String::from).into_iter().chain(["x".repeat((16 << 10) + 1)]);
    for value in values.chain((4..513).map(|number| format!("value {number}"))) {
        typed.hear(Entry { field: value.clone(), value, secret: true });
    }
    assert_eq!(typed.scrub("first sand bay"), "first [hidden] bay");
    assert_eq!(typed.scrub(&"x".repeat((16 << 10) + 1)), "[hidden]x");
}

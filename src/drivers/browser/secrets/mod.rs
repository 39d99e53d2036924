//! Tracks what to hide from agents: the values that holders have typed, and the URLs that they visited.
//!
//! A value stays in memory only while its browser runs, and only its fingerprints are stored. The
//! fingerprints of most numbers are not stored either, and last until the host stops.

mod cipher;
mod escapes;
mod file;
mod masker;
mod recognise;
#[cfg(test)]
mod tests;

use std::collections::{HashSet, VecDeque};

use serde::{Deserialize, Serialize};
use uuid::Uuid;

use crate::events::{Digest, Secret};
use masker::{Fingerprint, Masker};
use recognise::asks_for_secret;
pub use {cipher::file_key, recognise::conceal};

pub const MASK: &str = "[hidden]";
/// The limit on each of the lists of secrets, values and URLs. They are separate, so that the others
/// cannot push out a password.
const MAX_ENTRIES: usize = 512;
const MAX_TOKENS: usize = 128;
/// The size limit of a value in bytes. A longer one is not a password, and its field is still masked.
const MAX_VALUE: usize = 16 << 10;
/// The shortest secret to mask everywhere. Masking shorter text would garble pages, and so reveal it.
const MIN_SECRET: usize = 4;
/// The lengths of payment card numbers.
const CARD_DIGITS: std::ops::RangeInclusive<usize> = 13..=19;

/// Everything that one browser hides. Each list has its newest entry last.
#[derive(Serialize, Deserialize)]
pub struct Secrets {
    salt: Secret,
    /// Passwords, codes and card numbers, which are hidden wherever they occur.
    secrets: VecDeque<Entry>,
    /// Whatever else was typed, which is hidden in fields.
    values: VecDeque<Entry>,
    /// Credentials from addresses, which are hidden wherever they occur.
    tokens: VecDeque<Entry>,
    /// The digests of the addresses that a person has reached.
    addresses: VecDeque<Digest>,
    /// Incremented on each change, to detect when a save is needed.
    #[serde(skip)]
    revision: u64,
}

#[derive(Clone, Serialize, Deserialize)]
struct Entry {
    digest: Digest,
    fingerprints: Vec<Fingerprint>,
    #[serde(skip)]
    typing: Option<Typing>,
    /// Whether the value may have been submitted. A later edit then no longer counts as fixing a typo.
    #[serde(skip)]
    submitted: bool,
    /// See [`is_memory_only`].
    #[serde(skip)]
    memory_only: bool,
}

/// A field's value after a keystroke.
#[derive(Clone, Deserialize)]
pub struct Typing {
    /// A unique id for the field.
    pub field: String,
    pub value: String,
    /// Whether the field is for a password, a one-time code or a card.
    pub secret: bool,
}

impl Default for Secrets {
    fn default() -> Self {
        Self {
            salt: Secret::derive(&[Uuid::new_v4().as_bytes()]),
            secrets: VecDeque::new(),
            values: VecDeque::new(),
            tokens: VecDeque::new(),
            addresses: VecDeque::new(),
            revision: 0,
        }
    }
}

impl Entry {
    /// Whether the value is so short that its digest would reveal it. Such an entry is never stored.
    fn is_short(&self) -> bool {
        self.typing.as_ref().is_some_and(|it| it.value.chars().count() < MIN_SECRET)
    }

    fn short_number(&self) -> Option<&String> {
        let value = &self.typing.as_ref().filter(|it| it.secret)?.value;
        (value.len() == 3 && value.bytes().all(|byte| byte.is_ascii_digit())).then_some(value)
    }

    /// Whether this entry is just an earlier state of `new`. A replaced or submitted secret is not.
    fn is_superseded_by(&self, new: &Typing) -> bool {
        let Some(old) = self.typing.as_ref().filter(|old| old.field == new.field) else { return false };
        let shortened = old.value.strip_prefix(&new.value).is_some_and(|lost| lost.chars().count() == 1);
        let edited = new.value.starts_with(&old.value) || shortened;
        !old.secret || (edited && !self.submitted)
    }
}

/// Whether a value is never stored. Anyone with the host's key could recover a number from its hash by brute
/// force, so a number is stored only if it may be a password, which must stay masked after a restart.
fn is_memory_only(Typing { value, secret, .. }: &Typing) -> bool {
    let is_number =
        value.chars().all(|c| c.is_numeric() || c.is_whitespace() || matches!(c, '-' | '.' | '/'));
    let digits = value.chars().filter(|c| c.is_numeric()).count();
    let may_be_password = *secret && digits >= MIN_SECRET && !CARD_DIGITS.contains(&digits);
    is_number && !may_be_password
}

fn push<T>(list: &mut VecDeque<T>, item: T, limit: usize) {
    list.drain(..list.len().saturating_sub(limit - 1));
    list.push_back(item);
}

impl Secrets {
    fn digest(&self, text: &str) -> Digest {
        Digest::of(&[&self.salt.0, text.as_bytes()])
    }

    /// Records a field's new value, replacing the partial values that led to it.
    pub fn record_typing(&mut self, mut new: Typing) {
        new.value.truncate(new.value.floor_char_boundary(MAX_VALUE));
        self.secrets.retain(|old| !old.is_superseded_by(&new));
        self.values.retain(|old| !old.is_superseded_by(&new));
        let fingerprints = match new.secret && new.value.chars().count() >= MIN_SECRET {
            true => Fingerprint::of_secret(&self.salt, &new.value),
            false => Vec::new(),
        };
        let digest = self.digest(&new.value);
        let list = if new.secret { &mut self.secrets } else { &mut self.values };
        let memory_only = is_memory_only(&new);
        push(
            list,
            Entry { digest, fingerprints, typing: Some(new), submitted: false, memory_only },
            MAX_ENTRIES,
        );
        self.revision += 1;
    }

    /// Records a secret that was given in one piece, outside any field.
    pub fn add(&mut self, secret: String) {
        self.record_typing(Typing { field: Uuid::new_v4().to_string(), value: secret, secret: true });
    }

    /// Records the answer to a page's `prompt()`. An answer that is not a secret is still hidden in fields.
    pub fn record_answer(&mut self, question: &str, answer: &str) {
        if !answer.is_empty() {
            let field = Uuid::new_v4().to_string();
            self.record_typing(Typing { field, value: answer.into(), secret: asks_for_secret(question) });
        }
    }

    /// Marks all secrets as submitted, because the holder has done something that may send a form.
    pub fn mark_submitted(&mut self) {
        self.secrets.iter_mut().for_each(|entry| entry.submitted = true);
    }

    /// Records a URL that a person visited, or that resulted from their action.
    pub fn record_person_url(&mut self, address: &str) {
        if conceal(address) != address {
            self.unhide_url(address);
            let digest = self.digest(address);
            push(&mut self.addresses, digest, MAX_ENTRIES);
            self.revision += 1;
        }
        self.add_tokens(recognise::tokens(address, true));
    }

    /// Records a URL that an agent probably caused, in a tab where a person's sign-in may be in progress.
    pub fn record_agent_url(&mut self, address: &str) {
        self.add_tokens(recognise::tokens(address, false));
    }

    /// Stops concealing an address, because an agent has shown that it knows it.
    pub fn unhide_url(&mut self, address: &str) {
        let digest = self.digest(address);
        self.addresses.retain(|it| *it != digest);
    }

    fn add_tokens(&mut self, tokens: Vec<String>) {
        for token in tokens {
            let token = &token[..token.floor_char_boundary(MAX_VALUE)];
            let digest = self.digest(token);
            let fingerprints = Fingerprint::of_token(&self.salt, token);
            self.tokens.retain(|it| it.digest != digest);
            let entry = Entry { digest, fingerprints, typing: None, submitted: true, memory_only: false };
            push(&mut self.tokens, entry, MAX_TOKENS);
            self.revision += 1;
        }
    }

    /// Returns a URL with its secrets masked, for an agent to read.
    pub fn mask_url(&self, address: &str) -> String {
        let scrubbed = self.scrub(address);
        if self.addresses.contains(&self.digest(address)) { conceal(&scrubbed) } else { scrubbed }
    }

    /// Whether a holder typed in this field, or typed what it now holds.
    pub fn covers(&self, field: &str, value: &str) -> bool {
        let digest = self.digest(value);
        let covers = |entry: &Entry| {
            entry.digest == digest || entry.typing.as_ref().is_some_and(|it| it.field == field)
        };
        self.secrets.iter().chain(&self.values).any(covers)
    }

    /// Returns `text` with every secret masked.
    pub fn scrub(&self, text: &str) -> String {
        self.masker().scrub(text)
    }

    /// Returns a snapshot that can mask long texts without holding the model's lock.
    pub fn masker(&self) -> Masker {
        let fingerprints = self.secrets.iter().chain(&self.tokens).flat_map(|entry| &entry.fingerprints);
        let short_numbers = self.secrets.iter().filter_map(Entry::short_number).cloned().collect();
        Masker::new(self.salt, fingerprints, short_numbers)
    }

    /// Returns the part that may be written to disk.
    fn persistent(&self) -> Self {
        let mut persistent = self.without_values();
        persistent.secrets.retain(|it| !it.memory_only);
        persistent.values.retain(|it| !it.memory_only);
        persistent
    }

    /// A copy with no values, no short entries and no repeats.
    fn without_values(&self) -> Self {
        let strip = |list: &VecDeque<Entry>| {
            let mut seen = HashSet::new();
            let mut kept = VecDeque::new();
            for entry in list.iter().rev().filter(|it| !it.is_short() && seen.insert(it.digest)) {
                kept.push_front(Entry { typing: None, ..entry.clone() });
            }
            kept
        };
        Self {
            secrets: strip(&self.secrets),
            values: strip(&self.values),
            tokens: self.tokens.clone(),
            addresses: self.addresses.clone(),
            ..*self
        }
    }

    /// Drops the plain values when the browser ends. Only three-digit secrets, which have no
    /// fingerprint, stay.
    pub fn forget_fields(&mut self) {
        let mut kept = self.without_values();
        kept.secrets.extend(self.secrets.drain(..).filter(|it| it.short_number().is_some()));
        *self = kept;
    }
}

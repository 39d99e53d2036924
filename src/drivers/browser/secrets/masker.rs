//! Finds secrets in text by their fingerprints, so that no secret has to be stored.
//!
//! A secret has a fingerprint for each form in which a page may repeat it. Every substring of a
//! fingerprint's length is compared with it: by a rolling hash first, and then by a salted SHA-256.

use std::{collections::BTreeMap, ops::Range};

use base64::{Engine, prelude::BASE64_STANDARD_NO_PAD};
use serde::{Deserialize, Serialize};

use super::{
    MASK,
    escapes::{DecodedChar, decodings},
};
use crate::events::{Digest, Secret};

/// Bytes of text that are searched at a time, which bounds the memory that a search takes.
const PIECE: usize = 512 << 10;
/// The overlap between pieces in bytes, which fits the longest secret with every character escaped.
const OVERLAP: usize = 128 << 10;
/// The shortest secret, in bytes, to search for in base64 and hexadecimal. Shorter ones match by chance.
const MIN_ENCODED: usize = 6;

/// The differences that a comparison ignores.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Fold {
    /// The amount and kind of white space.
    Spacing,
    /// Case, white space, and the separators that pages use to group characters.
    Loose,
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Fingerprint {
    fold: Fold,
    /// The length in characters, after folding.
    length: usize,
    /// Part of the rolling hash, which rules out most substrings without computing a digest.
    hint: u16,
    digest: Digest,
    /// Whether this is a base64 form, whose neighbouring characters also hold bits of the secret.
    base64: bool,
}

/// The fingerprints of all secrets at one moment.
pub struct Masker {
    salt: Secret,
    fingerprints: BTreeMap<Fold, BTreeMap<usize, Vec<Fingerprint>>>,
    /// Secrets of three digits, such as a card's security code. They are not masked inside a longer number.
    short_numbers: Vec<String>,
}

impl Fold {
    fn apply(self, letters: &[DecodedChar]) -> Vec<DecodedChar> {
        let mut folded: Vec<DecodedChar> = Vec::with_capacity(letters.len());
        for &letter in letters {
            let is_space = letter.value.is_whitespace();
            let value = match (self, letter.value) {
                (_, '\u{ad}' | '\u{200b}' | '\u{2060}' | '\u{feff}') => continue,
                (Self::Spacing, _) if is_space && folded.last().is_none_or(|it| it.value == ' ') => continue,
                (Self::Spacing, _) if is_space => ' ',
                (Self::Spacing, value) => value,
                (Self::Loose, value) if is_space || matches!(value, '+' | '-' | '|') => continue,
                (Self::Loose, value) => value.to_lowercase().next().unwrap_or(value),
            };
            folded.push(DecodedChar { value, ..letter });
        }
        folded.pop_if(|last| last.value == ' ');
        folded
    }

    /// Whether the folded text is long enough that a match is unlikely to be a coincidence.
    fn is_distinctive(self, folded: &[DecodedChar]) -> bool {
        let digits = folded.iter().filter(|it| it.value.is_ascii_digit()).count();
        let shortest = match self {
            Self::Spacing => 3,
            Self::Loose if digits == folded.len() => 4,
            Self::Loose if digits > 0 => 6,
            Self::Loose => 8,
        };
        folded.len() >= shortest
    }
}

/// The polynomial hash of every prefix of a text, from which the hash of any substring is computed.
struct Rolling {
    base: u64,
    prefixes: Vec<u64>,
}

impl Rolling {
    fn of(salt: &Secret, letters: &[DecodedChar]) -> Self {
        let base = u64::from_le_bytes(std::array::from_fn(|index| salt.0[index])) | 1;
        let mut prefixes = vec![0_u64; letters.len() + 1];
        for (index, letter) in letters.iter().enumerate() {
            prefixes[index + 1] = prefixes[index].wrapping_mul(base).wrapping_add(letter.value.into());
        }
        Self { base, prefixes }
    }

    /// Yields the hint of each substring of this length, in order.
    fn hints(&self, length: usize) -> impl Iterator<Item = u16> {
        let power = self.base.wrapping_pow(length as u32);
        self.prefixes.windows(length + 1).map(move |window| {
            let hash = window[length].wrapping_sub(window[0].wrapping_mul(power));
            // Mix the hash, or each stored hint would be a linear equation in the secret's characters.
            ((hash ^ (hash >> 32)).wrapping_mul(self.base) >> 48) as u16
        })
    }
}

fn digest(salt: &Secret, letters: &[DecodedChar]) -> Digest {
    let text: String = letters.iter().map(|it| it.value).collect();
    Digest::of(&[&salt.0, text.as_bytes()])
}

impl Fingerprint {
    fn new(salt: &Secret, fold: Fold, letters: &[DecodedChar], base64: bool) -> Option<Self> {
        let folded = Some(fold.apply(letters)).filter(|folded| fold.is_distinctive(folded))?;
        let hint = Rolling::of(salt, &folded).hints(folded.len()).next()?;
        Some(Self { fold, length: folded.len(), hint, digest: digest(salt, &folded), base64 })
    }

    /// Fingerprints a value that a page only repeats unchanged, such as a token.
    pub fn of_token(salt: &Secret, token: &str) -> Vec<Self> {
        decodings(token).filter_map(|letters| Self::new(salt, Fold::Spacing, &letters, false)).collect()
    }

    /// Fingerprints a value that a page may also regroup, encode or show in another case.
    pub fn of_secret(salt: &Secret, secret: &str) -> Vec<Self> {
        let mut forms = vec![
            (secret.to_owned(), Fold::Spacing, false),
            (secret.replace(' ', "+"), Fold::Spacing, false),
            (secret.to_owned(), Fold::Loose, false),
            // Decoding a page also decodes anything in the secret that looks like an escape, one layer early.
            (secret.replace('\\', r"\\"), Fold::Spacing, false),
            (secret.replace('&', "&amp;"), Fold::Spacing, false),
        ];
        if secret.len() >= MIN_ENCODED {
            forms.push((hex::encode(secret), Fold::Loose, false));
            // Base64 encodes groups of three bytes, so a secret has a form for each alignment.
            for skipped in 0..3 {
                let bytes = &secret.as_bytes()[skipped..];
                let mut encoded = BASE64_STANDARD_NO_PAD.encode(bytes);
                encoded.truncate(bytes.len() * 4 / 3);
                forms.push((encoded.replace('+', "-").replace('/', "_"), Fold::Spacing, true));
                forms.push((encoded, Fold::Spacing, true));
            }
        }
        forms.sort();
        forms.dedup();
        let mut all = Vec::new();
        for (form, fold, base64) in forms {
            all.extend(decodings(&form).filter_map(|letters| Self::new(salt, fold, &letters, base64)));
        }
        all
    }
}

impl Masker {
    pub fn new<'a>(
        salt: Secret,
        all: impl Iterator<Item = &'a Fingerprint>,
        short_numbers: Vec<String>,
    ) -> Self {
        let mut masker = Self { salt, fingerprints: BTreeMap::new(), short_numbers };
        for it in all {
            masker.fingerprints.entry(it.fold).or_default().entry(it.length).or_default().push(it.clone());
        }
        masker
    }

    /// Returns `text` with each secret replaced by the mask.
    pub fn scrub(&self, text: &str) -> String {
        let mut found = self.find_short_numbers(text);
        for start in (0..text.len()).step_by(PIECE).filter(|_| !self.fingerprints.is_empty()) {
            let start = text.floor_char_boundary(start);
            let piece = &text[start..text.floor_char_boundary(start + PIECE + OVERLAP)];
            found.extend(self.find(piece).into_iter().map(|it| start + it.start..start + it.end));
        }
        found.sort_by_key(|range| range.start);

        let mut masked = String::with_capacity(text.len());
        let mut done = 0;
        for range in found {
            if range.start >= done {
                masked += &text[done..range.start];
                masked += MASK;
            }
            done = done.max(range.end);
        }
        masked + &text[done..]
    }

    fn find_short_numbers(&self, text: &str) -> Vec<Range<usize>> {
        let places = self.short_numbers.iter().flat_map(|number| text.match_indices(number.as_str()));
        let stands_alone = |range: &Range<usize>| {
            !text[..range.start].ends_with(char::is_numeric)
                && !text[range.end..].starts_with(char::is_numeric)
        };
        places.map(|(start, number)| start..start + number.len()).filter(stands_alone).collect()
    }

    fn find(&self, text: &str) -> Vec<Range<usize>> {
        let mut found = Vec::new();
        for letters in decodings(text) {
            for (fold, by_length) in &self.fingerprints {
                let folded = fold.apply(&letters);
                let rolling = Rolling::of(&self.salt, &folded);
                for (&length, candidates) in by_length {
                    for (start, hint) in rolling.hints(length).enumerate() {
                        if candidates.iter().any(|it| it.hint == hint) {
                            found.extend(self.confirm(&folded, start..start + length, candidates));
                        }
                    }
                }
            }
        }
        found
    }

    /// Returns the byte range to mask, if this part of `letters` matches one of the `candidates`.
    fn confirm(
        &self,
        letters: &[DecodedChar],
        mut window: Range<usize>,
        candidates: &[Fingerprint],
    ) -> Option<Range<usize>> {
        let digest = digest(&self.salt, &letters[window.clone()]);
        if candidates.iter().find(|it| it.digest == digest)?.base64 {
            let is_base64 = |it: &&DecodedChar| it.value.is_ascii_alphanumeric() || "+/-_".contains(it.value);
            window.start -= letters[..window.start].iter().rev().take(3).take_while(is_base64).count();
            window.end += letters[window.end..].iter().take(1).take_while(is_base64).count();
        }
        Some(letters.get(window.start)?.start..letters[..window.end].last()?.end)
    }
}

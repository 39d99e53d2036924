//! Turns texts and queries into the tokens of the index.
//!
//! A word is a run of characters without white space, after [`fold`]. A record matches if each word of the query
//! is part of one of its words. To find parts, a word is indexed by the three characters that start at each of its
//! offsets, so `five` gives `fiv ive ve`, and a record is also indexed by each character that it has. FTS5's own
//! trigram tokenizer cannot find a word of one or two characters, which is most words in Chinese.

use std::collections::{BTreeSet, HashSet};

use pulldown_cmark::{Event, Options, Parser, TagEnd};
use unicode_normalization::char::{decompose_compatible, is_combining_mark};

use crate::events::WorkspaceId;

/// Marks that a query may have around a word where the text has them elsewhere, or not at all.
const EDGE_MARKS: [char; 3] = ['*', '`', '~'];

/// The distinct folded words of a query.
#[derive(Clone)]
pub struct Query {
    pub(super) words: Vec<String>,
}

impl Query {
    pub fn new(text: &str) -> Self {
        let mut words: Vec<String> = Vec::new();
        for word in fold(text).split_whitespace() {
            let bare = Some(word.trim_matches(EDGE_MARKS)).filter(|bare| !bare.is_empty()).unwrap_or(word);
            if !words.iter().any(|known| known == bare) {
                words.push(bare.into());
            }
        }
        Self { words }
    }

    /// The word that is likeliest to be rare.
    pub(super) fn longest(&self) -> Option<&str> {
        self.words.iter().rev().max_by_key(|word| word.len()).map(String::as_str)
    }
}

/// Removes differences of case, accents and width. Each character is folded by itself, so a part of a text always
/// folds to a part of the folded text. `web/src/features/search/words.ts` does the same.
pub fn fold(text: &str) -> String {
    let mut folded = String::with_capacity(text.len());
    text.chars().for_each(|character| fold_into(character, &mut folded));
    folded
}

pub fn fold_into(character: char, folded: &mut String) {
    if character.is_ascii() {
        return folded.push(character.to_ascii_lowercase());
    }
    let start = folded.len();
    // Going through upper case unites the letters that have two lower-case forms, such as σ and ς.
    for lower in character.to_lowercase().flat_map(char::to_uppercase).flat_map(char::to_lowercase) {
        decompose_compatible(lower, |part| match part {
            'ø' => folded.push('o'),
            'ł' => folded.push('l'),
            'đ' => folded.push('d'),
            _ if is_accent(part) => {}
            _ => folded.extend(part.to_lowercase()),
        });
    }
    // An accent that stands alone, such as ´, decomposes to a space.
    if &folded[start..] == " " && !character.is_whitespace() {
        folded.truncate(start);
        folded.push(character);
    }
}

/// Latin, Greek and Cyrillic accents, the optional vowels of Hebrew and Arabic, and variation selectors. In other
/// scripts a combining mark makes another word.
fn is_accent(character: char) -> bool {
    matches!(character, '\u{300}'..='\u{6ff}' | '\u{fe00}'..='\u{fe0f}') && is_combining_mark(character)
}

/// The text that a reader sees once Markdown is rendered.
pub fn without_markdown(markdown: &str) -> String {
    let mut plain = String::with_capacity(markdown.len());
    for event in Parser::new_ext(markdown, Options::ENABLE_STRIKETHROUGH | Options::ENABLE_TABLES) {
        match event {
            Event::Text(text) | Event::Code(text) | Event::Html(text) | Event::InlineHtml(text) => {
                plain += &text
            }
            Event::End(TagEnd::Emphasis | TagEnd::Strong | TagEnd::Strikethrough | TagEnd::Link) => {}
            Event::End(_) | Event::SoftBreak | Event::HardBreak => plain.push('\n'),
            _ => {}
        }
    }
    plain
}

/// What FTS5's `ascii` tokenizer is given for a text.
pub fn tokens(text: &str, workspace: WorkspaceId) -> String {
    let folded = fold(text);
    let mut tokens = workspace_token(workspace);
    let mut seen = HashSet::new();
    let mut alphabet = BTreeSet::new();
    let mut characters = Vec::new();
    for word in folded.split_whitespace().filter(|word| seen.insert(*word)) {
        characters.clear();
        characters.extend(word.chars().map(token_character));
        for start in 0..characters.len() - 1 {
            tokens.push(' ');
            tokens.extend(characters[start..].iter().take(3));
        }
        alphabet.extend(characters.iter().copied());
    }
    tokens.extend(alphabet.into_iter().flat_map(|character| [' ', character]));
    tokens
}

/// The FTS5 expression for the texts that have all the words, and are in one of `workspaces` if those are given.
pub fn expression(words: &[String], workspaces: Option<&[WorkspaceId]>) -> String {
    let mut terms: Vec<_> = words.iter().map(|word| term(word)).collect();
    if let Some(workspaces) = workspaces {
        let any: Vec<_> = workspaces.iter().map(|id| format!("\"{}\"", workspace_token(*id))).collect();
        terms.push(format!("({})", any.join(" OR ")));
    }
    terms.join(" AND ")
}

fn term(word: &str) -> String {
    let characters: Vec<char> = word.chars().map(token_character).collect();
    match characters[..] {
        [only] => format!("\"{only}\""),
        [first, second] => format!("\"{first}{second}\" *"),
        _ => format!("\"{}\"", characters.windows(3).map(String::from_iter).collect::<Vec<_>>().join(" ")),
    }
}

/// The tokenizer splits at ASCII punctuation, so that is moved to the private use area. A token therefore never
/// has a character that means something in an expression.
fn token_character(character: char) -> char {
    if character.is_ascii() && !character.is_ascii_alphanumeric() {
        return char::from_u32(0xe000 + u32::from(character)).unwrap_or(char::REPLACEMENT_CHARACTER);
    }
    character
}

/// It begins with an em space, which the tokenizer keeps and no word has.
fn workspace_token(workspace: WorkspaceId) -> String {
    format!("\u{2003}{}", workspace.0.simple())
}

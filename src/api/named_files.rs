//! Finds which changed files a conversation's own tool calls named, for a diff that may hold another's work.

use std::collections::HashSet;

use super::{Call, Result, turn_selection::Selection};
use crate::{
    events::{ConversationId, Revision, conversation::ToolKind},
    protocol::{transcript::Body, turns::TurnFile},
};

/// The most records that are read, newest first, and the most bytes that are read of a call's input.
const MAX_RECORDS: usize = 5000;
const MAX_INPUT: usize = 4 << 10;

pub(super) async fn mark_named(
    call: &Call,
    conversation: ConversationId,
    selection: &Selection,
    files: &mut [TurnFile],
) -> Result {
    let root = call.workspace(selection.workspace).map(|workspace| workspace.path).unwrap_or_default();
    let orders = selection.turns.iter().rev().flat_map(|turn| (turn.first..=turn.last).rev());
    let orders = Vec::from_iter(orders.take(MAX_RECORDS));
    let paths = Vec::from_iter(files.iter().map(|file| (file.path.clone(), file.from.clone())));
    let read = call.read(conversation, move |view, _| {
        let mut text = String::new();
        for order in orders {
            text.extend(naming_text(view.transcript(conversation).record(order, Revision::MAX)?.body));
        }
        let text = text.replace(&format!("{root}/"), "");
        let names = Names::new(&text);
        Ok(Vec::from_iter(
            paths.iter().map(|(path, from)| names.has(path) || from.iter().any(|it| names.has(it))),
        ))
    });
    for (file, named) in files.iter_mut().zip(read.await?) {
        file.named = Some(named);
    }
    Ok(())
}

/// The part of a record that names the files which a tool may have changed.
fn naming_text(body: Body) -> Option<String> {
    let Body::Tool { title, tool, input, diff, .. } = body else { return None };
    let input = match tool {
        ToolKind::Read | ToolKind::Search | ToolKind::Think | ToolKind::Fetch => return None,
        _ if diff => Vec::from_iter(input.lines().filter_map(|line| line.strip_prefix("+++ "))).join("\n"),
        _ => input[..input.floor_char_boundary(MAX_INPUT)].into(),
    };
    Some(format!("{title}\n{input}\n"))
}

struct Names<'a> {
    text: &'a str,
    words: HashSet<&'a str>,
}

fn is_separator(character: char) -> bool {
    character.is_whitespace() || "\"'`<>|&;,:=()[]{}\\".contains(character)
}

impl<'a> Names<'a> {
    fn new(text: &'a str) -> Self {
        Self { text, words: text.split(is_separator).map(|word| word.trim_start_matches("./")).collect() }
    }

    fn has(&self, path: &str) -> bool {
        if path.contains(is_separator) { self.text.contains(path) } else { self.words.contains(path) }
    }
}

#[test]
fn a_path_counts_only_as_a_whole_word() {
    let names = Names::new("echo hi >./a.txt; cp \"my notes.md\" src/b.rs\n");
    assert!(["a.txt", "my notes.md", "src/b.rs"].iter().all(|path| names.has(path)));
    assert!(["b.rs", "src/b", "notes", "other notes.md"].iter().all(|path| !names.has(path)));
}

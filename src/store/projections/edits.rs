//! Finds the files that an agent edited, from the diffs of its tool calls.

use std::collections::BTreeMap;

use super::transcript::Transcript;
use crate::{
    events::{Revision, conversation::*},
    protocol::chat::EditedFile,
    store::Result,
};

/// Only this many of the latest records in a range are read.
const MAX_RECORDS: usize = 2000;
const MAX_FILES: usize = 200;
/// How much of each diff is searched for the names of files.
const MAX_DIFF: usize = 64 << 10;

impl Transcript<'_> {
    /// The files that completed calls edited, in the records after one order and up to another.
    pub fn edits(&self, after: Order, through: Order) -> Result<Vec<EditedFile>> {
        let mut files = BTreeMap::new();
        let orders = after.saturating_add(1)..=through.min(self.highest_order()?);
        for order in orders.rev().take(MAX_RECORDS) {
            let outline = self.view.outline(self.id, order, Revision::MAX)?;
            if outline.length(Part::Input) > 0
                && let Some(Head::Tool(Tool { diff: true, status: ToolStatus::Completed, .. })) =
                    self.head(&outline)?
            {
                for path in paths_in(&self.read(&outline, Part::Input, 0, MAX_DIFF)?) {
                    if files.len() < MAX_FILES {
                        files.entry(path.to_owned()).or_insert(order);
                    }
                }
            }
        }
        Ok(files.into_iter().map(|(path, order)| EditedFile { path, order }).collect())
    }
}

/// A changed line can begin with `+++` too, so a header counts only between `---` and a hunk.
fn paths_in(diff: &str) -> Vec<&str> {
    let lines: Vec<_> = diff.lines().collect();
    let headers = lines.windows(3).filter(|it| it[0].starts_with("--- ") && it[2].starts_with("@@"));
    headers.filter_map(|it| it[1].strip_prefix("+++ ")).collect()
}

#[test]
fn only_headers_name_files() {
    let diff = "--- a\n+++ a\n@@ -1,2 +1,2 @@\n--- old\n+++ new\n same\n--- /dev/null\n+++ b c\n@@ -0,0 +1 @@\n+one\n";
    assert_eq!(paths_in(diff), ["a", "b c"]);
}

//! Finds a line of a diff in another version of its file, by its text and its neighbours.

use crate::protocol::git::DiffLine;

/// How many lines on each side identify a line.
const CONTEXT: usize = 3;

/// Returns the index of the line in `file`. Of several places with the same neighbours, the nearest to the
/// line's number wins. A line whose neighbours have changed must be unique, and be more than punctuation.
pub fn find_line(file: &[u8], line: &DiffLine) -> Option<usize> {
    let text = String::from_utf8_lossy(file);
    let rows: Vec<_> = text.lines().collect();
    let before = &line.before[line.before.len().saturating_sub(CONTEXT)..];
    let after = &line.after[..line.after.len().min(CONTEXT)];
    let has = |start: Option<usize>, wanted: &[String]| {
        start.and_then(|start| rows.get(start..start + wanted.len())).is_some_and(|found| found == wanted)
    };
    let same_text = || rows.iter().enumerate().filter(|(_, row)| **row == line.text).map(|(index, _)| index);
    let exact = same_text()
        .filter(|index| has(index.checked_sub(before.len()), before) && has(Some(index + 1), after));
    exact.min_by_key(|index| (*index as u64 + 1).abs_diff(line.number)).or_else(|| {
        let is_distinct = same_text().count() == 1 && line.text.contains(char::is_alphanumeric);
        same_text().next().filter(|_| is_distinct)
    })
}

/// Describes the line of `file` at `index`, for [`find_line`].
pub fn describe_line(file: &[u8], index: usize, removed: bool) -> Option<DiffLine> {
    let text = String::from_utf8_lossy(file);
    let start = index.saturating_sub(CONTEXT);
    let mut rows = text.lines().skip(start).map(String::from);
    Some(DiffLine {
        removed,
        number: index as u64 + 1,
        before: rows.by_ref().take(index - start).collect(),
        text: rows.next()?,
        after: rows.take(CONTEXT).collect(),
    })
}

#[test]
fn a_line_is_found_by_its_neighbours_or_by_being_unique() {
    let file = b"fn a() {\r\n  one\r\n}\r\nfn b() {\r\n  two\r\n}\r\n";
    let line = |index| describe_line(file, index, false).unwrap();
    assert_eq!(find_line(&[b"use x;\n", &file[..]].concat(), &line(5)), Some(6));
    assert_eq!(find_line(b"  two\n}\n", &line(4)), Some(0));
    assert_eq!(find_line(b"  two\n}\n", &line(5)), None);
    assert_eq!(find_line(b"  two\n  two\n", &line(4)), None);
    assert_eq!(describe_line(file, 6, false), None);
}

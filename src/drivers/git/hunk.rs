//! One hunk of a unified diff, kept as bytes, so that text that is not UTF-8 and line endings survive.

use memchr::memmem;

#[derive(Clone, Copy, PartialEq)]
enum Sign {
    Context,
    Removed,
    Added,
}

pub struct Hunk {
    /// How many lines of the old file come before the hunk.
    old_offset: usize,
    new_offset: usize,
    /// Each line has its line ending, unless the file ends without one.
    lines: Vec<(Sign, Vec<u8>)>,
}

impl Hunk {
    /// Finds the hunk that a controller was shown as `shown`, from its `@@` line to its last line break.
    pub fn find(patch: &[u8], shown: &str) -> Option<Self> {
        split(patch).into_iter().find(|hunk| String::from_utf8_lossy(hunk) == shown).and_then(Self::parse)
    }

    /// Follows the line at `index` of a patch's old file into its new file, or `backward`. Returns its index
    /// there, or `None` if the patch changed it.
    pub fn follow_line(patch: &[u8], index: usize, backward: bool) -> Option<usize> {
        // The two files have the same lines from these indexes up to the next change.
        let mut old = 0;
        let mut new = 0;
        for hunk in split(patch).into_iter().filter_map(Self::parse) {
            let hunk = if backward { hunk.reversed() } else { hunk };
            if index < hunk.old_offset {
                break;
            }
            (old, new) = (hunk.old_offset, hunk.new_offset);
            for (sign, _) in hunk.lines {
                if old == index && sign != Sign::Added {
                    return (sign == Sign::Context).then_some(new);
                }
                old += usize::from(sign != Sign::Added);
                new += usize::from(sign != Sign::Removed);
            }
        }
        (index + new).checked_sub(old)
    }

    /// Returns `None` for a hunk that was cut short.
    fn parse(text: &[u8]) -> Option<Self> {
        let mut rows = text.strip_suffix(b"\n")?.split(|&byte| byte == b'\n');
        let header = String::from_utf8_lossy(rows.next()?);
        let mut ranges = header.split(' ').skip(1);
        let (old_offset, old_count) = parse_range(ranges.next()?.strip_prefix('-')?)?;
        let (new_offset, new_count) = parse_range(ranges.next()?.strip_prefix('+')?)?;
        let mut lines: Vec<(Sign, Vec<u8>)> = Vec::new();
        for row in rows {
            let (first, body) = row.split_first()?;
            let sign = match first {
                b' ' => Sign::Context,
                b'-' => Sign::Removed,
                b'+' => Sign::Added,
                b'\\' => {
                    lines.last_mut()?.1.pop();
                    continue;
                }
                _ => return None,
            };
            lines.push((sign, [body, b"\n"].concat()));
        }
        let hunk = Self { old_offset, new_offset, lines };
        (hunk.old_lines().count() == old_count && hunk.new_lines().count() == new_count).then_some(hunk)
    }

    fn old_lines(&self) -> impl Iterator<Item = &[u8]> {
        self.lines.iter().filter(|(sign, _)| *sign != Sign::Added).map(|(_, line)| line.as_slice())
    }

    fn new_lines(&self) -> impl Iterator<Item = &[u8]> {
        self.lines.iter().filter(|(sign, _)| *sign != Sign::Removed).map(|(_, line)| line.as_slice())
    }

    /// Returns the hunk that takes this one back.
    pub fn reversed(mut self) -> Self {
        for (sign, _) in &mut self.lines {
            *sign = match sign {
                Sign::Context => Sign::Context,
                Sign::Removed => Sign::Added,
                Sign::Added => Sign::Removed,
            };
        }
        Self { old_offset: self.new_offset, new_offset: self.old_offset, lines: self.lines }
    }

    /// Returns a patch of this hunk alone. `path` is relative to the top of the repository.
    pub(super) fn to_patch(&self, path: &[u8]) -> Vec<u8> {
        let name: String = path.iter().map(|byte| format!("\\{byte:03o}")).collect();
        let old_count = self.old_lines().count();
        let new_count = self.new_lines().count();
        let old_start = self.old_offset + usize::from(old_count > 0);
        // git looks for the lines at the new position. The diff's own new position counts the hunks that are
        // left out here, and could lead git to another copy of the same lines.
        let new_start = self.old_offset + 1;
        let mut patch = format!(
            "diff --git \"a/{name}\" \"b/{name}\"\n--- \"a/{name}\"\n+++ \"b/{name}\"\n\
             @@ -{old_start},{old_count} +{new_start},{new_count} @@\n"
        )
        .into_bytes();
        for (sign, line) in &self.lines {
            patch.push(match sign {
                Sign::Context => b' ',
                Sign::Removed => b'-',
                Sign::Added => b'+',
            });
            patch.extend(line);
            if !line.ends_with(b"\n") {
                patch.extend(b"\n\\ No newline at end of file\n");
            }
        }
        patch
    }

    /// Applies the hunk at its own position. Returns `None` if `file` has other lines there.
    pub fn apply(&self, file: &[u8]) -> Option<Vec<u8>> {
        let before = file.split_inclusive(|&byte| byte == b'\n').take(self.old_offset);
        self.apply_at(file, before.map(<[u8]>::len).sum())
    }

    /// Like [`Self::apply`], for a file that has been edited since the diff was made: the hunk's lines may
    /// have moved, as long as the file has them only once. The hunk must have been made with context.
    pub fn apply_moved(&self, file: &[u8]) -> Option<Vec<u8>> {
        let old = self.old_lines().collect::<Vec<_>>().concat();
        let lacks_context = |line: Option<&(Sign, Vec<u8>)>| line.is_some_and(|it| it.0 != Sign::Context);
        // A hunk lacks context only where the file starts or ends.
        let is_first = lacks_context(self.lines.first());
        if lacks_context(self.lines.last()) {
            let before = file.strip_suffix(old.as_slice())?;
            let fits = before.is_empty() || (!is_first && before.ends_with(b"\n"));
            return self.apply_at(file, before.len()).filter(|_| fits);
        }
        if is_first {
            return self.apply_at(file, 0);
        }
        // With a line break before both, a match can begin only where a line does.
        let text = [b"\n", file].concat();
        let wanted = [b"\n", old.as_slice()].concat();
        let start = memmem::find(&text, &wanted)?;
        let is_unique = memmem::find(&text[start + 1..], &wanted).is_none();
        self.apply_at(file, start).filter(|_| is_unique)
    }

    /// `start` counts bytes. Where git converts line endings, the diff has LF and the file has CRLF. The lines
    /// that stay keep their endings, and new ones get the ending that most lines around them have.
    fn apply_at(&self, file: &[u8], start: usize) -> Option<Vec<u8>> {
        let (before, rest) = file.split_at_checked(start)?;
        let mut present = rest.split_inclusive(|&byte| byte == b'\n');
        let mut found = Vec::new();
        let mut converted = 0;
        for expected in self.old_lines() {
            let line = present.next()?;
            if line != expected {
                if line != with_crlf(expected) {
                    return None;
                }
                converted += 1;
            }
            found.push(line);
        }
        let uses_crlf = 2 * converted > found.iter().filter(|line| line.ends_with(b"\n")).count();
        let after = rest.get(found.iter().map(|line| line.len()).sum::<usize>()..)?;
        let mut found = found.into_iter();
        let mut result = before.to_vec();
        for (sign, line) in &self.lines {
            match sign {
                Sign::Context => result.extend(found.next()?),
                Sign::Removed => drop(found.next()),
                Sign::Added if uses_crlf => result.extend(with_crlf(line)),
                Sign::Added => result.extend(line),
            }
        }
        result.extend_from_slice(after);
        Some(result)
    }
}

/// Returns the text of each hunk in the patch of one file.
fn split(patch: &[u8]) -> Vec<&[u8]> {
    let starts: Vec<_> = memmem::find_iter(patch, b"\n@@ ").map(|at| at + 1).collect();
    let ends = starts.iter().copied().skip(1).chain([patch.len()]);
    starts.iter().zip(ends).map(|(&start, end)| &patch[start..end]).collect()
}

fn with_crlf(line: &[u8]) -> Vec<u8> {
    match line.strip_suffix(b"\n") {
        Some(body) if !body.ends_with(b"\r") => [body, b"\r\n"].concat(),
        _ => line.to_vec(),
    }
}

/// Parses `START,COUNT` into the number of lines before the range, and the count.
fn parse_range(range: &str) -> Option<(usize, usize)> {
    let (start, count) = range.split_once(',').unwrap_or((range, "1"));
    let start: usize = start.parse().ok()?;
    let count: usize = count.parse().ok()?;
    // An empty range names the line before it.
    Some((start.checked_sub(usize::from(count > 0))?, count))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn revert_moved(hunk: &str, file: &str) -> Option<String> {
        let hunk = Hunk::find(format!("+++ b/file\n{hunk}").as_bytes(), hunk)?.reversed();
        hunk.apply_moved(file.as_bytes()).map(|bytes| String::from_utf8(bytes).unwrap())
    }

    #[test]
    fn a_hunk_follows_its_lines_unless_they_are_gone_or_ambiguous() {
        let middle = "@@ -1,3 +1,3 @@\n a\n-old\n+new\n b\n";
        assert_eq!(revert_moved(middle, "x\na\nnew\nb\n").unwrap(), "x\na\nold\nb\n");
        for file in ["a\nnewer\nb\n", "x\nxa\nnew\nb\n", "a\nnew\nb\na\nnew\nb\n"] {
            assert_eq!(revert_moved(middle, file), None, "{file:?}");
        }
    }

    #[test]
    fn lines_deleted_at_either_end_come_back_only_once() {
        for (hunk, restored) in [("@@ -1,2 +1 @@\n a\n-z\n", "a\nz\n"), ("@@ -1,2 +1 @@\n-z\n a\n", "z\na\n")]
        {
            assert_eq!(revert_moved(hunk, "a\n").unwrap(), restored);
            assert_eq!(revert_moved(hunk, restored), None);
        }
    }

    #[test]
    fn a_line_is_followed_through_a_patch_both_ways() {
        let patch = b"+++ b/file\n@@ -2,2 +2,3 @@\n b\n-c\n+C\n+D\n@@ -6,0 +8 @@\n+new\n";
        let follow = |backward| Vec::from_iter((0..8).map(|index| Hunk::follow_line(patch, index, backward)));
        assert_eq!(follow(false), [Some(0), Some(1), None, Some(4), Some(5), Some(6), Some(8), Some(9)]);
        assert_eq!(follow(true), [Some(0), Some(1), None, None, Some(3), Some(4), Some(5), None]);
    }

    #[test]
    fn a_hunk_that_was_cut_short_is_not_found() {
        for cut in ["@@ -1,2 +1,2 @@\n a\n-old\n", "@@ -1,2 +1,2 @@\n a\n-old\n+ne"] {
            assert!(Hunk::find(format!("+++ b/file\n{cut}").as_bytes(), cut).is_none());
        }
    }
}

//! Reads and saves text files for the editor. The editor sees LF line endings and no byte order mark, and
//! a save restores the file's own.

use std::time::Duration;

use similar::{ChangeTag, TextDiff};

use super::{Part, Replacing, Result, Workspace, changed};
use crate::{
    events::Digest,
    protocol::{Code, files::FileContent},
};

const MAX_TEXT: usize = 5 << 20;
const BOM: char = '\u{feff}';

pub async fn read(workspace: &dyn Workspace, path: &str) -> Result<FileContent> {
    Ok(match read_raw(workspace, path).await? {
        Ok(raw) => FileContent::Text { sha256: Digest::of(&[raw.as_bytes()]), text: normalize(&raw) },
        Err(not_text) => not_text,
    })
}

/// Replaces the part's target, and returns the new digest. The caller removes the part after a failure.
pub async fn save(workspace: &dyn Workspace, part: Part, text: String, expected: Digest) -> Result<Digest> {
    check_length(&text)?;
    let path = &part.target;
    let old = read_raw(workspace, path).await?.map_err(|_| changed(path))?;
    let found = Digest::of(&[old.as_bytes()]);
    // The file already has this text, as when a save is retried after its reply was lost.
    if normalize(&old) == text {
        return Ok(found);
    } else if found != expected {
        return Err(changed(path));
    }
    write(workspace, &part, old, text, Replacing::Only(expected)).await
}

/// Creates the part's target, with the line endings and byte order mark of `like` if that is a text file.
pub async fn create(workspace: &dyn Workspace, part: Part, text: String, like: Option<&str>) -> Result {
    check_length(&text)?;
    let model = match like {
        Some(like) => read_raw(workspace, like).await.ok().and_then(|raw| raw.ok()),
        None => None,
    };
    write(workspace, &part, model.unwrap_or_default(), text, Replacing::Nothing).await.map(drop)
}

fn check_length(text: &str) -> Result {
    if text.len() > MAX_TEXT {
        return Err(
            Code::TooLarge.because("The text is over the limit of 5 MiB for a save. Upload it as a file.")
        );
    }
    Ok(())
}

async fn write(
    workspace: &dyn Workspace,
    part: &Part,
    model: String,
    text: String,
    over: Replacing,
) -> Result<Digest> {
    let new = tokio::task::spawn_blocking(move || restyle(&model, &text))
        .await
        .map_err(|error| Code::Internal.because(error))?;
    let digest = Digest::of(&[new.as_bytes()]);
    workspace.write_part(part, 0, new.into()).await?;
    workspace.sync_part(part).await?;
    workspace.place_part(part, over).await?;
    Ok(digest)
}

async fn read_raw(workspace: &dyn Workspace, path: &str) -> Result<std::result::Result<String, FileContent>> {
    let source = workspace.open(path).await?;
    let size = source.size();
    if size > MAX_TEXT as u64 {
        return Ok(Err(FileContent::Large { size }));
    }
    let text = String::from_utf8(source.read(0, MAX_TEXT).await?).ok();
    Ok(text.filter(|text| !text.contains('\0')).ok_or(FileContent::Binary { size }))
}

fn normalize(raw: &str) -> String {
    raw.strip_prefix(BOM).unwrap_or(raw).replace("\r\n", "\n")
}

/// Gives `text` the line endings and byte order mark of `old`. With mixed endings, a kept line keeps its own.
fn restyle(old: &str, text: &str) -> String {
    let (bom, body) = old.strip_prefix(BOM).map_or((None, old), |body| (Some(BOM), body));
    let ends: Vec<_> = body.split_inclusive('\n').map(|line| line.ends_with("\r\n")).collect();
    let crlf_count = ends.iter().filter(|&&crlf| crlf).count();
    let all = body.matches('\n').count();
    let mut styled = String::from_iter(bom);
    let mut write = |line: &str, crlf: bool| match line.strip_suffix('\n').filter(|_| crlf) {
        Some(line) => styled.extend([line, "\r\n"]),
        None => styled.push_str(line),
    };

    let before = normalize(old);
    let after = text.split_inclusive('\n').collect::<Vec<_>>();
    if crlf_count == 0 || crlf_count == all {
        after.iter().for_each(|line| write(line, crlf_count > 0));
    } else {
        let before: Vec<_> = before.split_inclusive('\n').collect();
        let diff = TextDiff::configure().timeout(Duration::from_secs(2)).diff_slices(&before, &after);
        for change in diff.iter_all_changes().filter(|change| change.tag() != ChangeTag::Delete) {
            write(change.value(), change.old_index().map_or(crlf_count * 2 > all, |line| ends[line]));
        }
    }
    styled
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_save_keeps_line_endings_and_the_byte_order_mark() {
        for (old, text, saved) in [
            ("a\nb", "a\nB", "a\nB"),
            ("\u{feff}a\r\nb\r\n", "a\nnew\nb\n", "\u{feff}a\r\nnew\r\nb\r\n"),
            ("a\r\nb\nc\r\nd\re", "a\nb\nnew\nc\nd\re", "a\r\nb\nnew\r\nc\r\nd\re"),
            ("", "a\n", "a\n"),
        ] {
            assert_eq!(restyle(old, text), saved);
        }
    }

    #[test]
    fn any_file_survives_the_editor_untouched() {
        let mut random = fastrand::Rng::with_seed(4);
        for _ in 0..2000 {
            let file: String = (0..random.usize(..12))
                .map(|_| ["a", "\n", "\r", "\r\n", "\u{feff}"][random.usize(..5)])
                .collect();
            assert_eq!(restyle(&file, &normalize(&file)), file);
        }
    }
}

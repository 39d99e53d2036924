//! Renders a transcript record as Markdown, for an export.

use pulldown_cmark::{CodeBlockKind, Event, Parser, Tag};

use crate::{events::conversation::fenced, protocol::transcript::*};

/// The opening and closing marks of the HTML blocks that a blank line does not end.
const HTML_BLOCKS: [(&str, &str); 8] = [
    ("<!--", "-->"),
    ("<![cdata[", "]]>"),
    ("<!", ">"),
    ("<?", "?>"),
    ("<pre", "</pre>"),
    ("<script", "</script>"),
    ("<style", "</style>"),
    ("<textarea", "</textarea>"),
];

pub fn markdown(record: &TranscriptRecord) -> String {
    let block = |text: &str, language| {
        if text.is_empty() { String::new() } else { format!("{}\n\n", fenced(text, language)) }
    };
    let whole = match &record.body {
        Body::User { .. } | Body::Agent | Body::Plan { .. } | Body::File { .. } => {
            format!("{}\n\n{}", close_last_block(record.text.trim()), record.heading())
        }
        Body::Tool { title, status, input, diff, .. } => {
            let input = block(if input.is_empty() { title } else { input }, if *diff { "diff" } else { "" });
            format!("**Tool call, {status}**\n\n{input}{}", block(&record.text, ""))
        }
        Body::Thought | Body::Answer { .. } | Body::Notice { .. } | Body::Deleted => {
            record.heading().lines().chain(record.text.lines()).map(|line| format!("> {line}\n")).collect()
        }
    };
    close_last_block(whole.trim())
}

/// Closes the last block of `text` if it would swallow what follows. A stopped reply often ends inside a
/// block.
fn close_last_block(text: &str) -> String {
    // Markdown treats a lone carriage return as a line end. Replacing it keeps the offsets the same.
    let probe = format!("{}\n\nnext", text.replace('\r', "\n"));
    let open = Parser::new(&probe).into_offset_iter().find(|(_, range)| range.end == probe.len());
    let ending = match open {
        Some((Event::Start(Tag::CodeBlock(CodeBlockKind::Fenced(_))), range)) => {
            let source = probe[range].trim_start();
            let mark = if source.starts_with('~') { '~' } else { '`' };
            Some(&source[..source.len() - source.trim_start_matches(mark).len()])
        }
        Some((Event::Start(Tag::HtmlBlock), range)) => {
            let source = probe[range].trim_start().to_ascii_lowercase();
            HTML_BLOCKS.iter().find(|(start, _)| source.starts_with(start)).map(|(_, end)| *end)
        }
        _ => None,
    };
    ending.map_or_else(|| text.into(), |ending| format!("{text}\n{ending}"))
}

#[test]
fn only_a_block_that_would_swallow_the_next_record_is_closed() {
    for (text, added) in [
        ("Here:\n\n```rust\nfn main() {", "\n```"),
        ("````md\n```\ninner\n```", "\n````"),
        ("  ~~~\n```", "\n~~~"),
        ("```\r\ncode\r\n", "\n```"),
        ("<!-- a note", "\n-->"),
        ("<SCRIPT>\nlet a;", "\n</script>"),
        ("```\ndone\n```", ""),
        ("```\r\ndone\r\n```", ""),
        ("- ```js\n  in a list", ""),
        ("> ```\n> in a quotation", ""),
        ("    ```\n\nand ``` in a line", ""),
        ("<div>", ""),
        ("", ""),
    ] {
        assert_eq!(close_last_block(text), format!("{text}{added}"));
    }
}

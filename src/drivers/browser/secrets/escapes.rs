//! Decodes the escapes with which a page may repeat text: those of URLs, string literals and HTML.

/// How many layers of escapes are decoded, as for JSON inside JSON inside a URL.
const MAX_LAYERS: usize = 4;
/// The length of the longest escape, which is the HTML entity `&CounterClockwiseContourIntegral;`.
const LONGEST: usize = 33;

/// A decoded character, and its byte range in the original text.
#[derive(Clone, Copy)]
pub struct DecodedChar {
    pub value: char,
    pub start: usize,
    pub end: usize,
}

/// Yields `text` as written, and then with one more layer of escapes decoded each time.
pub fn decodings(text: &str) -> impl Iterator<Item = Vec<DecodedChar>> {
    let letter = |(start, value): (usize, char)| DecodedChar { value, start, end: start + value.len_utf8() };
    let written: Vec<_> = text.char_indices().map(letter).collect();
    std::iter::successors(Some(written), |last| Some(unescape(last)).filter(|next| next.len() < last.len()))
        .take(1 + MAX_LAYERS)
}

fn unescape(mut letters: &[DecodedChar]) -> Vec<DecodedChar> {
    let mut plain = Vec::with_capacity(letters.len());
    while let Some(&first) = letters.first() {
        let escape = matches!(first.value, '%' | '\\' | '&').then(|| {
            let ahead = letters.iter().take(LONGEST).map(|it| it.value).take_while(char::is_ascii);
            decode(&ahead.collect::<String>())
        });
        let (value, length) = escape.flatten().unwrap_or((first.value, 1));
        plain.push(DecodedChar { value, start: first.start, end: letters[length - 1].end });
        letters = &letters[length..];
    }
    plain
}

/// Decodes the escape at the start of this ASCII text. Returns its character and its length.
fn decode(text: &str) -> Option<(char, usize)> {
    utf8(text, "%")
        .or_else(|| utf8(text, "\\x"))
        .or_else(|| utf16(text))
        .or_else(|| braced(text))
        .or_else(|| html_entity(text))
        .or_else(|| match text.strip_prefix('\\')?.chars().next()? {
            'n' | 'r' | 't' => Some((' ', 2)),
            sign if !sign.is_ascii_alphanumeric() => Some((sign, 2)),
            _ => None,
        })
}

/// Parses consecutive escapes that each consist of `prefix` and `digits` hexadecimal digits.
fn run(text: &str, prefix: &str, digits: usize) -> Vec<u16> {
    let number = |escape: &[u8]| {
        let hex = str::from_utf8(escape).ok()?.strip_prefix(prefix)?;
        u16::from_str_radix(hex, 16).ok()
    };
    text.as_bytes().chunks_exact(prefix.len() + digits).map_while(number).collect()
}

/// Decodes byte escapes as UTF-8. A byte that starts no valid character is read as Latin-1.
fn utf8(text: &str, prefix: &str) -> Option<(char, usize)> {
    let bytes: Vec<_> = run(text, prefix, 2).into_iter().map(|byte| byte as u8).collect();
    let width = prefix.len() + 2;
    Some(match bytes.utf8_chunks().next()?.valid().chars().next() {
        Some(value) => (value, value.len_utf8() * width),
        None => (char::from(bytes[0]), width),
    })
}

fn utf16(text: &str) -> Option<(char, usize)> {
    let value = char::decode_utf16(run(text, "\\u", 4)).next()?.ok()?;
    Some((value, value.len_utf16() * 6))
}

/// Decodes an escape such as `\u{1f30a}`.
fn braced(text: &str) -> Option<(char, usize)> {
    let (digits, rest) = text.strip_prefix("\\u{")?.split_once('}')?;
    let value = char::from_u32(u32::from_str_radix(digits, 16).ok()?)?;
    Some((value, text.len() - rest.len()))
}

/// Decodes a named or numeric HTML entity that stands for one character.
fn html_entity(text: &str) -> Option<(char, usize)> {
    let entity = &text[..=text.find(';')?];
    let value = html_escape::decode_html_entities(entity).parse().ok()?;
    Some((value, entity.len()))
}

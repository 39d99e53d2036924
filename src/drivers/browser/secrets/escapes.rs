//! Undoes the escapes with which a page may repeat text: those of addresses, string literals and HTML.

/// Layers of escapes that are undone, as in JSON inside JSON inside an address.
const MAX_LAYERS: usize = 4;
const ENTITIES: [(&str, char); 6] =
    [("&amp;", '&'), ("&lt;", '<'), ("&gt;", '>'), ("&quot;", '"'), ("&apos;", '\''), ("&nbsp;", ' ')];
/// Characters in the longest escape, which is four bytes written as `\xNN`.
const LONGEST: usize = 16;

/// A character, and the bytes of the original text that stand for it.
#[derive(Clone, Copy)]
pub struct Letter {
    pub value: char,
    pub start: usize,
    pub end: usize,
}

/// `text` as it is written, and then with one more layer of escapes undone each time.
pub fn readings(text: &str) -> impl Iterator<Item = Vec<Letter>> {
    let letter = |(start, value): (usize, char)| Letter { value, start, end: start + value.len_utf8() };
    let written: Vec<_> = text.char_indices().map(letter).collect();
    std::iter::successors(Some(written), |last| Some(unescape(last)).filter(|next| next.len() < last.len()))
        .take(1 + MAX_LAYERS)
}

fn unescape(mut letters: &[Letter]) -> Vec<Letter> {
    let mut plain = Vec::with_capacity(letters.len());
    while let Some(&first) = letters.first() {
        let escape = matches!(first.value, '%' | '\\' | '&').then(|| {
            let ahead = letters.iter().take(LONGEST).map(|it| it.value).take_while(char::is_ascii);
            decode(&ahead.collect::<String>())
        });
        let (value, length) = escape.flatten().unwrap_or((first.value, 1));
        plain.push(Letter { value, start: first.start, end: letters[length - 1].end });
        letters = &letters[length..];
    }
    plain
}

/// The character that the escape at the start of this ASCII text stands for, and the escape's length.
fn decode(text: &str) -> Option<(char, usize)> {
    utf8(text, "%")
        .or_else(|| utf8(text, "\\x"))
        .or_else(|| utf16(text))
        .or_else(|| numbered(text, "\\u{", 16, '}'))
        .or_else(|| numbered(text, "&#x", 16, ';'))
        .or_else(|| numbered(text, "&#", 10, ';'))
        .or_else(|| ENTITIES.iter().find(|(name, _)| text.starts_with(name)).map(|it| (it.1, it.0.len())))
        .or_else(|| match text.strip_prefix('\\')?.chars().next()? {
            'n' | 'r' | 't' => Some((' ', 2)),
            sign if !sign.is_ascii_alphanumeric() => Some((sign, 2)),
            _ => None,
        })
}

/// The numbers in a run of escapes, each of which is `prefix` and so many hexadecimal digits.
fn run(text: &str, prefix: &str, digits: usize) -> Vec<u16> {
    let number = |escape: &[u8]| {
        let hex = str::from_utf8(escape).ok()?.strip_prefix(prefix)?;
        u16::from_str_radix(hex, 16).ok()
    };
    text.as_bytes().chunks_exact(prefix.len() + digits).map_while(number).collect()
}

/// A byte that begins no UTF-8 character is read as Latin-1.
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

fn numbered(text: &str, prefix: &str, radix: u32, end: char) -> Option<(char, usize)> {
    let (digits, _) = text.strip_prefix(prefix)?.split_once(end)?;
    let value = char::from_u32(u32::from_str_radix(digits, radix).ok()?)?;
    Some((value, prefix.len() + digits.len() + 1))
}

//! Heuristics for which parts of a URL may be credentials, and whether a prompt asks for one.

use percent_encoding::percent_decode_str;
use url::Url;

use super::MASK;

/// Substrings of the parameter names and path segments that come before a credential.
const CREDENTIAL_STEMS: &str = "assertion auth callback code confirm credential invit jwt key login magic nonce \
    otp pass reset saml secret session sig state ticket token verif";
/// Prefixes of the words with which a prompt asks for a secret.
const SECRET_STEMS: &str = "apikey contrase credenc credential geheim hasło kennwort lösenord mnemonic passcode \
    passkey passphrase passw schlüssel secret segredo senha wachtwoord парол";
const SECRET_WORDS: &str =
    "2fa chave chiave clave cle clé cvc cvv jeton mfa otp pass pin pwd token totp ключ";
/// These are looked for anywhere, since some languages put no spaces between words.
const SECRET_PHRASES: [&str; 10] = [
    "card number",
    "mot de passe",
    "recovery phrase",
    "seed phrase",
    "密码",
    "密碼",
    "密钥",
    "验证码",
    "パスワード",
    "비밀번호",
];
/// A code is a secret unless one of these words is beside it.
const PUBLIC_CODES: &str = "area color colour country coupon currency discount language post postal product \
    promo source zip";
/// A key is a secret unless one of these words is beside it.
const PUBLIC_KEYS: &str = "cache foreign issue partition public shortcut sort translation";

/// Whether the message of a page's `prompt()` asks for a password, a code, a key or the like.
pub fn asks_for_secret(message: &str) -> bool {
    names_secret(message) || names_secret(&split_camel_case(message))
}

fn names_secret(message: &str) -> bool {
    let message = message.to_lowercase();
    let words: Vec<_> = message.split(|c: char| !c.is_alphanumeric()).filter(|it| !it.is_empty()).collect();
    let is_in = |list: &str, word: &str| list.split(' ').any(|it| it == word);
    let is_secret = |(index, word): (usize, &&str)| {
        let beside = &words[index.saturating_sub(1)..words.len().min(index + 2)];
        let is_beside = |list: &str| beside.iter().any(|it| is_in(list, it));
        SECRET_STEMS.split(' ').any(|stem| word.starts_with(stem))
            || is_in(SECRET_WORDS, word)
            || (is_in("code codigo código", word) && !is_beside(PUBLIC_CODES))
            || (is_in("key keys", word) && !is_beside(PUBLIC_KEYS))
    };
    let spaced = words.join(" ");
    words.iter().enumerate().any(is_secret) || SECRET_PHRASES.iter().any(|it| spaced.contains(it))
}

/// Puts a space before each word of a name such as `apiKey` or `SSHKey`.
fn split_camel_case(text: &str) -> String {
    let mut split = String::new();
    let mut letters = text.chars().peekable();
    while let Some(letter) = letters.next() {
        let begins_word =
            split.ends_with(char::is_lowercase) || letters.peek().is_some_and(|it| it.is_lowercase());
        if letter.is_uppercase() && begins_word {
            split.push(' ');
        }
        split.push(letter);
    }
    split
}

/// Masks a URL's user, query and fragment, and any path segment that could be a token.
pub fn conceal(address: &str) -> String {
    let (head, tail) = address.split_at(address.find(['?', '#']).unwrap_or(address.len()));
    let mut parts: Vec<_> = head.split('/').map(String::from).collect();
    if let [scheme, _, authority, path @ ..] = &mut parts[..]
        && scheme.starts_with("http")
    {
        if let Some((_, host)) = authority.rsplit_once('@') {
            *authority = format!("{MASK}@{host}");
        }
        let mut after_name = false;
        for segment in path {
            let plain = percent_decode_str(segment).decode_utf8_lossy().into_owned();
            if could_be_token(&plain) || (after_name && is_opaque(&plain)) {
                *segment = MASK.into();
            }
            after_name = names_credential(&plain);
        }
    }
    let head = parts.join("/");
    match tail.get(..1) {
        Some(sign) => format!("{head}{sign}{MASK}"),
        None => head,
    }
}

/// The values in an address that are very likely credentials, and so are hidden wherever a page repeats them.
/// A random path segment counts only with `any_segment`, since most are the ids of documents.
pub fn tokens(address: &str, any_segment: bool) -> Vec<String> {
    let Some(url) = Url::parse(address).ok().filter(|url| url.scheme().starts_with("http")) else {
        return Vec::new();
    };
    let mut found = Vec::new();
    // Single-page applications keep a path and a query in the fragment.
    let fragment = url.fragment().unwrap_or_default();
    for part in [url.path(), url.query().unwrap_or_default(), fragment] {
        for (name, value) in part.split(['?', '&', ';']).filter_map(|pair| pair.split_once('=')) {
            let plain = percent_decode_str(value).decode_utf8_lossy();
            let is_address = plain.starts_with('/') || plain.contains("://");
            if !is_address && ((names_credential(name) && is_opaque(&plain)) || is_random(&plain)) {
                found.push(value.to_owned());
            }
        }
    }
    for path in [url.path(), fragment] {
        let segments: Vec<_> = path.split(['?', ';']).next().unwrap_or_default().split('/').collect();
        for (before, segment) in segments.iter().zip(&segments[1..]) {
            if (names_credential(before) && is_opaque(segment)) || (any_segment && is_random(segment)) {
                found.push(segment.to_string());
            }
        }
    }
    found
}

fn names_credential(name: &str) -> bool {
    let name = name.to_lowercase();
    CREDENTIAL_STEMS.split(' ').any(|stem| name.contains(stem))
}

fn has_digit(text: &str) -> bool {
    text.contains(|c: char| c.is_ascii_digit())
}

/// Whether the text looks generated, rather than like an ordinary word or phrase.
fn is_opaque(text: &str) -> bool {
    let capitals = text.chars().skip(1).filter(char::is_ascii_uppercase).count();
    let is_long_word = text.len() >= 16 && text.chars().all(|c| c.is_ascii_alphabetic());
    text.len() >= 6 && !text.contains(' ') && (has_digit(text) || capitals >= 3 || is_long_word)
}

/// Whether a path segment may be a token. This errs towards yes, since it hides only one segment.
fn could_be_token(segment: &str) -> bool {
    segment.split(|c: char| !c.is_ascii_alphanumeric()).any(is_opaque)
        || (segment.len() >= 16 && is_opaque(segment))
}

/// Whether capitals, small letters and digits alternate as they do in generated text, and not in names.
fn is_random(text: &str) -> bool {
    let class = |c: char| (c.is_ascii_uppercase(), c.is_ascii_digit());
    let classes: Vec<_> = text.chars().filter(char::is_ascii_alphanumeric).map(class).collect();
    let changes = classes.windows(2).filter(|pair| pair[0] != pair[1]).count();
    classes.len() >= 12 && classes.contains(&(true, false)) && changes * 20 >= classes.len() * 9
}

//! How a device first comes to trust a host: by an invitation link, or by comparing words.

use std::{fmt, str::FromStr};

use base64::{Engine, prelude::BASE64_URL_SAFE_NO_PAD};
use url::Url;

use crate::events::Key;

/// Twelve words (128 bits) that identify a host's key, or a host's key followed by a device's.
pub fn fingerprint(keys: &[Key]) -> String {
    let keys: Vec<_> = keys.iter().flat_map(|key| key.0).collect();
    let digest = Key::digest(&[b"daymark fingerprint", &keys]);
    bip39::Mnemonic::from_entropy(&digest.0[..16]).expect("16 bytes make a mnemonic").to_string()
}

pub fn fresh_secret() -> Key {
    let mut secret = Key::default();
    getrandom::fill(&mut secret.0).expect("the system gives random bytes");
    secret
}

/// The link that pairs a device. The key and the secret are in the fragment, which a browser never sends.
pub struct InvitationLink {
    pub base: Url,
    /// The host's public key.
    pub host: Key,
    pub secret: Key,
}

impl fmt::Display for InvitationLink {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(
            f,
            "{}#pair={}",
            self.base,
            BASE64_URL_SAFE_NO_PAD.encode([self.host.0, self.secret.0].concat())
        )
    }
}

#[derive(Debug, thiserror::Error)]
#[error("That is not a whole invitation link. Copy all of the link that `daymark pair` prints.")]
pub struct NotALink;

impl FromStr for InvitationLink {
    type Err = NotALink;

    fn from_str(link: &str) -> Result<Self, NotALink> {
        let (base, code) = link.trim().split_once("#pair=").ok_or(NotALink)?;
        let base = Url::parse(base).ok().filter(|url| matches!(url.scheme(), "http" | "https"));
        match (base, BASE64_URL_SAFE_NO_PAD.decode(code).or(Err(NotALink))?.as_chunks()) {
            (Some(base), (&[host, secret], [])) => Ok(Self { base, host: Key(host), secret: Key(secret) }),
            _ => Err(NotALink),
        }
    }
}

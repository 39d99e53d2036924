//! How a device first comes to trust a host: by an invitation link, or by comparing words.

use std::{fmt, str::FromStr};

use base64::{Engine, prelude::BASE64_URL_SAFE_NO_PAD};
use url::Url;

use crate::events::{Digest, PublicKey, Secret};

/// Twelve words (128 bits) that identify a host's key, or a host's key followed by a device's.
pub fn fingerprint(keys: &[PublicKey]) -> String {
    let keys: Vec<_> = keys.iter().flat_map(|key| key.0).collect();
    let digest = Digest::of(&[b"daymark fingerprint", &keys]);
    bip39::Mnemonic::from_entropy(&digest.0[..16]).expect("16 bytes make a mnemonic").to_string()
}

pub fn fresh_secret() -> Secret {
    let mut secret = Secret::default();
    getrandom::fill(&mut secret.0).expect("the system gives random bytes");
    secret
}

/// The link that pairs a device. The key and the secret are in the fragment, which a browser never sends.
pub struct InvitationLink {
    pub base: Url,
    /// The host's public key.
    pub host: PublicKey,
    pub secret: Secret,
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
        // `daymark open` adds a parameter, which only the web client uses.
        let code = code.split_once('&').map_or(code, |(code, _)| code);
        let base = Url::parse(base).ok().filter(|url| matches!(url.scheme(), "http" | "https"));
        match (base, BASE64_URL_SAFE_NO_PAD.decode(code).or(Err(NotALink))?.as_chunks()) {
            (Some(base), (&[host, secret], [])) => {
                Ok(Self { base, host: PublicKey(host), secret: Secret(secret) })
            }
            _ => Err(NotALink),
        }
    }
}

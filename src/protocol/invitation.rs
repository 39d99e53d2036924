//! Invitation links. The key and the secret are in the fragment, which a browser never sends.

use std::{fmt, str::FromStr};

use base64::{Engine, prelude::BASE64_URL_SAFE_NO_PAD};
use url::Url;

use crate::events::Key;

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

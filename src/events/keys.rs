//! Three kinds of 256-bit value: public keys, secrets and digests. They are separate types so that one cannot
//! be passed for another. All three are stored as 32 bytes, and written in text as hexadecimal, which never
//! begins with a dash that a command line would read as an option.

use std::{fmt, str::FromStr};

use serde::{Deserialize, Deserializer, Serialize, Serializer};

macro_rules! bytes32 {
    ($($(#[$attribute:meta])* $name:ident,)*) => {$(
        #[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
        #[cfg_attr(test, derive(ts_rs::TS), ts(type = "string"))]
        $(#[$attribute])*
        pub struct $name(pub [u8; 32]);

        impl FromStr for $name {
            type Err = hex::FromHexError;

            fn from_str(text: &str) -> Result<Self, Self::Err> {
                hex::FromHex::from_hex(text).map(Self)
            }
        }

        impl Serialize for $name {
            fn serialize<S: Serializer>(&self, to: S) -> Result<S::Ok, S::Error> {
                if to.is_human_readable() { hex::serialize(self.0, to) } else { self.0.serialize(to) }
            }
        }

        // Redaction recognizes these values because `hex` asks the deserializer for a `str`, not a `String`.
        impl<'de> Deserialize<'de> for $name {
            fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
                if from.is_human_readable() {
                    hex::deserialize(from).map(Self)
                } else {
                    Deserialize::deserialize(from).map(Self)
                }
            }
        }
    )*};
}

/// Implements `Display` as hexadecimal, and `Debug` as its first four digits.
macro_rules! printable {
    ($($name:ident),*) => {$(
        impl fmt::Display for $name {
            fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
                f.pad(&hex::encode(self.0))
            }
        }

        impl fmt::Debug for $name {
            fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
                write!(f, "{self:.4}…")
            }
        }
    )*};
}

bytes32! {
    /// The public key of a host or a device, in hexadecimal.
    #[cfg_attr(test, ts(rename = "Key"))]
    PublicKey,
    /// A private key or a random token, in hexadecimal.
    Secret,
    /// A SHA-256 digest, in hexadecimal.
    Digest,
}

// `Secret` has no `Display`, so that it cannot reach a message or a trace by accident.
printable!(PublicKey, Digest);

/// A device is identified by its public key.
pub type DeviceId = PublicKey;

impl Secret {
    /// Reveals the secret as text, to put in a link or a token.
    pub fn to_hex(self) -> String {
        hex::encode(self.0)
    }

    /// Derives a secret from `parts`, at least one of which must itself be secret.
    pub fn derive(parts: &[&[u8]]) -> Self {
        Self(Digest::of(parts).0)
    }

    /// The digest of the secret, which is safe to store.
    pub fn digest(&self) -> Digest {
        Digest::of(&[&self.0])
    }
}

impl fmt::Debug for Secret {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("Secret(…)")
    }
}

impl Digest {
    /// The SHA-256 of the concatenation of `parts`.
    pub fn of(parts: &[&[u8]]) -> Self {
        parts.iter().fold(Sha256::default(), |sum, part| sum.and(part)).finish()
    }
}

/// Computes a digest incrementally. It uses ring, which is twice as fast as sha2 on a processor without SHA
/// instructions.
#[derive(Clone)]
pub struct Sha256(ring::digest::Context);

impl Default for Sha256 {
    fn default() -> Self {
        Self(ring::digest::Context::new(&ring::digest::SHA256))
    }
}

impl Sha256 {
    pub fn update(&mut self, bytes: &[u8]) {
        self.0.update(bytes);
    }

    pub fn and(mut self, bytes: &[u8]) -> Self {
        self.update(bytes);
        self
    }

    pub fn finish(self) -> Digest {
        let mut digest = Digest::default();
        digest.0.copy_from_slice(self.0.finish().as_ref());
        digest
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_secret_shows_none_of_its_bytes_in_debug_output() {
        assert_eq!(format!("{:?}", Secret([0xab; 32])), "Secret(…)");
    }

    #[test]
    fn all_three_are_the_same_hexadecimal_in_json() {
        let bytes = [0xab; 32];
        let hex = "ab".repeat(32);
        let values = (PublicKey(bytes), Secret(bytes), Digest(bytes));
        let json = serde_json::to_value(values).unwrap();
        assert_eq!(json, serde_json::json!([hex, hex, hex]));
        assert_eq!(serde_json::from_value::<(PublicKey, Secret, Digest)>(json).unwrap(), values);
    }
}

//! Encrypts the stored fingerprints, since anyone who can read them can test guesses at a password.

use std::io;

use ring::{
    aead::{Aad, CHACHA20_POLY1305, LessSafeKey, NONCE_LEN, Nonce, UnboundKey},
    error::Unspecified,
    rand::{SecureRandom, SystemRandom},
};

use crate::events::Secret;

/// Derives the key from the host's private key, which is in no browser's folder and no plain backup.
pub fn file_key(host_secret: &Secret) -> Secret {
    Secret::derive(&[b"daymark: what a browser hides".as_slice(), host_secret.0.as_slice()])
}

fn cipher(key: &Secret) -> Result<LessSafeKey, Unspecified> {
    UnboundKey::new(&CHACHA20_POLY1305, &key.0).map(LessSafeKey::new)
}

/// Returns a random nonce, followed by the ciphertext and its tag.
pub fn encrypt(key: &Secret, mut bytes: Vec<u8>) -> io::Result<Vec<u8>> {
    let mut nonce = [0; NONCE_LEN];
    let sealed = SystemRandom::new().fill(&mut nonce).and_then(|()| {
        cipher(key)?.seal_in_place_append_tag(Nonce::assume_unique_for_key(nonce), Aad::empty(), &mut bytes)
    });
    sealed.map_err(|_| io::Error::other("encryption failed"))?;
    Ok([nonce.as_slice(), bytes.as_slice()].concat())
}

pub fn decrypt(key: &Secret, mut bytes: Vec<u8>) -> io::Result<Vec<u8>> {
    let refusal = || io::Error::other("it is damaged, or was written under another host key");
    let (nonce, sealed) = bytes.split_first_chunk_mut::<NONCE_LEN>().ok_or_else(refusal)?;
    let cipher = cipher(key).map_err(|_| refusal())?;
    let plain = cipher.open_in_place(Nonce::assume_unique_for_key(*nonce), Aad::empty(), sealed);
    plain.map(|plain| plain.to_vec()).map_err(|_| refusal())
}

//! What waits in memory for its second half: a sign-in under way, an approval, a host's answer.

use std::{
    collections::HashMap,
    time::{Duration, Instant},
};

use parking_lot::Mutex;

use super::Result;
use crate::{
    events::Key,
    protocol::{Code, Failure, fresh_secret},
};

pub const LIFE: Duration = Duration::from_secs(600);
const MAX_PENDING: usize = 10_000;

/// By a secret that whoever began it holds.
pub struct Pending<T>(Mutex<HashMap<Key, (Instant, T)>>);

impl<T> Default for Pending<T> {
    fn default() -> Self {
        Self(Mutex::default())
    }
}

impl<T> Pending<T> {
    pub fn begin(&self, value: T) -> Result<Key> {
        let (mut all, secret, now) = (self.0.lock(), fresh_secret(), Instant::now());
        all.retain(|_, (until, _)| *until > now);
        if all.len() >= MAX_PENDING {
            return Err(Code::Overloaded
                .because("The hub has too many requests under way. Try again in a few minutes."));
        }
        all.insert(secret, (now + LIFE, value));
        Ok(secret)
    }

    pub fn take(&self, secret: Key) -> Result<T> {
        self.0
            .lock()
            .remove(&secret)
            .filter(|(until, _)| *until > Instant::now())
            .map(|it| it.1)
            .ok_or_else(expired)
    }

    pub fn with<R>(&self, secret: Key, work: impl FnOnce(&mut T) -> R) -> Result<R> {
        let mut all = self.0.lock();
        all.get_mut(&secret)
            .filter(|(until, _)| *until > Instant::now())
            .map(|it| work(&mut it.1))
            .ok_or_else(expired)
    }

    pub fn find<R>(&self, find: impl FnMut(&T) -> Option<R>) -> Option<R> {
        let now = Instant::now();
        self.0.lock().values().filter(|(until, _)| *until > now).map(|it| &it.1).find_map(find)
    }
}

pub fn expired() -> Failure {
    Code::Expired
        .because("That took over 10 minutes, was already finished, or the hub has restarted. Begin again.")
}

/// Random characters, for a code that a person types. Bytes that would favour some are passed over.
pub fn code(alphabet: &[u8], length: usize) -> String {
    let bytes = std::iter::repeat_with(|| fresh_secret().0).flatten().map(usize::from);
    let fair = bytes.filter(|byte| *byte < 256 - 256 % alphabet.len());
    fair.take(length).map(|byte| char::from(alphabet[byte % alphabet.len()])).collect()
}

/// A code without the spaces, dashes and small letters that people type.
pub fn as_typed(code: &str) -> String {
    code.chars().filter(|c| c.is_alphanumeric()).collect::<String>().to_uppercase()
}

//! Flows that wait in memory for their second step: a sign-in, an approval, or a tunnel's wait for its host.
//! They contain secrets, so they are never stored. A cluster forwards the second step to the node that has
//! the flow.

use std::{collections::HashMap, time::Duration};

use parking_lot::Mutex;
use tokio::time::Instant;

use super::{
    Hub, Result,
    peers::{ClusterAddress, FlowClaim},
};
use crate::{
    events::Secret,
    protocol::{Code, Failure, fresh_secret},
};

pub const LIFETIME: Duration = Duration::from_secs(600);
const MAX_PENDING: usize = 10_000;

/// Pending flows, each found by the secret that its initiator was given.
pub struct Pending<T>(Mutex<HashMap<Secret, Entry<T>>>);

struct Entry<T> {
    value: T,
    until: Instant,
    _claim: FlowClaim,
}

impl<T> Default for Pending<T> {
    fn default() -> Self {
        Self(Mutex::default())
    }
}

impl<T> Pending<T> {
    pub async fn begin(&self, hub: &Hub, value: T) -> Result<Secret> {
        let secret = fresh_secret();
        let _claim = FlowClaim(hub.peers.claim(ClusterAddress::secret(secret)).await);
        let mut all = self.0.lock();
        let now = Instant::now();
        all.retain(|_, it| it.until > now);
        if all.len() >= MAX_PENDING {
            return Err(Code::Overloaded
                .because("The hub has too many requests under way. Try again in a few minutes."));
        }
        all.insert(secret, Entry { value, until: now + LIFETIME, _claim });
        Ok(secret)
    }

    /// Returns the cluster address of a flow that is not on this node.
    pub fn forward_to(&self, secret: Secret) -> Option<ClusterAddress> {
        (!self.0.lock().contains_key(&secret)).then(|| ClusterAddress::secret(secret))
    }

    pub fn take(&self, secret: Secret) -> Result<T> {
        self.0
            .lock()
            .remove(&secret)
            .filter(|it| it.until > Instant::now())
            .map(|it| it.value)
            .ok_or_else(expired)
    }

    pub fn with<R>(&self, secret: Secret, work: impl FnOnce(&mut T) -> R) -> Result<R> {
        let mut all = self.0.lock();
        all.get_mut(&secret)
            .filter(|it| it.until > Instant::now())
            .map(|it| work(&mut it.value))
            .ok_or_else(expired)
    }

    pub fn find<R>(&self, find: impl FnMut(&T) -> Option<R>) -> Option<R> {
        let now = Instant::now();
        self.0.lock().values().filter(|it| it.until > now).map(|it| &it.value).find_map(find)
    }
}

pub fn expired() -> Failure {
    Code::Expired
        .because("That took over 10 minutes, was already finished, or the hub has restarted. Begin again.")
}

/// Generates a random code for a person to type. Bytes that would bias the choice of characters are skipped.
pub fn code(alphabet: &[u8], length: usize) -> String {
    let bytes = std::iter::repeat_with(|| fresh_secret().0).flatten().map(usize::from);
    let fair = bytes.filter(|byte| *byte < 256 - 256 % alphabet.len());
    fair.take(length).map(|byte| char::from(alphabet[byte % alphabet.len()])).collect()
}

/// Normalizes a typed code: removes spaces and dashes, and converts it to upper case.
pub fn normalize_code(code: &str) -> String {
    code.chars().filter(|c| c.is_alphanumeric()).collect::<String>().to_uppercase()
}

#[test]
fn ten_thousand_may_wait_for_ten_minutes() {
    super::tests::with_hub(async |hub| {
        tokio::time::pause();
        let pending = Pending::default();
        let entry = |_| {
            (fresh_secret(), Entry { value: (), until: Instant::now() + LIFETIME, _claim: FlowClaim(None) })
        };
        pending.0.lock().extend((0..9999).map(entry));
        let last = pending.begin(&hub, ()).await.unwrap();
        for (millis, waits) in [(599_999, true), (1, false)] {
            tokio::time::advance(Duration::from_millis(millis)).await;
            assert_eq!(pending.with(last, |()| ()).is_ok(), waits);
            assert_eq!(
                pending.begin(&hub, ()).await.err().map(|it| it.code),
                waits.then_some(Code::Overloaded)
            );
        }
    });
}

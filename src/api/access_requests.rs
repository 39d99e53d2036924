//! Requests for access from devices that are not paired. Anyone can make one, so they are limited in
//! number, expire quickly, and stay out of the log.

use std::{collections::BTreeMap, time::Duration};

use tokio::{
    sync::{Semaphore, SemaphorePermit, watch},
    time::{Instant, sleep_until},
};

use crate::{
    events::{
        DeviceId, PublicKey,
        access::{Access, MAX_NAME},
        label,
    },
    protocol::{admin::AccessRequest, fingerprint},
};

const MAX_REQUESTS: usize = 32;
/// How long a connection waits for an answer. A request or a refusal expires this long after the device
/// asked.
pub const REQUEST_LIFETIME: Duration = Duration::from_secs(600);

pub struct AccessRequests {
    all: watch::Sender<BTreeMap<DeviceId, Request>>,
    /// Each connection that waits for an answer holds one permit.
    waiting: Semaphore,
}

pub struct Request {
    name: String,
    until: Instant,
    pub denied: bool,
}

impl Default for AccessRequests {
    fn default() -> Self {
        Self { all: watch::Sender::default(), waiting: Semaphore::new(4 * MAX_REQUESTS) }
    }
}

impl AccessRequests {
    /// Records a device's request. Its connection holds the permit while it waits. `None` if there is no room.
    pub fn submit(&self, device: DeviceId, name: &str) -> Option<SemaphorePermit<'_>> {
        self.waiting.try_acquire().ok().filter(|_| self.insert(device, name))
    }

    pub fn watch(&self) -> watch::Receiver<BTreeMap<DeviceId, Request>> {
        self.all.subscribe()
    }

    /// The requests that still wait for an answer. `host` is the host's public key.
    pub fn pending(&self, access: &Access, host: PublicKey) -> Vec<AccessRequest> {
        let all = self.all.borrow();
        all.iter()
            .filter(|(id, it)| !it.denied && it.until > Instant::now() && !access.devices.contains_key(id))
            .map(|(&id, it)| AccessRequest {
                id,
                name: it.name.clone(),
                fingerprint: fingerprint(&[host, id]),
            })
            .collect()
    }

    pub(super) fn deny(&self, device: DeviceId) {
        self.all.send_modify(|all| _ = all.entry(device).and_modify(|request| request.denied = true));
    }

    pub(super) fn close(&self, device: DeviceId) {
        self.all.send_modify(|all| drop(all.remove(&device)));
    }

    /// Waits until the next request expires.
    pub(super) async fn expiry(&self) {
        let now = Instant::now();
        let next = self.all.borrow().values().map(|request| request.until).filter(|until| *until > now).min();
        match next {
            Some(until) => sleep_until(until).await,
            None => std::future::pending().await,
        }
    }

    fn insert(&self, device: DeviceId, name: &str) -> bool {
        self.all.send_if_modified(|all| {
            all.retain(|_, request| request.until > Instant::now());
            let room = all.len() < MAX_REQUESTS || all.contains_key(&device);
            if room && all.get(&device).is_none_or(|request| !request.denied) {
                all.insert(
                    device,
                    Request {
                        name: label(name, MAX_NAME),
                        until: Instant::now() + REQUEST_LIFETIME,
                        denied: false,
                    },
                );
            }
            room
        })
    }
}

#[test]
fn there_is_room_for_32_devices_which_may_ask_again() {
    let requests = AccessRequests::default();
    let device = |number| PublicKey([number; 32]);
    assert!((0..32).chain([0]).all(|number| requests.insert(device(number), "Phone")));
    assert!(!requests.insert(device(32), "Phone"));
}

//! Requests for access. A stranger may make one, so they are few, short-lived and not in the log.

use std::{collections::BTreeMap, time::Duration};

use tokio::{
    sync::{Semaphore, watch},
    time::{Instant, sleep, sleep_until, timeout},
};

use super::Host;
use crate::{
    events::{DeviceId, access::MAX_NAME, label},
    protocol::{Code, Failure, Waiting, admin::AccessRequest, fingerprint, link::PING_EVERY, noise::Secure},
};

const MAX_REQUESTS: usize = 32;
/// How long one connection waits, and how long a request or a refusal stands after it began to.
const LIFE: Duration = Duration::from_secs(600);

pub struct Requests {
    pub all: watch::Sender<BTreeMap<DeviceId, Request>>,
    /// One for each connection that waits.
    places: Semaphore,
}

pub struct Request {
    name: String,
    until: Instant,
    denied: bool,
}

impl Default for Requests {
    fn default() -> Self {
        Self { all: watch::Sender::default(), places: Semaphore::new(4 * MAX_REQUESTS) }
    }
}

impl Requests {
    pub fn deny(&self, device: DeviceId) {
        self.all.send_modify(|all| _ = all.entry(device).and_modify(|request| request.denied = true));
    }

    pub fn close(&self, device: DeviceId) {
        self.all.send_modify(|all| drop(all.remove(&device)));
    }

    /// Returns when the next request expires.
    pub async fn expiry(&self) {
        let now = Instant::now();
        let next = self.all.borrow().values().map(|request| request.until).filter(|until| *until > now).min();
        match next {
            Some(until) => sleep_until(until).await,
            None => std::future::pending().await,
        }
    }

    fn file(&self, device: DeviceId, name: &str) -> bool {
        self.all.send_if_modified(|all| {
            all.retain(|_, request| request.until > Instant::now());
            let room = all.len() < MAX_REQUESTS || all.contains_key(&device);
            if room && all.get(&device).is_none_or(|request| !request.denied) {
                all.insert(
                    device,
                    Request { name: label(name, MAX_NAME), until: Instant::now() + LIFE, denied: false },
                );
            }
            room
        })
    }
}

impl Host {
    pub fn open_requests(&self) -> Vec<AccessRequest> {
        let all = self.requests.all.borrow();
        let access = self.access.borrow();
        all.iter()
            .filter(|(id, it)| !it.denied && it.until > Instant::now() && !access.devices.contains_key(id))
            .map(|(&id, it)| AccessRequest {
                id,
                name: it.name.clone(),
                fingerprint: fingerprint(&[self.keys.public, id]),
            })
            .collect()
    }

    /// Returns once the device is paired. Its request outlasts the connection, for a phone that has been put down.
    pub async fn await_approval(&self, secure: &mut Secure, name: &str) -> Result<(), Failure> {
        let device = secure.peer;
        let mut access = self.access.clone();
        let mut all = self.requests.all.subscribe();
        let _place =
            self.requests.places.try_acquire().ok().filter(|_| self.requests.file(device, name)).ok_or_else(
                || {
                    Code::Overloaded.because(
                        "Too many devices are asking this host for access. Use a link from `daymark pair`.",
                    )
                },
            )?;
        let answer = async {
            while !access.borrow_and_update().devices.contains_key(&device) {
                if all.borrow_and_update().get(&device).is_some_and(|request| request.denied) {
                    return Err(Code::RequestDenied.because("The host's owner refused this device."));
                }
                let waiting = self.name.borrow().clone();
                secure.greet(&Waiting { waiting }).await?;
                tokio::select! {
                    gone = secure.wait_for_disconnect() => return Err(gone),
                    () = sleep(PING_EVERY) => {}
                    _ = access.changed() => {}
                    _ = all.changed() => {}
                }
            }
            Ok(())
        };
        let late = |_| Code::Expired.because("No one answered the request for access within 10 minutes.");
        timeout(LIFE, answer).await.map_err(late)?
    }
}

#[test]
fn there_is_room_for_32_devices_which_may_ask_again() {
    let requests = Requests::default();
    let device = |number| crate::events::Key([number; 32]);
    assert!((0..32).chain([0]).all(|number| requests.file(device(number), "Phone")));
    assert!(!requests.file(device(32), "Phone"));
}

//! Keeps each conversation's notifications in order. Push services and browsers both show only the one that
//! arrived last, so an older notification must never be sent after a newer one.

use std::{
    collections::HashMap,
    sync::{Arc, Weak},
};

use parking_lot::Mutex;
use tokio::sync::OwnedMutexGuard;

use crate::events::{DeviceId, StreamId};

/// The sequence of each conversation or schedule that has a notification pending.
#[derive(Default)]
pub struct PushOrder(Mutex<HashMap<StreamId, Weak<Mutex<Sequence>>>>);

#[derive(Default)]
struct Sequence {
    issued: u64,
    /// The number of the newest notification that is being sent.
    newest: u64,
    /// A device's lock is held during a request to its push service.
    devices: HashMap<DeviceId, Arc<tokio::sync::Mutex<()>>>,
}

/// One notification's place among those of its conversation.
pub struct Position {
    number: u64,
    sequence: Arc<Mutex<Sequence>>,
}

impl PushOrder {
    pub fn next(&self, subject: StreamId) -> Position {
        let mut all = self.0.lock();
        all.retain(|_, sequence| sequence.strong_count() > 0);
        let sequence = all.get(&subject).and_then(Weak::upgrade).unwrap_or_default();
        all.insert(subject, Arc::downgrade(&sequence));
        let number = {
            let mut sequence = sequence.lock();
            sequence.issued += 1;
            sequence.issued
        };
        Position { number, sequence }
    }
}

impl Position {
    /// From now on, no earlier notification is sent or retried.
    pub fn supersede_earlier(&self) {
        let mut sequence = self.sequence.lock();
        sequence.newest = sequence.newest.max(self.number);
    }

    /// Waits until no other request to the device is running. Returns `None` if a newer notification has
    /// superseded this one.
    pub async fn lock_device(&self, device: DeviceId) -> Option<OwnedMutexGuard<()>> {
        let sending = self.sequence.lock().devices.entry(device).or_default().clone();
        let guard = sending.lock_owned().await;
        (self.sequence.lock().newest <= self.number).then_some(guard)
    }
}

//! The TCP ports on which the host and its helper processes listen. Some of them take no credential, so
//! neither a forwarded connection nor a page in the browser may reach them.

use parking_lot::Mutex;

static CLAIMED: Mutex<Vec<u16>> = Mutex::new(Vec::new());

/// Marks a port as the host's own until it is dropped.
pub struct Claim(u16);

pub fn claim(port: u16) -> Claim {
    CLAIMED.lock().push(port);
    Claim(port)
}

pub fn contains(port: u16) -> bool {
    CLAIMED.lock().contains(&port)
}

impl Drop for Claim {
    fn drop(&mut self) {
        let mut claimed = CLAIMED.lock();
        if let Some(index) = claimed.iter().position(|port| *port == self.0) {
            claimed.swap_remove(index);
        }
    }
}

#[test]
fn a_port_is_the_hosts_own_until_its_last_claim_ends() {
    let [first, second] = [2, 2].map(claim);
    drop(first);
    assert!(contains(2));
    drop(second);
    assert!(!contains(2));
}

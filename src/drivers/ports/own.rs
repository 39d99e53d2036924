//! The TCP ports on which the host and its helper processes listen. Some of them take no credential, so
//! neither a forwarded connection nor a page in the browser may reach them.

use parking_lot::Mutex;

use crate::events::WorkspaceId;

/// A port, and the one workspace whose browser may open it, if any.
type Entry = (u16, Option<WorkspaceId>);

static CLAIMED: Mutex<Vec<Entry>> = Mutex::new(Vec::new());

/// Marks a port as the host's own until it is dropped.
pub struct Claim(Entry);

pub fn claim(port: u16) -> Claim {
    add((port, None))
}

pub(super) fn claim_for_browser(port: u16, workspace: WorkspaceId) -> Claim {
    add((port, Some(workspace)))
}

fn add(entry: Entry) -> Claim {
    CLAIMED.lock().push(entry);
    Claim(entry)
}

pub fn contains(port: u16) -> bool {
    CLAIMED.lock().iter().any(|(claimed, _)| *claimed == port)
}

pub fn is_closed_to_browser(port: u16, workspace: WorkspaceId) -> bool {
    CLAIMED.lock().iter().any(|&(claimed, open_to)| claimed == port && open_to != Some(workspace))
}

impl Drop for Claim {
    fn drop(&mut self) {
        let mut claimed = CLAIMED.lock();
        if let Some(index) = claimed.iter().position(|entry| *entry == self.0) {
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

    let [own, other] = [1, 2].map(|id| WorkspaceId(uuid::Uuid::from_u128(id)));
    let _preview = claim_for_browser(2, own);
    assert!(contains(2) && is_closed_to_browser(2, other) && !is_closed_to_browser(2, own));
}

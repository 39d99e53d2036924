//! The store at the limits of `docs/limits.md`, and one past them.

use super::*;
use crate::{
    events::{Kind, Time, tunnel},
    protocol::methods::LogStreams,
};

#[test]
fn a_value_that_could_not_be_read_back_is_not_stored() {
    // Its length takes five bytes.
    let [at, over] = [0, 1].map(|over| codec::encode(&"x".repeat((64 << 20) - 5 + over)));
    assert!(codec::decode::<String>(&at.unwrap()).is_ok() && over.is_err());
}

#[test]
fn the_first_hundred_faults_are_listed() {
    let mut faults = scan::Faults::default();
    for position in (1..=101).rev() {
        faults.note(position, None, Error::Damaged(String::new())).unwrap();
    }
    assert!(faults.first.iter().map(|fault| fault.position).eq(1..=100));
}

#[tokio::test]
async fn a_page_has_a_hundred_streams() {
    let Bench { store, dir: _dir, .. } = Bench::new().await;
    let open = |_| {
        let fold = Fold::<tunnel::Tunnel>::new(StreamId { kind: Kind::Tunnel, id: Uuid::new_v4() });
        let opened = [tunnel::Event::TunnelOpened { device: Default::default() }];
        store.append(fold.commit(&opened, Time::default(), Cause::default()).unwrap().0)
    };
    for (added, more) in [(100, false), (1, true)] {
        futures_util::future::try_join_all((0..added).map(open)).await.unwrap();
        let page = store
            .streams(LogStreams { stream: None, kind: Some("tunnel".into()), before: None })
            .await
            .unwrap();
        assert_eq!((page.streams.len(), page.next.is_some()), (100, more));
    }
}

//! A hub that runs in the test's process, and the test of its retry limit. `relay/tests.rs` tests tunnel
//! limits.

use std::sync::{
    Arc,
    atomic::{AtomicUsize, Ordering::Relaxed},
};

use async_trait::async_trait;

use super::{Hub, HubLog, Peers, SingleNode, accounts::AccountActor, hub_log};
use crate::{
    config::hub::HubConfig,
    drivers::net::Net,
    events::{
        AccountId, CommandId, Digest, Revision, StreamId,
        account::{Command, Method},
        testing::scratch,
    },
    protocol::Code,
    runtime::Registry,
    store::{Commit, Error, Log, Receipt, Recorded, Result, Snapshot, Store},
};

pub async fn start(hub_log: Arc<dyn HubLog>, peers: Arc<dyn Peers>, config: HubConfig) -> Arc<Hub> {
    let url = "http://localhost/".parse().unwrap();
    Hub::start(hub_log, peers, config, Net::default(), url, Digest::default()).await.unwrap()
}

/// Runs a test against a single-node hub with the default settings.
pub fn with_hub(test: impl AsyncFnOnce(Arc<Hub>)) {
    let dir = scratch();
    let store = Arc::new(Store::open(dir.path(), 0).unwrap());
    actix::System::new()
        .block_on(async { test(start(store, Arc::new(SingleNode), HubConfig::default()).await).await });
}

/// An empty log whose appends conflict with another node the given number of times.
struct Contested(AtomicUsize);

#[async_trait]
impl Log for Contested {
    async fn snapshot(&self, _: StreamId) -> Result<Option<Snapshot>> {
        Ok(None)
    }

    async fn events(&self, _: StreamId, _: Revision) -> Result<Vec<Recorded>> {
        Ok(Vec::new())
    }

    async fn receipt(&self, _: StreamId, _: CommandId) -> Result<Option<Receipt>> {
        Ok(None)
    }

    async fn append(&self, Commit { stream, expected, .. }: Commit) -> Result<()> {
        if self.0.fetch_sub(1, Relaxed) == 0 { Ok(()) } else { Err(Error::Conflict { stream, expected }) }
    }

    fn is_shared(&self) -> bool {
        true
    }
}

#[test]
fn a_change_is_tried_64_times() {
    actix::System::new().block_on(async {
        for (lost, code) in [(63, None), (64, Some(Code::Overloaded))] {
            let accounts = Registry::<AccountActor>::new(Arc::new(Contested(lost.into())), Arc::default());
            let create = Command::Create { method: Method::Email, name: "Owner".into() };
            let outcome = hub_log::execute(&accounts.get(AccountId::default()), create).await;
            assert_eq!(outcome.err().map(|refusal| refusal.code), code);
        }
    });
}

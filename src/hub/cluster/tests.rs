//! The log against a real PostgreSQL. Whole nodes are tested in `tests/host/hub/cluster`.

use std::time::Duration;

use super::log::Postgres;
use crate::{config::hub::ClusterConfig, drivers::net::Net, store::tests::contract};

#[allow(dead_code, reason = "the tests of whole nodes use the rest")]
#[path = "../../../tests/host/hub/cluster/services.rs"]
mod services;

#[tokio::test]
async fn postgres_keeps_the_contract_and_a_later_format_is_refused() {
    let (server, net) = (services::Service::postgres(), Net::default());
    let config =
        ClusterConfig { postgres: server.url.clone(), nats: Vec::new(), grace_seconds: Duration::ZERO };
    let (log, _) = tokio::try_join!(Postgres::open(&config, &net), Postgres::open(&config, &net)).unwrap();
    contract::check(&log).await;

    log.database.query("update daymark.format set version = 2", &[]).await.unwrap();
    assert!(format!("{:#}", Postgres::open(&config, &net).await.err().unwrap()).contains("format 2"));
}

//! A hub of several nodes, with its log in PostgreSQL and its routing through NATS. See `docs/cluster.md`.

mod bus;
mod database;
mod log;
mod migrate;
mod node;
mod pipe;
#[cfg(test)]
mod tests;
mod watch;

use std::sync::Arc;

use anyhow::Result;

use super::{Ledger, Peers};
use crate::{config::hub::ClusterConfig, drivers::net::Net};
pub use migrate::migrate;
use {bus::Bus, log::Postgres, node::Node, watch::Watch};

/// Must run in an actix system.
pub async fn join(config: &ClusterConfig, net: &Net) -> Result<(Arc<dyn Ledger>, Arc<dyn Peers>)> {
    let log = Postgres::open(config, net).await?;
    let bus = Bus::connect(&config.nats, net).await?;
    let watch = Watch::begin(config, net, log.node).await?;
    Ok((Arc::new(log), Node::new(bus, watch)))
}

/// Opens only the log, for reading, without joining the cluster.
pub async fn ledger(config: &ClusterConfig, net: &Net) -> Result<Arc<dyn Ledger>> {
    Ok(Arc::new(Postgres::open(config, net).await?))
}

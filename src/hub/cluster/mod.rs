//! A hub of several nodes, with its log in PostgreSQL and its routing through NATS. See `docs/cluster.md`.

mod bus;
mod database;
mod log;
mod migrate;
mod node;
mod pipe;
mod poller;
#[cfg(test)]
mod tests;

use std::sync::Arc;

use anyhow::Result;

use super::{HubLog, Peers};
use crate::{config::hub::ClusterConfig, drivers::net::Net};
pub use migrate::migrate;
use {bus::Bus, log::Postgres, node::Node, poller::Poller};

/// Must run in an actix system.
pub async fn join(config: &ClusterConfig, net: &Net) -> Result<(Arc<dyn HubLog>, Arc<dyn Peers>)> {
    let log = Postgres::open(config, net).await?;
    let bus = Bus::connect(&config.nats, net).await?;
    let poller = Poller::begin(config, net, log.node).await?;
    Ok((Arc::new(log), Node::new(bus, poller)))
}

/// Opens only the log, for reading, without joining the cluster.
pub async fn hub_log(config: &ClusterConfig, net: &Net) -> Result<Arc<dyn HubLog>> {
    Ok(Arc::new(Postgres::open(config, net).await?))
}

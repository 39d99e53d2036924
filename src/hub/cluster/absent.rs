//! Replaces the `cluster` module in a build without that feature. Every function fails with an explanation.

use std::sync::Arc;

use anyhow::{Result, bail};

use super::{HubLog, Peers};
use crate::{config::hub::ClusterConfig, drivers::net::Net, store::Store};

const ABSENT: &str = "The config has [hub.cluster], but this daymark was built without it. \
    Build it with `--features cluster`, or remove that table.";

pub async fn join(_: &ClusterConfig, _: &Net) -> Result<(Arc<dyn HubLog>, Arc<dyn Peers>)> {
    bail!(ABSENT)
}

pub async fn hub_log(_: &ClusterConfig, _: &Net) -> Result<Arc<dyn HubLog>> {
    bail!(ABSENT)
}

pub async fn migrate(_: &Store, _: &ClusterConfig, _: &Net) -> Result<u64> {
    bail!(ABSENT)
}

//! `daymark status`: reports whether the host answers, and the state of its hub connection.

use anyhow::Result;

use super::Context;
use crate::{
    client::AccessMode,
    protocol::{
        admin::{HubState, HubStatus},
        methods::HostStatus,
    },
};

pub async fn run(context: &Context) -> Result<()> {
    let controller = context.connect_as(AccessMode::StatusOnly).await?;
    let host = match controller.welcome().status.clone() {
        Some(status) => status,
        // A host that was started before an upgrade opens a tunnel instead.
        None => controller.ask(HostStatus {}).await?,
    };
    let running =
        format!("Daymark {} is running on {} at {} (pid {}).", host.version, host.name, host.url, host.pid);
    context.out.item(
        &host,
        [running].into_iter().chain(host.hub.as_ref().map(describe)).collect::<Vec<_>>().join("\n"),
    )
}

pub fn describe(HubStatus { state, url, detail }: &HubStatus) -> String {
    match state {
        HubState::Online => format!("It is online at {}.", url.as_deref().unwrap_or("its hub")),
        HubState::Connecting => "It is connecting to its hub.".into(),
        HubState::Offline | HubState::Disabled => format!("It keeps trying to connect to its hub. {detail}"),
        HubState::Revoked => detail.clone(),
    }
}

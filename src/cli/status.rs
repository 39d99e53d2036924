//! `daymark status`

use anyhow::Result;

use super::Context;
use crate::protocol::methods::HostStatus;

pub async fn run(context: &Context) -> Result<()> {
    let host = context.connect().await?.ask(HostStatus {}).await?;
    context.out.item(
        &host,
        format!("Daymark {} is running on {} at {} (pid {}).", host.version, host.name, host.url, host.pid),
    )
}

//! `daymark log`

use anyhow::Result;

use super::{Context, context::Source};
use crate::protocol::methods::LogVerify;

#[derive(clap::Subcommand)]
pub enum Log {
    /// Check every event's checksum, blob and revision, whether or not the host is running
    Verify,
}

impl Log {
    pub async fn run(self, context: &Context) -> Result<()> {
        let verified = match context.source().await? {
            Source::Host(host) => host.ask(LogVerify {}).await?,
            Source::Stopped(store) => store.verify().await?,
        };
        context.out.item(
            &verified,
            format!("The log is sound: {} events in {} streams.", verified.events, verified.streams),
        )
    }
}

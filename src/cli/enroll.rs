//! `daymark enroll`: adds this host to an account on a hub, or leaves the hub.

use std::time::Duration;

use anyhow::{Context as _, Result, ensure};
use serde_json::json;

use super::{Context, approval, status};
use crate::{
    client::HubClient,
    config::parse_base_url,
    protocol::{
        admin::{HubState, HubStatus},
        methods::*,
    },
    store::folder::Enrollment,
};

/// How long to wait for a running host to connect to the hub.
const CONNECT_TIMEOUT: Duration = Duration::from_secs(25);

#[derive(clap::Args)]
pub struct Enroll {
    /// The hub's address, such as https://hub.example
    #[arg(required_unless_present = "leave")]
    url: Option<String>,
    /// The name that this host has on the hub [default: this machine's name]
    #[arg(long)]
    name: Option<String>,
    /// Stop using the hub, instead of joining one
    #[arg(long, conflicts_with_all = ["url", "name"])]
    leave: bool,
}

impl Enroll {
    pub async fn run(self, context: &Context) -> Result<()> {
        ensure!(context.remote.is_none(), "`enroll` is for the host on this machine, and takes no --host.");
        let Some(typed) = self.url else {
            context.data.load::<Enrollment>()?.context("This host is not enrolled with a hub.")?;
            context.data.discard::<Enrollment>()?;
            reload_enrollment(context).await?;
            return context.out.item(
                &json!({"state": "left"}),
                "This host has left its hub. Work that was started through it goes on, and its devices stay paired.",
            );
        };
        let typed = if typed.contains("://") { typed } else { format!("https://{}", typed.trim()) };
        let url = parse_base_url(&typed).context("Give the hub's address, such as https://hub.example.")?;
        let net = context.net()?;
        let (keys, _) = context.data.keys()?;
        let name = self.name.unwrap_or_else(|| gethostname::gethostname().to_string_lossy().into());
        let approved = approval::obtain(
            context,
            &HubClient { net: &net, url: &url, token: None },
            name.clone(),
            Some(keys.public),
        )
        .await?;
        context.data.keep(&Enrollment { url, token: approved.token, name: Some(name) })?;

        let hub_status = reload_enrollment(context).await?;
        let next =
            hub_status.as_ref().map_or("Start the host with `daymark serve`.".into(), status::describe);
        context.out.item(
            &json!({"state": "enrolled", "host": keys.public, "account": approved.account, "hub": hub_status}),
            format!(
                "Enrolled in the account of {}. {next} `daymark pair` then makes links through the hub.",
                approved.account
            ),
        )
    }
}

/// If the host is running, makes it reload its enrollment and returns the resulting state of its hub
/// connection.
async fn reload_enrollment(context: &Context) -> Result<Option<HubStatus>> {
    let Ok(host) = context.connect().await else { return Ok(None) };
    host.ask(HubRefresh {}).await?;
    let mut feed = host.follow(HubWatch {}).await?;
    let mut hub_status = feed.expect().await?;
    while hub_status.as_ref().is_some_and(|it| it.state == HubState::Connecting)
        && let Ok(next) = tokio::time::timeout(CONNECT_TIMEOUT, feed.expect()).await
    {
        hub_status = next?;
    }
    Ok(hub_status)
}

//! `daymark pair`: creates, lists and withdraws invitations.

use anyhow::Result;
use qrcode::{EcLevel, QrCode, render::unicode::Dense1x2};
use serde_json::json;

use super::{
    Context,
    context::by_prefix,
    device::{GrantArgs, scopes, warning},
};
use crate::{
    events::access::Grant,
    protocol::{admin::Invitation, methods::*},
};

const ONLY_HERE: &str = "Only this machine can reach that address. For a phone, run `daymark phone`, which uses a hub, \
    public_url or Tailscale. On a network that you trust, you can also start the host with --lan.";
const PLAIN_HTTP: &str = "This is plain HTTP. Your traffic is encrypted, but someone on this network could alter the page \
    itself, and a phone can neither install it nor get notifications. The shortest way to HTTPS is \
    `daymark phone --via tailscale`, which uses `tailscale serve`.";

#[derive(clap::Args)]
pub struct Pair {
    #[command(flatten)]
    grant: GrantArgs,
    /// Link to the host's own address, even if it has a hub
    #[arg(long, conflicts_with_all = ["list", "revoke"])]
    direct: bool,
    /// List the invitations that can still be used, instead of making one
    #[arg(long, conflicts_with_all = ["scope", "workspace", "revoke"])]
    list: bool,
    /// Withdraw an invitation, instead of making one
    #[arg(long, value_name = "ID", conflicts_with_all = ["scope", "workspace"])]
    revoke: Option<String>,
}

impl Pair {
    pub async fn run(self, context: &Context) -> Result<()> {
        let host = context.connect().await?;
        let out = &context.out;
        if self.list {
            let open = host.ask(DeviceWatch {}).await?.invitations;
            return out.table(&open, "No invitation is open.", ["ID", "EXPIRES", "SCOPES"], |it| {
                [
                    it.id.to_string(),
                    it.expires.with_timezone(&chrono::Local).format("%T").to_string(),
                    scopes(&it.grant),
                ]
            });
        }
        if let Some(prefix) = self.revoke {
            let open = host.ask(DeviceWatch {}).await?.invitations;
            let invitation =
                by_prefix(open.iter().map(|it| it.id), &prefix, "open invitation", "pair --list")?;
            host.ask(InvitationRevoke { invitation }).await?;
            return out.item(&json!({"id": invitation}), "The invitation is withdrawn.");
        }

        let grant = self.grant.for_new_device(context, &host).await?;
        let invitation =
            host.ask(InvitationCreate { grant: grant.clone(), direct: Some(self.direct) }).await?;
        out.item(&invitation, describe(&invitation, &grant)?)
    }
}

pub fn describe(invitation: &Invitation, grant: &Grant) -> Result<String> {
    let phone = match (invitation.reachable, invitation.url.starts_with("http:")) {
        (true, false) => qr_code(&invitation.url)?,
        (true, true) => format!("{}\n\n{PLAIN_HTTP}", qr_code(&invitation.url)?),
        (false, _) => ONLY_HERE.into(),
    };
    let url = &invitation.url;
    let warning = warning(grant);
    Ok(format!(
        "Open this link to pair a browser. It works once, for 10 minutes.\n\n  {url}\n\n{warning}{phone}"
    ))
}

pub fn qr_code(url: &str) -> Result<String> {
    let code = QrCode::with_error_correction_level(url, EcLevel::L)?;
    // Invert the colours: blocks are drawn in the text colour, which is light in most terminals.
    Ok(code.render().dark_color(Dense1x2::Light).light_color(Dense1x2::Dark).build())
}

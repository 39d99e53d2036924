//! `daymark phone`: makes the host reachable from a phone, and shows an invitation as a QR code.

use std::{
    io::{IsTerminal, stderr},
    path::PathBuf,
    time::Duration,
};

use anyhow::{Result, ensure};
use serde_json::json;

use super::{Context, device::GrantArgs, pair, serve::HostArgs, start::ensure_host};
use crate::{
    drivers::{
        environment::Login,
        phone::{PhoneRoutes, tailscale::Tailscale},
    },
    protocol::{methods::*, phone::*},
};

/// After this long, the command says why it is taking time.
const NOTICE_AFTER: Duration = Duration::from_secs(3);

#[derive(clap::Args)]
pub struct Phone {
    /// How the phone reaches the host [default: its hub, else public_url, else Tailscale]
    #[arg(long, value_name = "WAY")]
    via: Option<Via>,
    /// Open the Tailscale address to the whole internet, with Funnel
    #[arg(long)]
    public: bool,
    /// Do not check that the address answers as this host
    #[arg(long)]
    no_check: bool,
    /// Stop serving the host through Tailscale and on the local network. Devices stay paired
    #[arg(long, conflicts_with_all = ["via", "public", "no_check", "scope", "workspace", "listen", "folders"])]
    off: bool,
    #[command(flatten)]
    grant: GrantArgs,
    /// The address and port to listen on, if this starts the host [default: 127.0.0.1:7433]
    #[arg(long, value_name = "ADDR")]
    listen: Option<String>,
    /// Folders to register as workspaces
    #[arg(value_name = "FOLDER")]
    folders: Vec<PathBuf>,
}

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum Via {
    /// HTTPS, within your Tailscale network
    Tailscale,
    /// The hub that this host is enrolled with
    Hub,
    /// Plain HTTP on the local network
    Lan,
}

impl Phone {
    pub async fn run(self, context: &Context) -> Result<()> {
        if self.off {
            return off(context).await;
        }
        ensure!(
            !self.public || self.via.is_none_or(|via| via == Via::Tailscale),
            "--public uses Tailscale's Funnel, so it goes only with `--via tailscale`."
        );
        let host = if context.remote.is_some() {
            ensure!(
                self.folders.is_empty() && self.listen.is_none(),
                "With --host, `phone` takes no folder and no --listen."
            );
            context.connect().await?
        } else {
            ensure_host(context, &HostArgs { listen: self.listen, lan: false, folders: self.folders })
                .await?
                .0
        };
        let grant = self.grant.for_new_device(context, &host).await?;
        let via = self.via.map(|via| match via {
            Via::Tailscale => PhoneWay::Tailscale,
            Via::Hub => PhoneWay::Hub,
            Via::Lan => PhoneWay::Lan,
        });
        let was_public = host.ask(PhoneWatch {}).await?.public;
        let set_up =
            PhoneSetUp { via, public: Some(self.public), check: Some(!self.no_check), grant: grant.clone() };
        let PhoneInvitation { via, address, public, invitation } = tokio::select! {
            ready = host.ask(set_up) => ready?,
            never = explain_delay() => match never {},
        };
        let how = match via {
            PhoneWay::Hub => "through its hub. Sign in there on the phone.",
            PhoneWay::PublicUrl => "its public_url.",
            PhoneWay::Tailscale if public => {
                "open to the internet through Funnel. `daymark phone --off` closes it."
            }
            PhoneWay::Tailscale if was_public => {
                "now only within your Tailscale network. --public opens it again."
            }
            PhoneWay::Tailscale => "within your Tailscale network. The phone needs Tailscale too.",
            PhoneWay::Lan => "on this network.",
        };
        let funnel = if was_public && via != PhoneWay::Tailscale {
            "\nIts Tailscale address is still open to the internet. `daymark phone --off` closes that."
        } else {
            ""
        };
        context.out.item(
            &json!({"url": invitation.url, "id": invitation.id, "via": via, "address": address, "public": public}),
            format!("The host is at {address}, {how}{funnel}\n\n{}", pair::describe(&invitation, &grant)?),
        )
    }
}

async fn explain_delay() -> std::convert::Infallible {
    tokio::time::sleep(NOTICE_AFTER).await;
    if stderr().is_terminal() {
        eprintln!("Setting up the address and checking it. A first certificate can take a minute.");
    }
    std::future::pending().await
}

async fn off(context: &Context) -> Result<()> {
    let closed = if context.remote.is_some() || context.data.is_open() {
        context.connect().await?.ask(PhoneOff {}).await?
    } else {
        off_without_host(context).await?
    };
    let addresses: Vec<_> = closed.tailscale.into_iter().chain(closed.lan).collect();
    let text = if addresses.is_empty() {
        "There is nothing to undo: `daymark phone` has opened no address.".into()
    } else {
        format!("The host is no longer at {}. Its devices stay paired.", addresses.join(" or "))
    };
    context.out.item(&json!({"closed": addresses}), text)
}

/// Tailscale goes on serving a stopped host's port, which another program could take.
async fn off_without_host(context: &Context) -> Result<PhoneState> {
    let _start_guard = context.data.take_turn()?;
    let Some(routes) = context.data.load::<PhoneRoutes>()? else { return Ok(PhoneRoutes::default().state()) };
    context.data.keep(&PhoneRoutes { lan: None, ..routes.clone() })?;
    if let Some(served) = &routes.tailscale {
        let config = context.config()?;
        let login = Login::new(config.login_shell);
        let tailscale = Tailscale::find(config.tailscale_command.as_deref(), &login).await;
        if let Some(tailscale) = &tailscale {
            tailscale.remove(served).await?;
        }
        context.data.discard::<PhoneRoutes>()?;
        tailscale.ok_or_else(|| served.left_behind())?.check_removed(served).await?;
    }
    Ok(routes.state())
}

//! `daymark connect`: pairs this command line with a host, by an invitation or through a hub.

use std::{
    io::{BufRead, IsTerminal, Read, stdin},
    os::unix::process::CommandExt,
    process::Command,
};

use anyhow::{Context as _, Result, bail, ensure};
use serde_json::json;

use super::{Context, approval, device::scopes};
use crate::{
    client::{AccessMode, Controller, HubClient, add_advice},
    config::parse_base_url,
    events::{PublicKey, Secret},
    protocol::{Code, InvitationLink, fingerprint, hub::calls::*, noise::Keypair},
    store::folder::Pairing,
};

const LINK_VARIABLE: &str = "DAYMARK_INVITATION";
const MAX_LINK: u64 = 8192;

#[derive(clap::Args)]
pub struct Connect {
    /// An invitation link, or the address of a hub through which to request access. A link is a secret: omit
    /// this argument to enter the link at a prompt or on standard input
    #[arg(env = LINK_VARIABLE, hide_env_values = true)]
    url: Option<String>,
    /// The local name for the host, to use with --host NAME
    #[arg(long)]
    name: String,
    /// The name that this device has on the host [default: this machine's name]
    #[arg(long)]
    label: Option<String>,
    /// The host's name on the hub, or a prefix of its key, if the account has several [default: --name]
    #[arg(long)]
    machine: Option<String>,
    /// Replace this device's grant with the link's, if the two cannot be combined
    #[arg(long)]
    replace_grant: bool,
}

impl Connect {
    pub async fn run(self, context: &Context) -> Result<()> {
        let given = match self.url.as_deref() {
            None | Some("-") => read_link()?,
            Some(given) => given.to_owned(),
        };
        if given.contains("#pair=") {
            remove_from_arguments(&given)?;
        }
        let (url, invitation) = match (given.parse(), parse_base_url(&given)) {
            (Ok(InvitationLink { base, host, secret }), _) => (base, Some((host, secret))),
            (Err(_), Some(url)) => (url, None),
            (Err(not_a_link), None) => return Err(anyhow::Error::new(not_a_link)),
        };
        let net = context.net()?;
        let name = &self.name;
        let known = context.data.pairing(&self.name)?;
        let label = self
            .label
            .clone()
            .unwrap_or_else(|| format!("{} (command line)", gethostname::gethostname().display()));
        ensure!(
            known.as_ref().zip(invitation).is_none_or(|(known, (host, _))| known.host == host),
            self.name_taken_message()
        );

        let token = known.as_ref().filter(|known| known.url == url).and_then(|known| known.hub);
        let mut hub = HubClient { net: &net, url: &url, token };
        let mut signed_in = false;
        match hub.call(AccountShow {}).await {
            Ok(_) => {}
            Err(failure) if failure.code == Code::SignedOut => {
                hub.token = Some(approval::obtain(context, &hub, label.clone(), None).await?.token);
                signed_in = true;
            }
            // The address is a host's, since only a hub has this call.
            Err(failure) if failure.code == Code::UnknownMethod && invitation.is_some() => hub.token = None,
            Err(failure) if failure.code == Code::UnknownMethod => {
                bail!(
                    "That is neither a hub nor a whole invitation link. Copy all of the link that `daymark pair` prints."
                )
            }
            Err(failure) => return Err(failure.into()),
        }
        let paired = self.pair(context, &hub, &label, invitation, known).await;
        // End a sign-in whose token was not saved, or it would stay valid for 30 days.
        if signed_in && context.data.pairing(name)?.is_none_or(|kept| kept.hub != hub.token) {
            let _ = hub.call(SessionEnd { session: None }).await;
        }
        paired
    }

    async fn pair(
        &self,
        context: &Context,
        hub: &HubClient<'_>,
        label: &str,
        invitation: Option<(PublicKey, Secret)>,
        known: Option<Pairing>,
    ) -> Result<()> {
        let name = &self.name;
        let known_host = known.as_ref().map(|known| known.host);
        let host = match (invitation, known_host.filter(|_| self.machine.is_none())) {
            (Some((host, _)), _) | (None, Some(host)) => host,
            (None, None) => self.choose(hub).await?,
        };
        ensure!(known_host.is_none_or(|known| known == host), self.name_taken_message());
        let renewed = known.as_ref().is_some_and(|known| known.url == *hub.url);
        let own = known.map_or_else(Keypair::generate, |known| Ok(known.own))?;
        let words = fingerprint(&[host, own.public]);
        let pairing = Pairing { hub: hub.token, url: hub.url.clone(), host, own };
        if renewed {
            context.data.save_pairing(name, &pairing)?;
        }

        let waiting = |host: &str| {
            // The request stays pending after this command exits, so save the key that it was made for.
            let _ = context.data.save_pairing(name, &pairing);
            let _ = context.out.item(
                &json!({"state": "requested", "device": pairing.own.public, "fingerprint": words}),
                format!("Connected to {host}, with no access yet. Approve there with `daymark device approve`, if it shows:\n\n  {words}\n"),
            );
        };
        let access_mode = match invitation {
            Some((_, secret)) => AccessMode::Invited { secret, replace_grant: self.replace_grant },
            None => AccessMode::Requesting(&waiting),
        };
        let controller = match Controller::connect(hub.net, &pairing, label, access_mode).await {
            Ok(controller) => controller,
            Err(error) => bail!(add_advice(hub.net, &pairing, name, error.0).await),
        };
        context.data.save_pairing(name, &pairing)?;

        let welcome = controller.welcome();
        if let Some(unused) = &welcome.unused_invitation {
            let remedy = match unused.open {
                true => {
                    "The link's scopes and workspaces cannot be combined with those. Pass --replace-grant to take the link's instead."
                }
                false => "The link is used, expired or withdrawn. Make a new one with `daymark pair`.",
            };
            bail!(
                "This device is paired already, and keeps its grant ({}). {remedy}",
                scopes(&welcome.grant)
            );
        }
        let paired = format!("Paired with {}. Use it with --host {name}.", welcome.host);
        context.out.item(&json!({"state": "paired", "device": controller.device(), "name": name}), paired)
    }

    fn name_taken_message(&self) -> String {
        format!("The name {} already stands for a host with another key. Choose another --name.", self.name)
    }

    async fn choose(&self, hub: &HubClient<'_>) -> Result<PublicKey> {
        let all = hub.call(MachineList {}).await?;
        let wanted = self.machine.as_ref().unwrap_or(&self.name);
        let names: Vec<_> = all.iter().map(|it| format!("{} ({:.8})", it.name, it.host)).collect();
        let has_key = |host: PublicKey| wanted.len() >= 8 && host.to_string().starts_with(wanted);
        let is_only = all.len() == 1 && self.machine.is_none();
        let mut matches = all.iter().filter(|it| it.name == *wanted || has_key(it.host) || is_only);
        let only = matches.next().filter(|_| matches.next().is_none()).map(|it| it.host);
        only.with_context(|| {
            format!(
                "The account has no one machine named {wanted}. Give the name or the key of one of [{}] as --machine.",
                names.join(", ")
            )
        })
    }
}

fn read_link() -> Result<String> {
    if stdin().is_terminal() {
        eprint!("Invitation link: ");
    }
    let mut line = String::new();
    stdin().lock().take(MAX_LINK).read_line(&mut line).context("Cannot read the link")?;
    let link = line.trim();
    ensure!(
        !link.is_empty(),
        "Give an invitation link on standard input, or a hub's address as the argument."
    );
    Ok(link.into())
}

/// If the link is an argument, runs this command again with the link in the environment instead. Every user
/// of the machine can read a program's arguments, and through a hub the link may stay unused for ten minutes.
fn remove_from_arguments(link: &str) -> Result<()> {
    if std::env::args_os().all(|argument| argument != link) {
        return Ok(());
    }
    let arguments = std::env::args_os().skip(1).filter(|argument| argument != link);
    let failure = Command::new(std::env::current_exe()?).args(arguments).env(LINK_VARIABLE, link).exec();
    Err(failure).context("Cannot hide the link from other users. Give it on standard input instead")
}

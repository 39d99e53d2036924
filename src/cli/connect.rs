//! `daymark connect`

use anyhow::{Result, ensure};
use serde_json::json;

use super::Context;
use crate::{
    client::Controller,
    protocol::{InvitationLink, noise::Keypair},
    store::folder::Pairing,
};

#[derive(clap::Args)]
pub struct Connect {
    /// The invitation link
    url: String,
    /// What to call the host here, as in --host NAME
    #[arg(long)]
    name: String,
    /// What to call this device on the host [default: this machine's name]
    #[arg(long)]
    label: Option<String>,
}

impl Connect {
    pub async fn run(self, context: &Context) -> Result<()> {
        let (InvitationLink { base, host, secret }, name) = (self.url.parse()?, &self.name);
        let own = match context.data.pairing(name)? {
            Some(known) => {
                ensure!(
                    known.host == host,
                    "The name {name} already stands for another host. Choose another --name."
                );
                known.own
            }
            None => Keypair::generate()?,
        };
        let label =
            self.label.unwrap_or_else(|| format!("{} (command line)", gethostname::gethostname().display()));
        let pairing = Pairing { url: base, host, own };
        let controller = Controller::connect(&pairing, &label, Some(secret)).await?;
        context.data.save_pairing(name, &pairing)?;

        let paired = format!("Paired with {}. Use it with --host {name}.", controller.welcome().host);
        context.out.item(&json!({"device": controller.device(), "name": name}), paired)
    }
}

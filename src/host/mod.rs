//! The host: the log, the actors on it, and their start and end.

mod admission;
mod archive;
pub mod browser_host;
mod expiry;
#[cfg(test)]
mod limit_tests;
pub mod notifier;
mod push_order;
mod recovery;
pub mod requests;
mod shutdown;
pub mod uplink;

use std::{collections::HashMap, path::PathBuf, sync::Arc};

use anyhow::Result;
use tokio::sync::{Mutex, Semaphore, SetOnce, watch};
use tokio_util::{sync::CancellationToken, task::TaskTracker};
use url::Url;

use crate::{
    actors::{
        Registries, Services,
        access::AccessActor,
        catalogue::CatalogueActor,
        conversation::{ConversationActor, tokens::McpTokens, turns::Turns},
        hold::HoldActor,
        terminal::TerminalActor,
        transfer::TransferActor,
        tunnel::TunnelActor,
    },
    api::{MAX_COMMANDS, Receipts, saves::Saves},
    config::Config,
    drivers::{
        agents::Agents, browser::Browsers, environment::Login, net::Net, push::Push, sign_in::SignIns,
        ssh::Ssh, terminal::Terminals, workspace::Local, workspaces::Workspaces,
    },
    events::{self, DeviceId, Lifetimes, StreamId, access::Access, catalogue::Catalogue},
    mcp::Collected,
    protocol::noise::Keypair,
    runtime::Registry,
    store::{Store, folder::DataDir},
};
use admission::MAX_HANDSHAKES;
use notifier::{MAX_PENDING, Notifier};
use requests::Requests;
use uplink::Uplink;
pub use {admission::Via, archive::Archive};

pub struct Setup {
    pub store: Store,
    pub config: Config,
    pub keys: Keypair,
    /// The key of the host's own command line.
    pub owner: DeviceId,
    pub url: Url,
    /// The address at which programs on this machine reach the host.
    pub local: Url,
    /// The one that others connect to, which with TLS is not `local`'s.
    pub port: u16,
    pub data_dir: PathBuf,
    /// The config files, which like the data folder no workspace gives access to.
    pub config_files: Vec<PathBuf>,
    /// The one that was chosen, if any, which the next host will read too.
    pub chosen_config: Option<PathBuf>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Stop {
    ForGood,
    /// Terminals go on, for the next host to find.
    ToRestart,
}

pub struct Host {
    pub config: Config,
    pub chosen_config: Option<PathBuf>,
    /// The name that it was enrolled under, or else its machine's.
    pub name: watch::Sender<String>,
    /// The address that invitations point at.
    pub url: Url,
    pub keys: Keypair,
    pub store: Store,
    pub data: DataDir,
    pub agents: Arc<Agents>,
    pub sign_ins: SignIns,
    pub browsers: Arc<Browsers>,
    pub passes: Arc<McpTokens>,
    pub collected: Collected,
    pub notifier: Arc<Notifier>,
    pub uplink: Uplink,
    pub turns: Turns,

    pub actors: Registries,
    pub access_actors: Arc<Registry<AccessActor>>,
    pub catalogue_actors: Arc<Registry<CatalogueActor>>,
    pub conversations: Arc<Registry<ConversationActor>>,
    pub holds: Arc<Registry<HoldActor>>,

    pub terminals: Arc<Registry<TerminalActor>>,
    pub transfers: Arc<Registry<TransferActor>>,
    pub tunnels: Arc<Registry<TunnelActor>>,

    pub access: watch::Receiver<Access>,
    pub workspaces: Workspaces,
    pub saves: Saves,
    pub receipts: Receipts,
    /// How many tunnels each device has open.
    pub online: watch::Sender<HashMap<DeviceId, usize>>,
    pub requests: Requests,
    /// For direct connections and for relayed ones, so that a hub cannot keep the others out.
    pub handshakes: [Semaphore; 2],
    pub connections: TaskTracker,
    /// One permit for each command that runs without a terminal.
    pub commands: Semaphore,
    /// One import at a time, so that two cannot adopt one session twice.
    pub importing: Mutex<()>,
    pub deletions: crate::api::Deletions,
    /// Held from counting the terminals until a new one counts among them.
    pub opening_terminal: Mutex<()>,
    /// The same for uploads, so that two calls for one file also find one upload.
    pub opening_upload: Mutex<()>,
    /// Set by a controller, for whoever runs the host to act on.
    pub told_to_stop: SetOnce<Stop>,
    pub stopping: CancellationToken,
}

impl Host {
    /// Returns once all that the last run left unfinished is settled. Must run in an actix system.
    pub async fn start(
        Setup { store, config, keys, owner, url, local, port, data_dir, config_files, chosen_config }: Setup,
    ) -> Result<Arc<Self>> {
        let login = Login::new(config.login_shell);
        let agents = Agents::new(&config, login.clone(), data_dir.join("scratch"))?;
        let terminals = Arc::new(Terminals::new(&data_dir, u64::from(config.terminal_window_mib) << 20));
        let browsers = Browsers::new(
            config.browser.clone(),
            login.clone(),
            data_dir.join("browsers"),
            &keys.secret,
            url.clone(),
            [port, local.port_or_known_default().unwrap_or_default()],
        );
        let net = Net::new(config.ca_file.clone());
        let data = DataDir(data_dir.clone());
        let passes = McpTokens::new(local.join("mcp")?);

        let (published, access) = watch::channel(Access::default());
        let (catalogued, catalogue) = watch::channel(Catalogue::default());
        let workspaces = Workspaces {
            catalogue,
            ssh: Ssh::new(&config, login.clone(), data_dir.join("scratch"), store.epoch),
            local: Local {
                login,
                hidden: [vec![data_dir], config_files].concat(),
                part_life: 2 * config.upload_expiry_seconds,
            },
        };

        let machine = gethostname::gethostname().to_string_lossy().into_owned();
        let name = watch::Sender::new(machine.clone());
        let notifier = Arc::new(Notifier {
            push: Push {
                net: net.clone(),
                data: data.clone(),
                services: config.push_services.clone(),
                secret: keys.secret,
                writing: Mutex::new(()),
                relayed: Default::default(),
            },
            host: keys.public,
            host_name: name.subscribe(),
            quiet: config.push_quiet_seconds,
            store: store.clone(),
            access: access.clone(),
            workspaces: workspaces.clone(),
            attention: Default::default(),
            order: Default::default(),
            pending: Arc::new(Semaphore::new(MAX_PENDING)),
        });
        let turns = Turns::default();
        let actors = Registries::new(&Services {
            store: store.clone(),
            lifetimes: Lifetimes { upload: config.upload_expiry_seconds },
            access: published,
            catalogue: catalogued,
            workspaces: workspaces.clone(),
            agents: agents.clone(),
            browsers: browsers.clone(),
            terminals,
            tokens: passes.clone(),
            turns: turns.clone(),
            observer: notifier.clone(),
        });
        let host = Self {
            name,
            notifier,
            saves: Saves::new(&data.0, workspaces.clone()),
            uplink: Uplink::new(net, data.clone()),
            data,
            turns,
            requests: Requests::default(),
            config,
            chosen_config,
            url,
            keys,
            store,
            sign_ins: SignIns::new(agents.clone()),
            agents,
            browsers,
            passes,
            collected: Default::default(),
            holds: actors.holds.clone(),
            access_actors: actors.access.clone(),
            catalogue_actors: actors.catalogue.clone(),
            conversations: actors.conversations.clone(),
            terminals: actors.terminals.clone(),
            transfers: actors.transfers.clone(),
            tunnels: actors.tunnels.clone(),
            actors,
            access,
            workspaces,
            receipts: Receipts::default(),
            online: watch::Sender::default(),
            handshakes: [MAX_HANDSHAKES; 2].map(Semaphore::new),
            connections: TaskTracker::new(),
            commands: Semaphore::new(MAX_COMMANDS),
            importing: Mutex::new(()),
            deletions: Default::default(),
            opening_terminal: Mutex::new(()),
            opening_upload: Mutex::new(()),
            told_to_stop: SetOnce::new(),
            stopping: CancellationToken::new(),
        };

        let admit =
            events::access::Command::AdmitOwner { device: owner, name: format!("{machine} (command line)") };
        host.catalogue_actors.get(StreamId::CATALOGUE).load().await?;
        host.access_actors.get(StreamId::ACCESS).call_as_host(admit).await?;
        host.saves.recover().await;
        recovery::run(&host.actors, &host.store).await?;
        let host = Arc::new(host);
        tokio::spawn(expiry::run(host.actors.clone(), host.store.clone(), host.config.stream_expiry_seconds));
        if host.config.keep_awake {
            tokio::spawn(host.turns.clone().keep_awake());
        }
        if let Err(error) = host.enlist() {
            tracing::error!("this host goes on without its hub: {error:#}. Run `daymark enroll` again.");
        }
        Ok(host)
    }
}

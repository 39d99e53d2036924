//! Start-up: builds the host from the bottom up, then recovers what the last run left unfinished.

use std::sync::Arc;

use anyhow::{Context, Result};
use tokio::sync::{Mutex, Semaphore, watch};
use tokio_util::{sync::CancellationToken, task::TaskTracker};

use super::{
    Host, Setup,
    admission::{Admission, MAX_HANDSHAKES},
    expiry,
    notifier::{MAX_PENDING, Notifier},
    recovery,
    services::{self, Parts},
    uplink::{self, Uplink},
};
use crate::{
    actors::{
        Registries, Services as ActorServices,
        conversation::{continuations::Continuations, tokens::McpTokens, turns::Turns},
    },
    api::{AccessRequests, CallContext},
    drivers::{
        agent_keeper::Keepers, agents::Agents, browser::Browsers, checkpoints::Checkpoints,
        environment::Login, net::Net, push::Push, spool::Spool, ssh::Ssh, terminal::Terminals,
        workspace::Local, workspaces::Workspaces,
    },
    events::{DeviceId, Lifetimes, StreamId, access},
    mcp::Tools,
    store::folder::DataDir,
};

impl Host {
    /// Returns once recovery is complete. Must run in an actix system.
    pub async fn start(setup: Setup) -> Result<Arc<Self>> {
        let owner = setup.owner;
        let keep_awake = setup.config.keep_awake;
        let stream_lifetime = setup.config.stream_expiry_seconds;
        let machine = gethostname::gethostname().to_string_lossy().into_owned();
        let host = Self::assemble(setup, machine.clone())?;
        host.recover(owner, &machine).await?;

        tokio::spawn(expiry::run(host.actors.clone(), host.store.clone(), stream_lifetime));
        tokio::spawn(host.admission.context.spool.clone().keep_expiring());
        tokio::spawn(expiry::checkpoints(
            host.admission.services.turns.checkpoints.clone(),
            host.store.clone(),
        ));
        if keep_awake {
            tokio::spawn(host.admission.services.stop.turns.clone().keep_awake());
            tokio::spawn(host.admission.services.chat.continuations.clone().keep_awake());
        }
        if let Err(error) = host.uplink.load_enrollment() {
            tracing::error!("this host goes on without its hub: {error:#}. Run `daymark enroll` again.");
        }
        if let Err(error) = host.admission.services.phone.restore() {
            tracing::error!(
                "this host goes on without its address for phones: {error:#}. Run `daymark phone` again."
            );
        }
        Ok(Arc::new(host))
    }

    fn assemble(setup: Setup, name: String) -> Result<Self> {
        let name = watch::Sender::new(name);
        let net = Net::new(setup.config.ca_file.clone());
        let (shared, notifier) = actor_services(&setup, net.clone(), name.subscribe())?;
        let actors = Registries::new(&shared);

        let Setup { store, config, keys, url, local, listen, data_dir, chosen_config, .. } = setup;
        let config = Arc::new(config);
        let spool =
            Spool::new(&data_dir, config.upload_expiry_seconds, u64::from(config.disk_reserve_mib) << 20);
        let data = DataDir(data_dir);
        let context = Arc::new(CallContext {
            access: shared.access.subscribe(),
            workspaces: shared.workspaces.clone(),
            store: store.clone(),
            spool: Arc::new(spool),
            conversations: actors.conversations.clone(),
            stopping: CancellationToken::new(),
        });
        let (uplink_handle, uplink_channels) = uplink::channels();
        let requests = Arc::new(AccessRequests::default());
        let online = watch::Sender::default();
        let services = services::build(Parts {
            config: &config,
            chosen_config,
            name: name.subscribe(),
            url,
            local,
            listen,
            net: net.clone(),
            keys: &keys,
            data: &data,
            context: &context,
            actors: &actors,
            turns: &shared.turns,
            continuations: &shared.continuations,
            checkpoints: &shared.checkpoints,
            schedule_host: &shared.schedule_host,
            agents: &shared.agents,
            browsers: &shared.browsers,
            notifier: notifier.clone(),
            uplink: uplink_handle,
            requests: requests.clone(),
            online: online.subscribe(),
        });
        let tools = Arc::new(Tools::new(
            shared.tokens,
            context.clone(),
            services.browser.browsers.clone(),
            services.catalogue.clone(),
            config.tool_call_seconds,
        ));
        let admission = Arc::new(Admission {
            keys,
            host_name: name.subscribe(),
            actors: actors.clone(),
            context,
            services: Arc::new(services),
            notifier,
            requests,
            online,
            handshakes: [MAX_HANDSHAKES; 3].map(Semaphore::new),
            connections: TaskTracker::new(),
        });
        let uplink = Uplink::start(net, data, name, admission.clone(), uplink_channels);
        Ok(Self {
            admission,
            tools,
            uplink,
            store,
            actors,
            agents: shared.agents,
            keepers: shared.keepers,
            browsers: shared.browsers,
        })
    }

    /// The catalogue and access actors are loaded first, because the rest of recovery reads what they publish.
    async fn recover(&self, owner: DeviceId, machine: &str) -> Result<()> {
        let admit = access::Command::AdmitOwner { device: owner, name: format!("{machine} (command line)") };
        self.actors.catalogue.get(StreamId::CATALOGUE).load().await?;
        self.actors.access.get(StreamId::ACCESS).call_as_host(admit).await?;
        self.admission.services.saves.recover().await;
        recovery::run(&self.actors, &self.store).await?;
        self.keepers.end_unclaimed();
        Ok(())
    }
}

/// Builds the drivers and everything else that the actors use, including the notifier that observes them.
fn actor_services(
    setup: &Setup,
    net: Net,
    host_name: watch::Receiver<String>,
) -> Result<(ActorServices, Arc<Notifier>)> {
    let Setup { store, config, keys, url, local, listen, data_dir, config_files, .. } = setup;
    let login = Login::new(config.login_shell);
    let agents = Agents::new(config, login.clone(), data_dir.join("scratch"))?;
    let tools = local.socket_addrs(|| None)?.pop().context("the host has no local address")?;
    let keepers = Keepers::open(data_dir, tools, config.agent_claim_seconds)?;
    let terminals = Arc::new(Terminals::new(data_dir, u64::from(config.terminal_window_mib) << 20));
    let browsers = Browsers::new(
        config.browser.clone(),
        login.clone(),
        data_dir.join("browsers"),
        &keys.secret,
        url.clone(),
        [listen.port(), local.port_or_known_default().unwrap_or_default()],
    );
    let access = watch::Sender::default();
    let catalogue = watch::Sender::default();
    let workspaces = Workspaces {
        catalogue: catalogue.subscribe(),
        ssh: Ssh::new(config, login.clone(), data_dir.join("scratch"), store.epoch),
        local: Local {
            login,
            hidden: std::iter::once(data_dir).chain(config_files).cloned().collect(),
            part_ttl: 2 * config.upload_expiry_seconds,
        },
    };
    let notifier = Arc::new(Notifier {
        push: Push {
            net,
            data: DataDir(data_dir.clone()),
            services: config.push_services.clone(),
            secret: keys.secret,
            writing: Mutex::new(()),
            relayed: Default::default(),
        },
        host: keys.public,
        host_name,
        quiet: config.push_quiet_seconds,
        store: store.clone(),
        access: access.subscribe(),
        workspaces: workspaces.clone(),
        focus: Default::default(),
        order: Default::default(),
        pending: Arc::new(Semaphore::new(MAX_PENDING)),
    });
    let services = ActorServices {
        store: store.clone(),
        lifetimes: Lifetimes { upload: config.upload_expiry_seconds },
        access,
        catalogue,
        checkpoints: Checkpoints::new(data_dir, config, workspaces.clone()),
        workspaces,
        agents,
        keepers,
        browsers,
        terminals,
        tokens: McpTokens::new(local.join("mcp")?),
        turns: Turns::default(),
        observer: notifier.clone(),
        continuations: Arc::new(Continuations::new(config.resume_after_limit)),
        schedule_host: Default::default(),
    };
    Ok((services, notifier))
}

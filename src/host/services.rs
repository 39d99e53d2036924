//! Builds the services that handlers use, giving each only the parts of the host that it needs.

use std::{collections::HashMap, net::SocketAddr, path::PathBuf, sync::Arc};

use tokio::sync::watch;
use url::Url;

use super::notifier::Notifier;
use crate::{
    actors::{
        Registries,
        conversation::{continuations::Continuations, turns::Turns},
        schedule::ScheduleHostSlot,
    },
    api::*,
    config::Config,
    drivers::{agents::Agents, browser::Browsers, checkpoints::Checkpoints, net::Net, sign_in::SignIns},
    events::{DeviceId, StreamId},
    protocol::noise::Keypair,
    store::{folder::DataDir, search::Search},
};

/// The parts of a starting host that the services are built from.
pub struct Parts<'a> {
    pub config: &'a Arc<Config>,
    pub chosen_config: Option<PathBuf>,
    pub name: watch::Receiver<String>,
    pub url: Url,
    pub local: Url,
    pub listen: SocketAddr,
    pub net: Net,
    pub keys: &'a Keypair,
    pub data: &'a DataDir,
    pub context: &'a Arc<CallContext>,
    pub actors: &'a Registries,
    pub turns: &'a Turns,
    pub continuations: &'a Arc<Continuations>,
    pub checkpoints: &'a Arc<Checkpoints>,
    pub schedule_host: &'a ScheduleHostSlot,
    pub agents: &'a Arc<Agents>,
    pub browsers: &'a Arc<Browsers>,
    pub notifier: Arc<Notifier>,
    pub uplink: UplinkHandle,
    pub requests: Arc<AccessRequests>,
    pub online: watch::Receiver<HashMap<DeviceId, usize>>,
}

pub fn build(parts: Parts) -> Services {
    let Parts { keys, data, actors, agents, url, uplink, .. } = parts;
    let CallContext { store, access, workspaces, .. } = &**parts.context;
    let catalogue = &workspaces.catalogue;
    let sign_ins = SignIns::new(agents.clone());
    let browsers = WorkspaceBrowsers {
        browsers: parts.browsers.clone(),
        workspaces: workspaces.clone(),
        store: store.clone(),
        actors: actors.clone(),
    };
    let log = Reader { store: store.clone(), data: data.clone(), key: Some(keys.clone()) };
    let workspace_service = WorkspaceService {
        workspaces: workspaces.clone(),
        store: store.clone(),
        actors: actors.clone(),
        browsers: browsers.clone(),
        config: parts.config.clone(),
    };
    let chat = ChatService {
        store: store.clone(),
        agents: agents.clone(),
        workspaces: workspaces.clone(),
        actors: actors.clone(),
        continuations: parts.continuations.clone(),
    };
    let saves = Saves::new(&data.0, workspaces.clone());
    let turns = TurnService {
        saves: saves.clone(),
        checkpoints: parts.checkpoints.clone(),
        previews: Arc::default(),
        store: store.clone(),
        conversations: actors.conversations.clone(),
    };
    let forks =
        ForkService { chat: chat.clone(), catalogue: workspace_service.clone(), turns: turns.clone() };
    let runs = Arc::new(ScheduledRuns {
        context: parts.context.clone(),
        chat: chat.clone(),
        catalogue: workspace_service.clone(),
        notifier: parts.notifier.clone(),
    });
    parts.schedule_host.get_or_init(|| Arc::<ScheduledRuns>::downgrade(&runs));
    let phone_routes = watch::Sender::default();
    let devices = DeviceService {
        keys: keys.clone(),
        url: url.clone(),
        uplink: uplink.clone(),
        phone_routes: phone_routes.subscribe(),
        actor: actors.access.get(StreamId::ACCESS),
        access: access.clone(),
        catalogue: catalogue.clone(),
        online: parts.online,
        requests: parts.requests,
    };
    let phone = Arc::new(PhoneService {
        config: parts.config.clone(),
        data: data.clone(),
        login: workspaces.local.login.clone(),
        net: parts.net,
        devices: devices.clone(),
        browsers: parts.browsers.clone(),
        listen: parts.listen,
        local: parts.local,
        routes: phone_routes,
        lan_sources: Default::default(),
        relay: Default::default(),
    });
    Services {
        browser: BrowserService { browsers, catalogue: catalogue.clone(), actors: actors.clone() },
        catalogue: workspace_service,
        chat: chat.clone(),
        commands: CommandService::new(catalogue.clone()),
        deletions: DeletionService::new(store.clone(), data.0.clone()),
        devices,
        exports: Exports::new(log.clone()),
        forks,
        imports: ImportService::new(store.clone(), agents.clone(), actors.conversations.clone()),
        inspect: InspectService { actors: actors.clone(), store: store.clone(), access: access.clone() },
        list: ListService::new(store.clone()),
        log,
        phone,
        ports: PortService::new(workspaces.clone(), access.clone()),
        push: PushService { notifier: parts.notifier },
        receipts: Receipts::default(),
        recent_replies: Default::default(),
        saves,
        schedules: ScheduleService::new(chat, runs),
        search: Search::new(store.clone()),
        sign_in: SignInService {
            sign_ins: sign_ins.clone(),
            agents: agents.clone(),
            store: store.clone(),
            catalogue: catalogue.clone(),
            conversations: actors.conversations.clone(),
        },
        status: StatusService { name: parts.name, url, store: store.clone(), uplink: uplink.clone() },
        stop: StopService {
            chosen_config: parts.chosen_config,
            turns: parts.turns.clone(),
            conversations: actors.conversations.clone(),
            requested: Default::default(),
        },
        store: store.clone(),
        terminals: TerminalService::new(store.clone(), actors.terminals.clone(), sign_ins),
        transfers: TransferService::new(store.clone(), actors.transfers.clone()),
        turns,
        uplink,
        workspaces: workspaces.clone(),
    }
}

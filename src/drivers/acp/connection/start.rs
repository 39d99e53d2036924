//! Makes a connection: to a new agent, or to one that an earlier host left running.

use anyhow::{Context, Result, ensure};
use serde_json::{Value, json};
use tokio::net::UnixStream;
use tokio_util::codec::{AnyDelimiterCodec, FramedRead};

use super::{Connection, ConnectionState, MAX_LINE};
use crate::drivers::{
    acp::{
        schema::{Capabilities, Initialized, parse_as},
        transport::{AgentOutput, Transport},
    },
    agent_keeper::{Folder, Input, Link},
    agents::{Launch, Profile},
};

impl Connection {
    /// Starts an agent that ends with this connection, and exchanges capabilities with it.
    pub async fn open(launch: Launch) -> Result<Self> {
        Self::open_under(launch, None).await
    }

    /// Like `open`. With a `folder`, the agent runs under a keeper that outlives this connection.
    pub async fn open_under(launch: Launch, folder: Option<&Folder>) -> Result<Self> {
        // Without `notices`, some agents send their warnings as part of a reply.
        let session = json!({"notices": {}, "compaction": {}});
        let offered = json!({"elicitation": {"form": {}}, "session": session, "subagents": {}});
        Self::start(launch, folder).await?.initialize(offered).await
    }

    /// Like `open`, but advertises the `offered` client capabilities.
    pub async fn open_with_capabilities(launch: Launch, offered: Value) -> Result<Self> {
        Self::start(launch, None).await?.initialize(offered).await
    }

    /// Continues a connection that an earlier host had.
    pub fn restore(
        profile: &Profile,
        state: ConnectionState,
        link: Link,
        output: UnixStream,
    ) -> Result<Self> {
        let mut agent = Self::new(profile, state, Transport::Kept(link), Box::new(output));
        agent.is_adoptable = true;
        agent.read_capabilities()?;
        Ok(agent)
    }

    fn new(profile: &Profile, state: ConnectionState, transport: Transport, output: AgentOutput) -> Self {
        let codec = AnyDelimiterCodec::new_with_max_length(vec![b'\n'], Vec::new(), MAX_LINE);
        Self {
            title: profile.title.clone(),
            folder: state.folder.clone(),
            name: String::new(),
            capabilities: Capabilities::default(),
            supports_steering: false,
            response_timeout: profile.start_timeout,
            auth_methods: Vec::new(),
            sign_in: profile.sign_in.clone(),
            keeper: if let Transport::Kept(link) = &transport { Some(link.pid) } else { None },
            remote: None,
            state,
            is_adoptable: false,
            transport,
            lines: FramedRead::new(output, codec),
            read_ahead: 0,
        }
    }

    async fn start(launch: Launch, kept_in: Option<&Folder>) -> Result<Self> {
        let Launch { program, title, folder, sign_in, start_timeout, idle_timeout, slot, slots, .. } = launch;
        let profile = Profile { title, sign_in, start_timeout, idle_timeout, slots };
        let state = ConnectionState { folder, ..ConnectionState::default() };
        let start = async {
            if let Some(kept_in) = kept_in {
                kept_in.start(program, slot).await?;
                let (link, output) = kept_in.attach(0, Input::default()).await?;
                return anyhow::Ok(Self::new(&profile, state, Transport::Kept(link), Box::new(output)));
            }
            let (child, remote) = program.start(true).await?;
            let keeper = child.id();
            let (transport, output) = Transport::piped(child, slot)?;
            Ok(Self { keeper, remote, ..Self::new(&profile, state, transport, output) })
        };
        start.await.with_context(|| format!("{} could not be started", profile.title))
    }

    async fn initialize(mut self, offered: Value) -> Result<Self> {
        let client = json!({"name": "daymark", "version": env!("CARGO_PKG_VERSION")});
        let hello = json!({"protocolVersion": 1, "clientCapabilities": offered, "clientInfo": client});
        self.state.initialized = self.require("initialize", hello, drop).await?;
        self.read_capabilities()?;
        Ok(self)
    }

    fn read_capabilities(&mut self) -> Result<()> {
        let Initialized { protocol_version, agent_capabilities, auth_methods, agent_info, meta } =
            self.parse("initialize", &self.state.initialized)?;
        ensure!(
            protocol_version == 1,
            "{} speaks version {protocol_version} of ACP, and Daymark speaks 1.",
            self.title
        );
        self.name = agent_info.unwrap_or_default().name;
        self.supports_steering =
            parse_as::<Value>(&meta).is_some_and(|meta| meta["steering"]["supported"] == true);
        self.capabilities = agent_capabilities;
        self.auth_methods = auth_methods;
        Ok(())
    }
}

//! Wire types for the host itself: devices, workspaces, agents, the log and the actors.

use serde_json::Value;
use uuid::Uuid;

use super::wire;
use crate::events::{CommandId, DeviceId, InvitationId, Revision, Time, WorkspaceId, access::Grant};

wire! {
    pub struct HostInfo {
        pub pid: u32,
        pub url: String,
        pub name: String,
        pub version: String,
        pub epoch: Uuid,
        pub hub: Option<HubStanding>,
    }

    /// How an enrolled host stands with its hub.
    pub struct HubStanding {
        pub state: HubState,
        /// The address at which browsers use the hub, once the hub has told it.
        pub url: Option<String>,
        /// Why it is not online.
        pub detail: String,
    }

    #[derive(Copy, strum::Display)]
    #[strum(serialize_all = "snake_case")]
    pub enum HubState { Connecting, Online, Offline, Disabled, Revoked }

    pub struct Devices {
        pub devices: Vec<Device>,
        /// Those that could still be used when this was sent.
        pub invitations: Vec<OpenInvitation>,
        pub requests: Vec<AccessRequest>,
    }

    /// A device that has asked for access.
    pub struct AccessRequest {
        pub id: DeviceId,
        pub name: String,
        /// The words that the device shows too, unless someone stands between them.
        pub fingerprint: String,
    }

    pub struct Device {
        pub id: DeviceId,
        pub name: String,
        #[serde(flatten)]
        pub grant: Grant,
        pub paired: Time,
        /// Whether it has a tunnel open.
        pub online: bool,
        /// The host's own command line, whose grant cannot be changed.
        pub owner: bool,
    }

    pub struct OpenInvitation {
        pub id: InvitationId,
        #[serde(flatten)]
        pub grant: Grant,
        pub expires: Time,
    }

    pub struct Invitation {
        pub id: InvitationId,
        /// Through the hub, if the host has one.
        pub url: String,
        pub expires: Time,
        /// Whether the link's address means anything to another machine.
        pub reachable: bool,
    }

    pub struct Workspace {
        pub id: WorkspaceId,
        /// The SSH connection behind which the folder is, unless it is on the host.
        pub connection: Option<String>,
        pub path: String,
        pub name: String,
        pub worktree: Option<Worktree>,
    }

    /// A workspace that is a git worktree of another, whose grants reach it too.
    pub struct Worktree {
        pub parent: WorkspaceId,
        pub branch: String,
        /// The branch that it began from, and is merged into.
        pub base: String,
    }

    pub struct Agent {
        pub name: String,
        pub title: String,
        pub available: bool,
        /// Where it was found.
        pub path: Option<String>,
        /// The command that installs a built-in agent.
        pub install: Option<String>,
    }

    pub struct LoggedEvent {
        pub position: u64,
        pub stream: String,
        pub revision: Revision,
        pub time: Time,
        pub command: Option<CommandId>,
        pub device: Option<DeviceId>,
        /// It was asked for through a hub.
        pub relayed: bool,
        pub r#type: String,
        pub data: Value,
    }

    /// The shape of `state` is for reading, and may change between versions.
    pub struct StreamState {
        pub stream: String,
        pub revision: Revision,
        pub state: Value,
    }

    pub struct Verified {
        pub events: u64,
        pub streams: u64,
    }

    pub struct ActorInfo {
        pub actor: String,
        pub kind: String,
        pub revision: Revision,
        /// Messages waiting, not counting the one in hand.
        pub depth: usize,
        pub capacity: usize,
        pub high_water: usize,
        pub handled: u64,
        pub restarts: u64,
        pub in_hand: Option<Letter>,
        pub queued: Vec<Letter>,
    }

    /// A message in a mailbox, without its content.
    pub struct Letter {
        pub r#type: String,
        pub sender: Option<DeviceId>,
        pub age_ms: u64,
    }
}

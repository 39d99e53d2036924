//! Wire types for the host itself: devices, workspaces and agents.

use uuid::Uuid;

use super::wire;
use crate::events::{
    ConversationId, DeviceId, InvitationId, Time, WorkspaceId, access::Grant, conversation::Status,
};

wire! {
    pub struct HostInfo {
        pub pid: u32,
        pub url: String,
        pub name: String,
        pub version: String,
        pub epoch: Uuid,
        pub hub: Option<HubStanding>,
    }

    /// A turn that is starting, running or waiting for an answer.
    pub struct RunningTurn {
        pub conversation: ConversationId,
        pub title: String,
        pub state: Status,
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
}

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
        pub hub: Option<HubStatus>,
    }

    /// A turn that is starting, running or waiting for an answer.
    pub struct RunningTurn {
        pub conversation: ConversationId,
        pub title: String,
        pub state: Status,
        /// False for a turn over SSH, and for every turn of a host from the first release.
        #[serde(default)]
        pub survives_restart: bool,
    }

    /// The state of an enrolled host's connection to its hub.
    pub struct HubStatus {
        pub state: HubState,
        /// The hub's address for browsers. Null until the hub has reported it.
        pub url: Option<String>,
        /// Why the host is not online.
        pub detail: String,
    }

    #[derive(Copy, strum::Display)]
    #[strum(serialize_all = "snake_case")]
    pub enum HubState { Connecting, Online, Offline, Disabled, Revoked }

    pub struct Devices {
        pub devices: Vec<Device>,
        /// The invitations that were still usable when this reply was sent.
        pub invitations: Vec<OpenInvitation>,
        pub requests: Vec<AccessRequest>,
    }

    /// A device that has asked for access.
    pub struct AccessRequest {
        pub id: DeviceId,
        pub name: String,
        /// The device shows the same words, unless someone is intercepting the connection.
        pub fingerprint: String,
    }

    pub struct Device {
        pub id: DeviceId,
        pub name: String,
        #[serde(flatten)]
        pub grant: Grant,
        pub paired: Time,
        /// Whether the device has a tunnel open.
        pub online: bool,
        /// Whether the device is the host's own command line, whose grant cannot be changed.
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
        /// The invitation link. It goes through the hub, if the host has one.
        pub url: String,
        pub expires: Time,
        /// Whether the link's address can be used from another machine.
        pub reachable: bool,
    }

    pub struct Workspace {
        pub id: WorkspaceId,
        /// The SSH connection that reaches the folder. Null if the folder is on the host.
        pub connection: Option<String>,
        pub path: String,
        pub name: String,
        pub worktree: Option<Worktree>,
    }

    /// Marks a workspace as a git worktree of another. Grants for the parent also cover the worktree.
    pub struct Worktree {
        pub parent: WorkspaceId,
        pub branch: String,
        /// The branch that the worktree started from and is merged into.
        pub base: String,
    }

    pub struct Agent {
        pub name: String,
        pub title: String,
        pub available: bool,
        /// The path at which the agent's program was found.
        pub path: Option<String>,
        /// The command that installs a built-in agent.
        pub install: Option<String>,
    }
}

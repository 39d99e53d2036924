//! The commands, events and rejections of the access stream.

use super::*;

#[derive(strum::IntoStaticStr)]
pub enum Command {
    AdmitOwner {
        device: DeviceId,
        name: String,
    },
    Invite {
        id: InvitationId,
        digest: Digest,
        grant: Grant,
        by: DeviceId,
    },
    VoidInvitation {
        id: InvitationId,
    },
    Redeem {
        digest: Digest,
        device: DeviceId,
        name: String,
        /// Replaces a paired device's grant with the invitation's, if the two cannot be combined.
        replace_grant: bool,
    },
    ChangeGrant {
        device: DeviceId,
        grant: Grant,
    },
    Revoke {
        device: DeviceId,
    },
    ConfirmDeparture {
        device: DeviceId,
    },
    Approve {
        device: DeviceId,
        name: String,
        grant: Grant,
    },
    ObserveHub {
        enrollment: Digest,
        url: String,
    },
    LoseHub {
        enrollment: Digest,
    },
    /// The log was restored from a backup. Any open invitation may have been used since, so all are voided.
    Restore,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, strum::IntoStaticStr, strum::VariantNames)]
pub enum Event {
    OwnerAdmitted { device: DeviceId, name: String },
    InvitationMade { id: InvitationId, digest: Digest, grant: Grant, by: DeviceId, expires: Time },
    InvitationVoided { id: InvitationId },
    DevicePaired { device: DeviceId, name: String, grant: Grant, invitation: InvitationId },
    GrantChanged { device: DeviceId, grant: Grant },
    DeviceRevoked { device: DeviceId },
    DeviceDeparted { device: DeviceId },
    DeviceApproved { device: DeviceId, name: String, grant: Grant },
    HubObserved { enrollment: Digest, url: String },
    EnrollmentRevoked { enrollment: Digest },
    InvitationUsed { id: InvitationId, device: DeviceId },
}

#[derive(Debug, PartialEq, thiserror::Error)]
pub enum Rejection {
    #[error("This invitation has already been used. Make a new one with `daymark pair`.")]
    InvitationUsed,
    #[error("This invitation has expired. Make a new one with `daymark pair`.")]
    InvitationExpired,
    #[error("This invitation was withdrawn. Make a new one with `daymark pair`.")]
    InvitationVoided,
    #[error("This host knows no such invitation. Make a new one with `daymark pair`.")]
    NoSuchInvitation,
    #[error("No such device is paired. See `daymark device list`.")]
    NoSuchDevice,
    #[error("That device is the host's own command line, which always has full access.")]
    IsOwner,
    #[error("This host already has {MAX_DEVICES} devices. Revoke one first.")]
    TooManyDevices,
}

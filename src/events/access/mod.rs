//! Who may use the host: devices, their grants, and the invitations that admit new ones.

use std::collections::{BTreeMap, BTreeSet, VecDeque};

use chrono::TimeDelta;
use serde::{Deserialize, Serialize};

use super::{
    Deadline, DeviceId, Draft, InvitationId, Key, Kind, Lifetimes, Machine, Stamp, Time, WorkspaceId, label,
};

pub const INVITATION_LIFE: TimeDelta = TimeDelta::minutes(10);
/// The most invitations that are kept. Used ones are kept too, so that an error can say why they no longer
/// work.
const REMEMBERED_INVITATIONS: usize = 256;
const MAX_DEVICES: usize = 1000;
pub const MAX_NAME: usize = 100;

#[derive(
    Clone,
    Copy,
    Debug,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Serialize,
    Deserialize,
    strum::Display,
    strum::EnumString,
    strum::VariantArray,
    strum::VariantNames,
)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Scope {
    Read,
    Write,
    Terminal,
    Agent,
    Browser,
    Admin,
}

/// What a device may do, and where.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct Grant {
    pub scopes: BTreeSet<Scope>,
    /// Null means every workspace, later ones too.
    pub workspaces: Option<BTreeSet<WorkspaceId>>,
}

impl Grant {
    pub fn everything() -> Self {
        Self { scopes: <Scope as strum::VariantArray>::VARIANTS.iter().copied().collect(), workspaces: None }
    }

    pub fn reaches(&self, workspace: WorkspaceId) -> bool {
        self.workspaces.as_ref().is_none_or(|some| some.contains(&workspace))
    }

    /// Whether this grant allows everything that `other` does.
    pub fn covers(&self, other: &Self) -> bool {
        self.scopes.is_superset(&other.scopes)
            && match &other.workspaces {
                Some(some) => some.iter().all(|&workspace| self.reaches(workspace)),
                None => self.workspaces.is_none(),
            }
    }

    /// The grant that allows exactly what the two allow together. There is none if they differ in both scopes and
    /// workspaces, since joining those would give one's scopes in the other's workspaces.
    fn combined(&self, other: &Self) -> Option<Self> {
        let exact = self.scopes == other.scopes
            || self.workspaces == other.workspaces
            || self.covers(other)
            || other.covers(self);
        exact.then(|| Self {
            scopes: &self.scopes | &other.scopes,
            workspaces: self
                .workspaces
                .as_ref()
                .zip(other.workspaces.as_ref())
                .map(|(ours, theirs)| ours | theirs),
        })
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Access {
    pub devices: BTreeMap<DeviceId, Device>,
    /// The device key of the host's own command line, which anyone who can read the data folder may use.
    pub owner: Option<DeviceId>,
    pub invitations: VecDeque<Invitation>,
    /// Devices that were revoked or whose grant changed, and whose queued messages have yet to be blocked.
    pub departing: BTreeSet<DeviceId>,
    pub hub: Option<Hub>,
}

/// The state of this host's enrollment, as its hub last reported it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Hub {
    /// The digest of the enrollment's credential.
    pub enrollment: Key,
    /// The hub's public address, which browsers use.
    pub url: Option<String>,
    pub revoked: bool,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Device {
    pub name: String,
    pub grant: Grant,
    pub paired: Time,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Invitation {
    pub id: InvitationId,
    /// The digest of the secret. The secret itself is never stored.
    pub digest: Key,
    pub grant: Grant,
    pub by: DeviceId,
    pub expires: Time,
    pub standing: InvitationStatus,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum InvitationStatus {
    Open,
    Used,
    Voided,
}

impl Invitation {
    pub fn usable(&self, now: Time) -> Result<(), Rejection> {
        match self.standing {
            InvitationStatus::Used => Err(Rejection::InvitationUsed),
            InvitationStatus::Voided => Err(Rejection::InvitationVoided),
            InvitationStatus::Open if now >= self.expires => Err(Rejection::InvitationExpired),
            InvitationStatus::Open => Ok(()),
        }
    }
}

#[derive(strum::IntoStaticStr)]
pub enum Command {
    AdmitOwner {
        device: DeviceId,
        name: String,
    },
    Invite {
        id: InvitationId,
        digest: Key,
        grant: Grant,
        by: DeviceId,
    },
    VoidInvitation {
        id: InvitationId,
    },
    Redeem {
        digest: Key,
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
        enrollment: Key,
        url: String,
    },
    LoseHub {
        enrollment: Key,
    },
    /// The log was restored from a backup. Any open invitation may have been used since, so all are voided.
    Restore,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, strum::IntoStaticStr, strum::VariantNames)]
pub enum Event {
    OwnerAdmitted { device: DeviceId, name: String },
    InvitationMade { id: InvitationId, digest: Key, grant: Grant, by: DeviceId, expires: Time },
    InvitationVoided { id: InvitationId },
    DevicePaired { device: DeviceId, name: String, grant: Grant, invitation: InvitationId },
    GrantChanged { device: DeviceId, grant: Grant },
    DeviceRevoked { device: DeviceId },
    DeviceDeparted { device: DeviceId },
    DeviceApproved { device: DeviceId, name: String, grant: Grant },
    HubObserved { enrollment: Key, url: String },
    EnrollmentRevoked { enrollment: Key },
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

impl Machine for Access {
    const KIND: Kind = Kind::Access;
    type Command = Command;
    type Event = Event;
    type Rejection = Rejection;

    fn decide(access: &mut Draft<Self>, command: Command) -> Result<(), Rejection> {
        match command {
            Command::AdmitOwner { device, .. } if access.owner == Some(device) => {}
            Command::AdmitOwner { device, name } => {
                access.emit(Event::OwnerAdmitted { device, name: label(&name, MAX_NAME) });
            }
            Command::Invite { id, digest, grant, by } => {
                access.emit(Event::InvitationMade {
                    id,
                    digest,
                    grant,
                    by,
                    expires: access.now() + INVITATION_LIFE,
                });
            }
            Command::VoidInvitation { id } => {
                access.invitation(|it| it.id == id)?.usable(access.now())?;
                access.emit(Event::InvitationVoided { id });
            }
            Command::Redeem { digest, device, name, replace_grant } => match access.devices.get(&device) {
                Some(known) => {
                    let held = known.grant.clone();
                    access.redeem_as_paired(digest, device, &held, replace_grant)
                }
                None => access.pair(digest, device, &name)?,
            },
            Command::ChangeGrant { device, grant } => {
                access.check_not_owner(device)?;
                access.change_grant(device, grant);
            }
            Command::Revoke { device } => {
                access.check_not_owner(device)?;
                access.void_invitations(|it| it.by == device);
                access.emit(Event::DeviceRevoked { device });
            }
            Command::ConfirmDeparture { device } if !access.departing.contains(&device) => {}
            Command::ConfirmDeparture { device } => access.emit(Event::DeviceDeparted { device }),
            Command::Approve { device, .. } if access.devices.contains_key(&device) => {}
            Command::Approve { .. } if access.devices.len() >= MAX_DEVICES => {
                return Err(Rejection::TooManyDevices);
            }
            Command::Approve { device, name, grant } => {
                access.emit(Event::DeviceApproved { device, name, grant })
            }
            Command::ObserveHub { enrollment, url } => {
                if access.hub_of(enrollment).is_none_or(|hub| hub.url.as_ref() != Some(&url)) {
                    access.emit(Event::HubObserved { enrollment, url });
                }
            }
            Command::LoseHub { enrollment } if access.hub_of(enrollment).is_some_and(|hub| hub.revoked) => {}
            Command::LoseHub { enrollment } => access.emit(Event::EnrollmentRevoked { enrollment }),
            Command::Restore => access.void_invitations(|_| true),
        }
        Ok(())
    }

    fn evolve(&mut self, event: &Event, stamp: Stamp) {
        match event.clone() {
            Event::OwnerAdmitted { device, name } => {
                if let Some(former) = self.owner.replace(device) {
                    self.devices.remove(&former);
                }
                self.devices.insert(device, Device { name, grant: Grant::everything(), paired: stamp.time });
            }
            Event::InvitationMade { id, digest, grant, by, expires } => {
                self.invitations.push_front(Invitation {
                    id,
                    digest,
                    grant,
                    by,
                    expires,
                    standing: InvitationStatus::Open,
                });
                self.invitations.truncate(REMEMBERED_INVITATIONS);
            }
            Event::InvitationVoided { id } => self.set_invitation_status(id, InvitationStatus::Voided),
            Event::InvitationUsed { id, .. } => self.set_invitation_status(id, InvitationStatus::Used),
            Event::DevicePaired { device, name, grant, invitation } => {
                self.set_invitation_status(invitation, InvitationStatus::Used);
                self.devices.insert(device, Device { name, grant, paired: stamp.time });
            }
            Event::GrantChanged { device, grant } => {
                self.devices.entry(device).and_modify(|device| device.grant = grant);
                self.departing.insert(device);
            }
            Event::DeviceRevoked { device } => {
                self.devices.remove(&device);
                self.departing.insert(device);
            }
            Event::DeviceDeparted { device } => {
                self.departing.remove(&device);
            }
            Event::DeviceApproved { device, name, grant } => {
                self.devices.insert(device, Device { name, grant, paired: stamp.time });
            }
            Event::HubObserved { enrollment, url } => {
                self.hub = Some(Hub { enrollment, url: Some(url), revoked: false })
            }
            Event::EnrollmentRevoked { enrollment } => {
                self.hub = Some(Hub { enrollment, url: None, revoked: true })
            }
        }
    }

    fn recovery(&self) -> Option<Command> {
        None
    }

    fn on_restore() -> Option<Command> {
        Some(Command::Restore)
    }

    /// An invitation's expiry is checked when it is used.
    fn deadline(&self, _: Lifetimes) -> Option<Deadline<Command>> {
        None
    }
}

impl Access {
    pub fn hub_of(&self, enrollment: Key) -> Option<&Hub> {
        self.hub.as_ref().filter(|hub| hub.enrollment == enrollment)
    }

    fn invitation(&self, wanted: impl Fn(&&Invitation) -> bool) -> Result<&Invitation, Rejection> {
        self.invitations.iter().find(wanted).ok_or(Rejection::NoSuchInvitation)
    }

    fn check_not_owner(&self, device: DeviceId) -> Result<&Device, Rejection> {
        if self.owner == Some(device) {
            return Err(Rejection::IsOwner);
        }
        self.devices.get(&device).ok_or(Rejection::NoSuchDevice)
    }

    fn set_invitation_status(&mut self, id: InvitationId, standing: InvitationStatus) {
        self.invitations.iter_mut().filter(|it| it.id == id).for_each(|it| it.standing = standing);
    }
}

impl Draft<Access> {
    fn pair(&mut self, digest: Key, device: DeviceId, name: &str) -> Result<(), Rejection> {
        if self.devices.len() >= MAX_DEVICES {
            return Err(Rejection::TooManyDevices);
        }
        let (invitation, grant) = self.usable_invitation(digest)?;
        self.emit(Event::DevicePaired { device, name: label(name, MAX_NAME), grant, invitation });
        Ok(())
    }

    /// Redeems an invitation for a device that is already paired. The device is admitted even if the
    /// invitation is invalid, and loses no access unless it asks to `replace` its grant.
    fn redeem_as_paired(&mut self, digest: Key, device: DeviceId, held: &Grant, replace: bool) {
        let Ok((id, offered)) = self.usable_invitation(digest) else { return };
        // A narrower invitation was meant for another device, and stays open for that one.
        if held.covers(&offered) && *held != offered {
            return;
        }
        let Some(grant) = held.combined(&offered).or(replace.then_some(offered)) else { return };
        self.emit(Event::InvitationUsed { id, device });
        if grant != *held {
            self.change_grant(device, grant);
        }
    }

    fn usable_invitation(&self, digest: Key) -> Result<(InvitationId, Grant), Rejection> {
        let invitation = self.invitation(|it| it.digest == digest)?;
        invitation.usable(self.now()).map(|()| (invitation.id, invitation.grant.clone()))
    }

    fn change_grant(&mut self, device: DeviceId, grant: Grant) {
        if !grant.scopes.contains(&Scope::Admin) {
            self.void_invitations(|it| it.by == device);
        }
        self.emit(Event::GrantChanged { device, grant });
    }

    fn void_invitations(&mut self, which: impl Fn(&Invitation) -> bool) {
        let open = self.invitations.iter().filter(|it| which(it) && it.usable(self.now()).is_ok());
        for id in open.map(|it| it.id).collect::<Vec<_>>() {
            self.emit(Event::InvitationVoided { id });
        }
    }
}

#[cfg(test)]
mod tests;

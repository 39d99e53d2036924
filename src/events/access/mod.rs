//! Who may use the host: devices, their grants, and the invitations that admit new ones.

mod command;
mod grant;
mod invitations;
#[cfg(test)]
mod tests;

use std::collections::{BTreeMap, BTreeSet, VecDeque};

use chrono::TimeDelta;
use serde::{Deserialize, Serialize};

use super::{
    Deadline, DeviceId, Digest, Draft, Inspect, InvitationId, Kind, Lifetimes, Machine, Stamp, Time, label,
};
pub use {command::*, grant::*, invitations::*};

pub const INVITATION_LIFE: TimeDelta = TimeDelta::minutes(10);
/// The most invitations that are kept. Used ones are kept too, so that an error can say why they no longer
/// work.
const REMEMBERED_INVITATIONS: usize = 256;
const MAX_DEVICES: usize = 1000;
pub const MAX_NAME: usize = 100;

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
    pub enrollment: Digest,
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

impl Inspect for Access {}

impl Access {
    pub fn hub_of(&self, enrollment: Digest) -> Option<&Hub> {
        self.hub.as_ref().filter(|hub| hub.enrollment == enrollment)
    }

    fn check_not_owner(&self, device: DeviceId) -> Result<&Device, Rejection> {
        if self.owner == Some(device) {
            return Err(Rejection::IsOwner);
        }
        self.devices.get(&device).ok_or(Rejection::NoSuchDevice)
    }
}

impl Draft<Access> {
    fn change_grant(&mut self, device: DeviceId, grant: Grant) {
        if !grant.scopes.contains(&Scope::Admin) {
            self.void_invitations(|it| it.by == device);
        }
        self.emit(Event::GrantChanged { device, grant });
    }
}

//! Invitations, and the pairing of a device that redeems one.

use super::*;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Invitation {
    pub id: InvitationId,
    /// The digest of the secret. The secret itself is never stored.
    pub digest: Digest,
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

impl Access {
    pub(super) fn invitation(&self, wanted: impl Fn(&&Invitation) -> bool) -> Result<&Invitation, Rejection> {
        self.invitations.iter().find(wanted).ok_or(Rejection::NoSuchInvitation)
    }

    pub(super) fn set_invitation_status(&mut self, id: InvitationId, standing: InvitationStatus) {
        self.invitations.iter_mut().filter(|it| it.id == id).for_each(|it| it.standing = standing);
    }
}

impl Draft<Access> {
    pub(super) fn pair(&mut self, digest: Digest, device: DeviceId, name: &str) -> Result<(), Rejection> {
        if self.devices.len() >= MAX_DEVICES {
            return Err(Rejection::TooManyDevices);
        }
        let (invitation, grant) = self.usable_invitation(digest)?;
        self.emit(Event::DevicePaired { device, name: label(name, MAX_NAME), grant, invitation });
        Ok(())
    }

    /// Redeems an invitation for a device that is already paired. The device is admitted even if the
    /// invitation is invalid, and loses no access unless it asks to `replace` its grant.
    pub(super) fn redeem_as_paired(&mut self, digest: Digest, device: DeviceId, held: &Grant, replace: bool) {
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

    fn usable_invitation(&self, digest: Digest) -> Result<(InvitationId, Grant), Rejection> {
        let invitation = self.invitation(|it| it.digest == digest)?;
        invitation.usable(self.now()).map(|()| (invitation.id, invitation.grant.clone()))
    }

    pub(super) fn void_invitations(&mut self, which: impl Fn(&Invitation) -> bool) {
        let open = self.invitations.iter().filter(|it| which(it) && it.usable(self.now()).is_ok());
        for id in open.map(|it| it.id).collect::<Vec<_>>() {
            self.emit(Event::InvitationVoided { id });
        }
    }
}

//! Handlers for who may use the host: invitations, requests for access, devices and their grants.

use std::time::Duration;

use url::Url;

use super::{Answer, Call, Feed, Replies, Result, failures::internal};
use crate::{
    config::is_loopback,
    events::{
        DeviceId, InvitationId, Key, StreamId,
        access::{self, Grant},
    },
    host::Host,
    protocol::{Code, InvitationLink, admin::*, methods::*},
    store::Cause,
};

impl Host {
    /// The secret follows from the id and the host's key, so a repeat gives the same link though no secret is stored.
    pub async fn invite(
        &self,
        id: InvitationId,
        grant: Grant,
        by: DeviceId,
        base: Url,
        cause: Cause,
    ) -> Result<Invitation> {
        let secret = Key::digest(&[b"daymark invitation", &self.keys.secret.0, id.0.as_bytes()]);
        let invite = access::Command::Invite { id, digest: Key::digest(&[&secret.0]), grant, by };
        let events = self.access_actors.get(StreamId::ACCESS).call(invite, cause).await?.events;
        let [access::Event::InvitationMade { expires, .. }] = events[..] else {
            return Err(internal("No invitation was made."));
        };
        let reachable = !is_loopback(&base);
        let link = InvitationLink { base, host: self.keys.public, secret };
        Ok(Invitation { id, url: link.to_string(), expires, reachable })
    }
}

impl Call {
    async fn access(&self, command: access::Command) -> Result {
        Ok(self.host.access_actors.get(StreamId::ACCESS).call(command, self.cause).await.map(drop)?)
    }

    /// A loss of access stands at once. Its reply also waits for the device's messages to be blocked.
    async fn departure(&self, device: DeviceId) -> Result {
        let mut access = self.host.access.clone();
        let departed = access.wait_for(|access| !access.departing.contains(&device));
        let late = |_| {
            Code::OutcomeUnknown
                .because("The device has lost its access, but its queued messages are still being blocked.")
        };
        tokio::time::timeout(Duration::from_secs(30), departed).await.map(drop).map_err(late)
    }

    fn request(&self, device: DeviceId) -> Result<AccessRequest> {
        let gone = || {
            Code::NotFound.because("That device is not asking for access. A request stands for 10 minutes.")
        };
        self.host.open_requests().into_iter().find(|request| request.id == device).ok_or_else(gone)
    }

    fn check(&self, grant: &Grant) -> Result {
        Ok(grant
            .workspaces
            .iter()
            .flatten()
            .try_for_each(|&id| self.host.workspaces.catalogue.borrow().get(id).map(drop))?)
    }
}

impl Answer for InvitationCreate {
    async fn answer(self, call: &Call) -> Result<Invitation> {
        call.check(&self.grant)?;
        let base =
            call.host.uplink.url().filter(|_| self.direct != Some(true)).unwrap_or(call.host.url.clone());
        call.host.invite(InvitationId(call.id()), self.grant, call.device, base, call.cause).await
    }
}

impl Answer for InvitationRevoke {
    async fn answer(self, call: &Call) -> Result {
        call.access(access::Command::VoidInvitation { id: self.invitation }).await
    }
}

impl Feed for DeviceWatch {
    async fn feed(self, call: &Call, mut replies: Replies<'_, Devices>) -> Result {
        let mut access = call.host.access.clone();
        let mut online = call.host.online.subscribe();
        let mut last = None;
        let mut requests = call.host.requests.all.subscribe();
        loop {
            let state = access.borrow_and_update().clone();
            let present = online.borrow_and_update().clone();
            let now = chrono::Utc::now();
            let device = |(id, access::Device { name, grant, paired })| Device {
                id,
                name,
                grant,
                paired,
                online: present.contains_key(&id),
                owner: state.owner == Some(id),
            };
            let mut devices: Vec<_> = state.devices.into_iter().map(device).collect();
            devices.sort_by_key(|device| device.paired);
            let open = state.invitations.into_iter().filter(|it| it.usable(now).is_ok());
            let invitations =
                open.map(|it| OpenInvitation { id: it.id, grant: it.grant, expires: it.expires }).collect();
            replies
                .update(&mut last, Devices { devices, invitations, requests: call.host.open_requests() })
                .await?;
            tokio::select! {
                _ = access.changed() => {}
                _ = online.changed() => {}
                _ = requests.changed() => {}
                () = call.host.requests.expiry() => {}
            }
        }
    }
}

impl Answer for DeviceGrant {
    async fn answer(self, call: &Call) -> Result {
        // A workspace that has been removed may stay in the grant. It still has conversations, and may come back.
        let held =
            call.host.access.borrow().devices.get(&self.device).and_then(|it| it.grant.workspaces.clone());
        let added = self.grant.workspaces.as_ref().map(|wanted| wanted - &held.unwrap_or_default());
        call.check(&Grant { workspaces: added, ..Grant::default() })?;
        call.access(access::Command::ChangeGrant { device: self.device, grant: self.grant }).await?;
        call.departure(self.device).await
    }
}

impl Answer for DeviceRevoke {
    async fn answer(self, call: &Call) -> Result {
        call.access(access::Command::Revoke { device: self.device }).await?;
        call.departure(self.device).await
    }
}

impl Answer for DeviceApprove {
    async fn answer(self, call: &Call) -> Result {
        call.check(&self.grant)?;
        let name = call.request(self.device)?.name;
        call.access(access::Command::Approve { device: self.device, name, grant: self.grant }).await?;
        call.host.requests.close(self.device);
        Ok(())
    }
}

impl Answer for DeviceDeny {
    async fn answer(self, call: &Call) -> Result {
        call.request(self.device).map(|request| call.host.requests.deny(request.id))
    }
}

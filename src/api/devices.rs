//! Handlers for who may use the host: invitations, requests for access, devices and their grants.

use std::{collections::HashMap, sync::Arc, time::Duration};

use tokio::sync::watch;
use url::Url;

use super::{
    Answer, Call, Feed, Replies, Result, access_requests::AccessRequests, failures::internal,
    uplink::UplinkHandle,
};
use crate::{
    actors::access::AccessActor,
    config::is_loopback,
    drivers::phone::{PhoneRoutes, lan},
    events::{
        DeviceId, InvitationId, Secret,
        access::{self, Access, Grant},
        catalogue::Catalogue,
    },
    protocol::{Code, InvitationLink, admin::*, methods::*, noise::Keypair},
    runtime::Handle,
    store::Cause,
};

#[derive(Clone)]
pub struct DeviceService {
    pub keys: Keypair,
    /// The host's own address. Invitations point at it unless they go through the hub.
    pub url: Url,
    pub uplink: UplinkHandle,
    pub phone_routes: watch::Receiver<PhoneRoutes>,
    pub actor: Handle<AccessActor>,
    pub access: watch::Receiver<Access>,
    pub catalogue: watch::Receiver<Catalogue>,
    /// How many tunnels each device has open.
    pub online: watch::Receiver<HashMap<DeviceId, usize>>,
    pub requests: Arc<AccessRequests>,
}

impl DeviceService {
    /// Creates an invitation. Its secret is derived from the id and the host's key, so repeating the call
    /// returns the same link although no secret is stored.
    pub async fn invite(
        &self,
        id: InvitationId,
        grant: Grant,
        by: DeviceId,
        base: Url,
        cause: Cause,
    ) -> Result<Invitation> {
        let secret = Secret::derive(&[b"daymark invitation", &self.keys.secret.0, id.0.as_bytes()]);
        let invite = access::Command::Invite { id, digest: secret.digest(), grant, by };
        let events = self.actor.call(invite, cause).await?.events;
        let [access::Event::InvitationMade { expires, .. }] = events[..] else {
            return Err(internal("No invitation was made."));
        };
        let reachable = !is_loopback(&base);
        let link = InvitationLink { base, host: self.keys.public, secret };
        Ok(Invitation { id, url: link.to_string(), expires, reachable })
    }

    /// The host's own address or, if only this machine can reach that, one that `daymark phone` has opened.
    fn direct_url(&self) -> Url {
        let routes = self.phone_routes.borrow();
        let on_this_network = || routes.lan.filter(|address| lan::is_own(address.ip())).and(routes.lan_url());
        let opened = routes.tailscale_url().or_else(on_this_network);
        opened.filter(|_| is_loopback(&self.url)).unwrap_or_else(|| self.url.clone())
    }

    async fn change_access(&self, call: &Call, command: access::Command) -> Result {
        self.actor.call(command, call.cause).await?;
        Ok(())
    }

    fn pending_requests(&self) -> Vec<AccessRequest> {
        self.requests.pending(&self.access.borrow(), self.keys.public)
    }

    /// Waits until the queued messages of a device that lost access are blocked. The loss itself is
    /// immediate.
    async fn await_messages_blocked(&self, device: DeviceId) -> Result {
        let mut access = self.access.clone();
        let blocked = access.wait_for(|access| !access.departing.contains(&device));
        let late = |_| {
            Code::OutcomeUnknown
                .because("The device has lost its access, but its queued messages are still being blocked.")
        };
        tokio::time::timeout(Duration::from_secs(30), blocked).await.map(drop).map_err(late)
    }

    fn request(&self, device: DeviceId) -> Result<AccessRequest> {
        let gone = || {
            Code::NotFound.because("That device is not asking for access. A request stands for 10 minutes.")
        };
        self.pending_requests().into_iter().find(|request| request.id == device).ok_or_else(gone)
    }

    pub(super) fn check_workspaces_exist(&self, grant: &Grant) -> Result {
        let catalogue = self.catalogue.borrow();
        for &id in grant.workspaces.iter().flatten() {
            catalogue.get(id)?;
        }
        Ok(())
    }
}

impl Answer<DeviceService> for InvitationCreate {
    async fn answer(self, call: &Call, service: &DeviceService) -> Result<Invitation> {
        service.check_workspaces_exist(&self.grant)?;
        let base = service
            .uplink
            .url()
            .filter(|_| self.direct != Some(true))
            .unwrap_or_else(|| service.direct_url());
        service.invite(InvitationId(call.id()), self.grant, call.device, base, call.cause).await
    }
}

impl Answer<DeviceService> for InvitationRevoke {
    async fn answer(self, call: &Call, service: &DeviceService) -> Result {
        service.change_access(call, access::Command::VoidInvitation { id: self.invitation }).await
    }
}

impl Feed<DeviceService> for DeviceWatch {
    async fn feed(self, _: &Call, service: &DeviceService, mut replies: Replies<'_, Devices>) -> Result {
        let mut access = service.access.clone();
        let mut online = service.online.clone();
        let mut last = None;
        let mut requests = service.requests.watch();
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
                .update(&mut last, Devices { devices, invitations, requests: service.pending_requests() })
                .await?;
            tokio::select! {
                _ = access.changed() => {}
                _ = online.changed() => {}
                _ = requests.changed() => {}
                () = service.requests.expiry() => {}
            }
        }
    }
}

impl Answer<DeviceService> for DeviceGrant {
    async fn answer(self, call: &Call, service: &DeviceService) -> Result {
        // Only added workspaces must exist. A removed one may stay in the grant, because it still has
        // conversations and may be added again.
        let held =
            service.access.borrow().devices.get(&self.device).and_then(|it| it.grant.workspaces.clone());
        let added = self.grant.workspaces.as_ref().map(|wanted| wanted - &held.unwrap_or_default());
        service.check_workspaces_exist(&Grant { workspaces: added, ..Grant::default() })?;
        service
            .change_access(call, access::Command::ChangeGrant { device: self.device, grant: self.grant })
            .await?;
        service.await_messages_blocked(self.device).await
    }
}

impl Answer<DeviceService> for DeviceRevoke {
    async fn answer(self, call: &Call, service: &DeviceService) -> Result {
        service.change_access(call, access::Command::Revoke { device: self.device }).await?;
        service.await_messages_blocked(self.device).await
    }
}

impl Answer<DeviceService> for DeviceApprove {
    async fn answer(self, call: &Call, service: &DeviceService) -> Result {
        service.check_workspaces_exist(&self.grant)?;
        let name = service.request(self.device)?.name;
        service
            .change_access(call, access::Command::Approve { device: self.device, name, grant: self.grant })
            .await?;
        service.requests.close(self.device);
        Ok(())
    }
}

impl Answer<DeviceService> for DeviceDeny {
    async fn answer(self, _: &Call, service: &DeviceService) -> Result {
        service.request(self.device).map(|request| service.requests.deny(request.id))
    }
}

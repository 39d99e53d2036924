//! Handlers for `daymark phone`: they choose a way for a phone to reach the host, set it up and check it.

use std::{net::SocketAddr, sync::Arc, time::Duration};

use tokio::{
    sync::{Mutex, watch},
    time::{sleep, timeout},
};
use url::Url;

use super::{Answer, Call, DeviceService, Feed, Replies, Result, bad, failures::internal};
use crate::{
    config::Config,
    drivers::{
        browser::Browsers,
        environment::Login,
        net::{Net, REQUEST_TIMEOUT, unreachable},
        phone::{PhoneRoutes, failed, lan, shown, tailscale::Tailscale},
    },
    events::InvitationId,
    protocol::{
        Code,
        admin::HubState,
        hub::{
            HubInfo,
            calls::{HubCall, HubDescribe},
        },
        methods::*,
        noise::Keypair,
        phone::*,
    },
    store::folder::DataDir,
};

/// Tailscale gets its certificate during the first request, which can take most of this time.
const CHECK_TIMEOUT: Duration = Duration::from_secs(90);
/// How long a host that has just started gets to connect to its hub.
const HUB_TIMEOUT: Duration = Duration::from_secs(25);
/// How often a remembered route is tried again. A service may start before the network or Tailscale does.
const RESTORE_EVERY: Duration = Duration::from_secs(15);

const NO_WAY: &str = "A phone has no way to reach this host yet. Choose one, and run `daymark phone` again:
  Tailscale     Install it here and on the phone, and sign in: https://tailscale.com/download
  A hub         Run `daymark hub serve --domain NAME` on a server, and `daymark enroll NAME` here
  Your proxy    Set public_url in the config to its HTTPS address
  This network  Add `--via lan`. It is plain HTTP, so use it only on a network that you trust";

pub struct PhoneService {
    pub config: Arc<Config>,
    pub data: DataDir,
    pub login: Arc<Login>,
    pub net: Net,
    pub devices: DeviceService,
    pub browsers: Arc<Browsers>,
    /// The address that the host listens on for other devices.
    pub listen: SocketAddr,
    /// The address at which programs on this machine reach the host.
    pub local: Url,
    pub routes: watch::Sender<PhoneRoutes>,
    pub lan_sources: lan::Sources,
    /// The relay from the local network. The lock is held during any change to the routes.
    pub relay: Mutex<Option<lan::Relay>>,
}

impl PhoneService {
    /// Accepts the addresses that an earlier run set up, and reopens them in the background.
    pub fn restore(self: &Arc<Self>) -> anyhow::Result<()> {
        let Some(routes) = self.data.load::<PhoneRoutes>()? else { return Ok(()) };
        self.publish(routes);
        let service = self.clone();
        tokio::spawn(async move {
            let mut warned = false;
            while let Err(failure) = service.restore_lan().await.and(service.restore_tailscale().await) {
                if !std::mem::replace(&mut warned, true) {
                    tracing::warn!("a phone cannot reach this host yet: {failure}");
                }
                sleep(RESTORE_EVERY).await;
            }
        });
        Ok(())
    }

    /// Listens only at the remembered address, so that a laptop does not open up on every network it joins.
    async fn restore_lan(&self) -> Result {
        let mut relay = self.relay.lock().await;
        let remembered = self.routes.borrow().lan;
        if !self.listen.ip().is_loopback() {
            // The host now listens on the network by itself, which `phone.off` cannot undo.
            self.remember(|routes| routes.lan = None).await?;
        } else if let Some(address) = remembered.filter(|_| relay.is_none()) {
            *relay = Some(self.open_relay(address).await?);
        }
        Ok(())
    }

    /// Points Tailscale at the host's port if that has changed, as it does at each start with `tls`.
    async fn restore_tailscale(&self) -> Result {
        let _change_guard = self.relay.lock().await;
        let remembered = self.routes.borrow().tailscale.clone();
        let Some(earlier) = remembered.filter(|served| served.target != self.local) else { return Ok(()) };
        // A site that the user has removed or changed with Tailscale's own command stays as they left it.
        if let Some(tailscale) = self.tailscale().await
            && tailscale.is_serving(&earlier).await?
        {
            let served = tailscale.choose_site(&self.local, earlier.public, Some(&earlier)).await?;
            tailscale.serve(&served, Some(&earlier)).await?;
            self.remember(|routes| routes.tailscale = Some(served)).await?;
        }
        Ok(())
    }

    async fn tailscale(&self) -> Option<Tailscale> {
        Tailscale::find(self.config.tailscale_command.as_deref(), &self.login).await
    }

    async fn best_way(&self) -> Result<PhoneWay> {
        if self.devices.uplink.status.borrow().as_ref().is_some_and(|hub| hub.state != HubState::Revoked) {
            return Ok(PhoneWay::Hub);
        }
        if self.config.public_url.is_some() {
            return Ok(PhoneWay::PublicUrl);
        }
        self.tailscale().await.map(|_| PhoneWay::Tailscale).ok_or_else(|| Code::NotFound.because(NO_WAY))
    }

    async fn hub_url(&self, must_be_online: bool) -> Result<Url> {
        let mut status = self.devices.uplink.status.clone();
        let settled = status.wait_for(|hub| hub.as_ref().is_none_or(|hub| hub.state != HubState::Connecting));
        let _ = timeout(HUB_TIMEOUT, settled).await;
        let not_enrolled = || failed("This host is not enrolled with a hub. Run `daymark enroll URL` first.");
        let hub = status.borrow().clone().ok_or_else(not_enrolled)?;
        let usable = hub.state == HubState::Online || (!must_be_online && hub.state != HubState::Revoked);
        self.devices.uplink.url().filter(|_| usable).ok_or_else(|| {
            failed(format!(
                "This host is not connected to its hub. {} `--via` chooses another way.",
                hub.detail
            ))
        })
    }

    async fn serve_by_tailscale(&self, public: bool) -> Result<Url> {
        let absent =
            || failed("Tailscale is not installed on the host. Get it at https://tailscale.com/download.");
        let tailscale = self.tailscale().await.ok_or_else(absent)?;
        let _change_guard = self.relay.lock().await;
        let earlier = self.routes.borrow().tailscale.clone();
        let served = tailscale.choose_site(&self.local, public, earlier.as_ref()).await?;
        let record = || self.remember(|routes| routes.tailscale = Some(served.clone()));
        // A public site goes on record first, so that `phone.off` finds it after any failure or crash.
        if public {
            record().await?;
        }
        if let Err(failure) = tailscale.serve(&served, earlier.as_ref()).await {
            if public && !matches!(tailscale.is_serving(&served).await, Ok(false)) {
                return Err(failed(format!(
                    "{failure} Funnel may be open: `daymark phone --off` closes it."
                )));
            }
            self.remember(|routes| routes.tailscale = earlier).await?;
            return Err(failure);
        }
        if let Err(failure) = record().await {
            if earlier.is_none_or(|earlier| earlier.url != served.url) {
                let _ = tailscale.remove(&served).await;
            }
            return Err(failure);
        }
        Ok(served.url)
    }

    async fn serve_on_lan(&self) -> Result<Url> {
        let network_address = || lan::network_address().ok_or_else(|| failed("The host is on no network."));
        let own = self.listen.ip();
        if !own.is_loopback() {
            let ip = if own.is_unspecified() { network_address()? } else { own };
            let scheme = if self.config.tls.is_some() { "https" } else { "http" };
            return format!("{scheme}://{}/", SocketAddr::new(ip, self.listen.port()))
                .parse()
                .map_err(internal);
        }
        let mut relay = self.relay.lock().await;
        let remembered = self.routes.borrow().lan.filter(|address| lan::is_own(address.ip()));
        let address = match remembered {
            Some(address) => address,
            None => SocketAddr::new(network_address()?, self.listen.port()),
        };
        if relay.as_ref().is_none_or(|open| open.address != address) {
            let opened = self.open_relay(address).await?;
            if let Err(failure) = self.remember(|routes| routes.lan = Some(address)).await {
                opened.close().await;
                return Err(failure);
            }
            if let Some(earlier) = relay.replace(opened) {
                earlier.close().await;
            }
        }
        format!("http://{address}/").parse().map_err(internal)
    }

    async fn open_relay(&self, address: SocketAddr) -> Result<lan::Relay> {
        let local = self.local.socket_addrs(|| None).map_err(internal)?.pop();
        let local = local.ok_or_else(|| internal("The host has no local address."))?;
        let opened = lan::Relay::open(address, local, self.lan_sources.clone()).await;
        opened.map_err(|error| failed(format!("Cannot listen on {address} ({error}).")))
    }

    async fn check(&self, via: PhoneWay, url: &Url) -> Result {
        let check = async {
            if via == PhoneWay::Hub { self.check_hub(url).await } else { self.check_host(url).await }
        };
        let why = match timeout(CHECK_TIMEOUT, check).await {
            Ok(Ok(())) => return Ok(()),
            Ok(Err(failure)) if failure.code == Code::HandshakeFailed => "Another host answers there.".into(),
            Ok(Err(failure)) => failure.message,
            Err(_) => "It did not answer within 90 seconds.".into(),
        };
        let undo = match via {
            PhoneWay::Tailscale | PhoneWay::Lan => " The address stays open until `daymark phone --off`.",
            PhoneWay::Hub | PhoneWay::PublicUrl => "",
        };
        Err(failed(format!(
            "{} does not answer as this host. {why} If only the phone can reach it, skip this check (`--no-check`).{undo}",
            shown(url)
        )))
    }

    /// Only the holder of the host's key can complete this handshake.
    async fn check_host(&self, url: &Url) -> Result {
        let stranger = Keypair::generate().map_err(internal)?;
        self.net
            .dial(url, "tunnel", None)
            .await?
            .initiate(&stranger, self.devices.keys.public)
            .await
            .map(drop)
    }

    /// The uplink shows that the hub knows this host, but may use another address than browsers do.
    async fn check_hub(&self, url: &Url) -> Result {
        let request = self.net.http(url, REQUEST_TIMEOUT)?.post(format!("{url}api/{}", HubDescribe::NAME));
        let response = request.json(&HubDescribe {}).send().await.map_err(|why| unreachable(url, why))?;
        response.json::<HubInfo>().await.map(drop).map_err(|_| failed("No hub answers there."))
    }

    /// Changes the routes, on disk first. The caller holds the lock on `relay`.
    async fn remember(&self, change: impl FnOnce(&mut PhoneRoutes)) -> Result {
        let mut routes = self.routes.borrow().clone();
        change(&mut routes);
        if routes == *self.routes.borrow() {
            return Ok(());
        }
        let data = self.data.clone();
        let kept = tokio::task::spawn_blocking(move || data.keep(&routes).map(|()| routes)).await;
        self.publish(kept.map_err(internal)?.map_err(|error| internal(format!("{error:#}.")))?);
        Ok(())
    }

    fn publish(&self, routes: PhoneRoutes) {
        *self.browsers.tailscale_url.lock() = routes.tailscale_url();
        self.routes.send_replace(routes);
    }
}

impl Answer<Arc<PhoneService>> for PhoneSetUp {
    async fn answer(self, call: &Call, service: &Arc<PhoneService>) -> Result<PhoneInvitation> {
        let public = self.public == Some(true);
        let check = self.check != Some(false);
        service.devices.check_workspaces_exist(&self.grant)?;
        let via = match self.via {
            Some(PhoneWay::Tailscale) | None if public => PhoneWay::Tailscale,
            Some(_) if public => return Err(bad("Only Tailscale can make the host public.")),
            Some(via) => via,
            None => service.best_way().await?,
        };
        let url = match via {
            PhoneWay::Hub => service.hub_url(check).await?,
            PhoneWay::PublicUrl => {
                service.config.public_url.clone().ok_or_else(|| failed("The config has no public_url."))?
            }
            PhoneWay::Tailscale => service.serve_by_tailscale(public).await?,
            PhoneWay::Lan => service.serve_on_lan().await?,
        };
        if check {
            Box::pin(service.check(via, &url)).await?;
        }
        let address = shown(&url);
        let id = InvitationId(call.id());
        let invitation = service.devices.invite(id, self.grant, call.device, url, call.cause).await?;
        Ok(PhoneInvitation { via, address, public, invitation })
    }
}

impl Answer<Arc<PhoneService>> for PhoneOff {
    async fn answer(self, _: &Call, service: &Arc<PhoneService>) -> Result<PhoneState> {
        let mut relay = service.relay.lock().await;
        let before = service.routes.borrow().clone();
        // The local network comes first, so that a problem with Tailscale cannot leave it open.
        if let Some(open) = relay.take() {
            open.close().await;
        }
        service.remember(|routes| routes.lan = None).await?;
        if let Some(served) = &before.tailscale {
            let tailscale = service.tailscale().await;
            if let Some(tailscale) = &tailscale {
                tailscale.remove(served).await?;
            }
            service.remember(|routes| routes.tailscale = None).await?;
            tailscale.ok_or_else(|| served.left_behind())?.check_removed(served).await?;
        }
        Ok(before.state())
    }
}

impl Feed<Arc<PhoneService>> for PhoneWatch {
    async fn feed(self, _: &Call, service: &Arc<PhoneService>, replies: Replies<'_, PhoneState>) -> Result {
        replies.follow(service.routes.subscribe(), PhoneRoutes::state).await
    }
}

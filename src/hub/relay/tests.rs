//! Tests of tunnels at the limits in `docs/limits.md`, and one past them. The wires are in memory, so
//! thousands of them need no file descriptors.

use crate::events::{PublicKey, Secret};
use std::net::Ipv4Addr;

use futures_util::FutureExt;
use tokio::time::{Instant, pause};

use super::*;
use crate::{
    events::{
        AccountId,
        account::{self, Method},
    },
    hub::tests::with_hub,
};

const FROM: IpAddr = IpAddr::V4(Ipv4Addr::LOCALHOST);

/// An online machine, the only one of a new account.
struct Machine {
    hub: Arc<Hub>,
    account: Arc<LiveAccount>,
    route: Route,
    uplink: Wire,
}

impl Machine {
    async fn new(hub: &Arc<Hub>) -> Self {
        let id = AccountId(Uuid::new_v4());
        let host = PublicKey::default();
        let method = Method::Passkey;
        let token = Token::new(id.0);
        let name = || "Name".to_owned();
        hub.execute(id, account::Command::Create { method, name: name() }).await.unwrap();
        hub.execute(id, account::Command::Enroll { host, name: name(), digest: token.digest() })
            .await
            .unwrap();
        let signed_in = hub.sign_in(id, method, name()).await.unwrap();
        let Member { account, session } = hub.member(Some(signed_in.token)).await.unwrap();

        let (mut uplink, remote) = Wire::pair();
        actix::spawn(hub.clone().uplink(Some((token, host)), FROM, remote));
        uplink.send(&Uplink::Beat).await.unwrap();
        while !matches!(uplink.receive().await.unwrap(), Downlink::Beat) {}
        Self { hub: hub.clone(), account, route: Route { account: id, session, host }, uplink }
    }

    /// Opens a tunnel. Returns the device's end and the host's, or the code of the refusal.
    async fn tunnel(&mut self) -> Result<[Wire; 2], Code> {
        let (device, mut remote) = Wire::pair();
        let hub = self.hub.clone();
        let route = self.route;
        let carrying = actix::spawn(async move { hub.run_tunnel(route, &mut remote, &mut None).await });
        tokio::select! {
            Ok(Err(Ending(_, refusal))) = carrying => Err(refusal.code),
            Ok(Downlink::Call { ticket, .. }) = self.uplink.receive() => {
                let (host, remote) = Wire::pair();
                self.hub.clone().answer(Some(ticket), FROM, remote).await;
                Ok([device, host])
            }
        }
    }
}

#[test]
fn an_account_has_512_tunnels_and_a_hub_10_000() {
    with_hub(async |hub| {
        let mut machines = Vec::new();
        let mut open = Vec::new();
        for _ in 0..20 {
            machines.push(Machine::new(&hub).await);
        }
        for (machine, room) in machines.iter_mut().zip([512; 19].into_iter().chain([10_000 - 19 * 512])) {
            for _ in 0..room {
                open.push(machine.tunnel().await.unwrap());
            }
            assert_eq!(machine.tunnel().await.err(), Some(Code::Overloaded));
        }
        drop(open.swap_remove(0));
        drop(hub.tunnels.acquire().await);
        machines[19].tunnel().await.unwrap();
    });
}

#[test]
fn a_host_has_256_calls_waiting_and_15_seconds_for_each() {
    with_hub(async |hub| {
        let busy = Machine::new(&hub).await;
        let idle = Machine::new(&hub).await;
        pause();
        // The uplink cannot drain its queue until this task awaits.
        let caller = Caller { ticket: Secret::default(), sign_in: None };
        let request_connection =
            || busy.account.request_connection(busy.route.host, caller).map_err(|refusal| refusal.code);
        assert_eq!(
            ((0..256).try_for_each(|_| request_connection()), request_connection()),
            (Ok(()), Err(Code::Overloaded))
        );

        let began = Instant::now();
        let outcome = hub.call(&idle.account, idle.route).await;
        assert_eq!((outcome.err().unwrap().code, began.elapsed().as_secs()), (Code::MachineOffline, 15));
    });
}

#[test]
fn a_silent_host_and_a_device_that_takes_nothing_have_90_seconds() {
    with_hub(async |hub| {
        pause();
        for (talks, reason) in [(false, "silent"), (true, "took no frame")] {
            let (_device, mut local) = Wire::pair();
            let (mut host, mut remote) = Wire::pair();
            let talk = async { while talks && host.send(&0).await.is_ok() {} };
            let began = Instant::now();
            let Err(Ending(_, failure)) = tokio::select! {
                ending = hub.splice(&mut local, &mut remote) => ending,
                never = talk.then(|()| std::future::pending()) => never,
            };
            assert!(failure.message.contains(reason) && began.elapsed().as_secs() == 90, "{failure}");
        }
    });
}

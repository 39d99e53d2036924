//! Any node can serve any client, and a change made at one node applies at the other.

use futures_util::future::{Either, join_all, select};

use super::*;

#[tokio::test]
async fn a_flow_ends_at_another_node_and_racing_changes_all_land() {
    let Cluster { first, second, .. } = &Cluster::start("").await;
    let (flow, code) = first.ask_code("second@example.com").await;
    let finish = |code: &str| json!({"flow": flow, "code": code, "device": "Test"});
    assert_eq!(second.refusal("", "email.finish", finish("guess")).await, "wrong_code");
    let token = string(&second.call("email.finish", finish(&code)).await["token"]);
    for node in [first, second] {
        assert_eq!(node.refusal("", "email.finish", finish(&code)).await, "expired");
        assert_eq!(node.post(&token, "account.show", json!({})).await.1["name"], "second@example.com");
        assert_eq!(node.refusal(&token, "approval.show", json!({"code": "BCDF-GHJK"})).await, "wrong_code");
    }
    first.post(&token, "session.end", json!({})).await;
    assert_eq!(second.refusal(&token, "account.show", json!({})).await, "signed_out");

    let link = first.rig.field(&["hub", "recover"], "url").split_once("#passkey=").unwrap().1.to_owned();
    for (begin, params, end) in [
        ("passkey.offer", json!({"link": link}), "passkey.add"),
        ("passkey.challenge", json!({}), "passkey.prove"),
    ] {
        let junk =
            json!({"flow": second.call(begin, params).await["flow"], "credential": {}, "device": "Test"});
        for expected in ["bad_request", "expired"] {
            assert_eq!(first.refusal("", end, junk.clone()).await, expected);
        }
    }

    let nodes = [first, second];
    join_all((0..20).map(|n| FakeHost::enroll(nodes[n % 2], nodes[1 - n % 2], n))).await;
    assert_eq!(list(&first.call("machine.list", json!({})).await).len(), 20);
    assert_eq!(second.audit("enrolled").len(), 20);
}

#[tokio::test]
async fn calls_follow_the_latest_uplink_and_a_ticket_works_once() {
    let Cluster { first, second, .. } = &Cluster::start("").await;
    let host = FakeHost::enroll(first, second, 1).await;
    let earlier = host.uplink(second).await;
    let mut uplink = host.uplink(first).await;
    assert_eq!(close_reason(earlier).await, "conflict");
    assert_eq!(second.call("machine.list", json!({})).await[0]["online"], true);
    for (called, answered) in [(first, first), (first, second), (second, first), (second, second)] {
        let (mut device, mut host) = host.tunnel(&mut uplink, called, answered).await;
        pass(&mut device, &mut host).await;
        for n in 0..100 {
            host.send(Message::binary(vec![n; 100])).await.unwrap();
        }
        host.close(None).await.unwrap();
        for n in 0..100 {
            assert_eq!(
                device.next().await.unwrap().unwrap(),
                Message::binary(vec![n; 100]),
                "last words arrive"
            );
        }
        assert_eq!(close_reason(device).await, "disconnected");
    }

    for _ in 0..10 {
        let route = ticket(first, &host.key).await;
        let (mut one, mut other) = tokio::join!(dial(first, &route), dial(second, &route));
        let (refusal, lost) = match select(one.next(), other.next()).await {
            Either::Left((refusal, _)) => (refusal, 0),
            Either::Right((refusal, _)) => (refusal, 1),
        };
        assert_eq!(refusal.unwrap().unwrap().into_text().unwrap(), "ticket_invalid");
        let mut device = if lost == 0 { other } else { one };
        let mut host = answer(&mut uplink, first).await;
        for node in [first, second] {
            assert_eq!(close_reason(dial(node, &route).await).await, "ticket_invalid");
        }
        pass(&mut host, &mut device).await;
    }
    eventually("each has closed", || first.audit("tunnel_closed").len() == 14).await;
    assert_eq!(first.audit("tunnel_opened").len(), 14);
    assert!(first.audit("tunnel_closed").iter().all(|it| it["by"] != "hub"), "a replay closes nothing");

    drop(uplink);
    first.until_metric("uplinks", 0).await;
    while second.call("machine.list", json!({})).await[0]["online"] == true {}
}

#[tokio::test]
async fn disabling_signing_out_and_revoking_reach_the_other_node_without_nats() {
    let mut cluster = Cluster::start("").await;
    let first = &cluster.first;
    let second = &cluster.second;
    let host = FakeHost::enroll(first, second, 1).await;
    cluster.nats.kill();
    second.until_metric("nats_up", 0).await;
    let session = second.call("account.show", json!({})).await["sessions"][1]["id"].take();

    let mut uplink = host.uplink(second).await;
    let (mut device, mut remote) = host.tunnel(&mut uplink, second, second).await;
    pass(&mut device, &mut remote).await;
    first.call("machine.enable", json!({"host": host.key, "enabled": false})).await;
    for socket in [device, remote, uplink] {
        assert_eq!(close_reason(socket).await, "machine_disabled");
    }

    first.call("machine.enable", json!({"host": host.key, "enabled": true})).await;
    let mut uplink = host.uplink(second).await;
    let (mut device, mut remote) = host.tunnel(&mut uplink, second, second).await;
    pass(&mut device, &mut remote).await;
    first.call("session.end", json!({"session": session})).await;
    assert_eq!(close_reason(device).await, "signed_out");

    first.call("machine.revoke", json!({"host": host.key})).await;
    assert_eq!(close_reason(uplink).await, "machine_revoked");
}

#[tokio::test]
async fn a_device_that_stops_reading_holds_up_its_host_and_no_other_tunnel() {
    const FRAMES: u32 = 1000;
    let Cluster { first, second, .. } = &Cluster::start("").await;
    let host = FakeHost::enroll(first, second, 1).await;
    let mut uplink = host.uplink(first).await;
    let (mut stalled, mut flooding) = host.tunnel(&mut uplink, second, first).await;
    let frame = |n: u32| Message::binary([&n.to_be_bytes()[..], &[0; 60_000]].concat());
    let mut frames = futures_util::stream::iter((0..FRAMES).map(frame).map(Ok));
    let flood = tokio::spawn(async move { (flooding.send_all(&mut frames).await.unwrap(), flooding) });
    let mut taken = [0, 0];
    while taken[1] == 0 || taken[1] != taken[0] {
        tokio::time::sleep(std::time::Duration::from_millis(200)).await;
        taken = [taken[1], first.metric("frames_total").await];
    }
    assert!(
        first.metric("frames_total").await <= second.metric("frames_total").await + 18
            && !flood.is_finished()
    );

    let (mut device, mut remote) = host.tunnel(&mut uplink, second, first).await;
    pass(&mut remote, &mut device).await;
    for n in 0..FRAMES {
        assert!(stalled.next().await.unwrap().unwrap() == frame(n));
    }
}

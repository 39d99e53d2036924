//! Two ends of a tunnel against each other, in memory.

use bytes::Bytes;
use futures_channel::mpsc;
use futures_util::{FutureExt, SinkExt, StreamExt};

use super::{
    channel::{Channel, Received},
    frame::{Content, Frame},
    link::{Link, MAX_CHANNELS},
    noise::{Keypair, Packet, Secure, Wire},
    *,
};

type Meddle = fn(usize, Bytes) -> Vec<Bytes>;

const FAITHFUL: Meddle = |_, message| vec![message];

/// `meddle` gets each message to the host, with its number.
fn wires(meddle: Meddle) -> (Wire, Wire) {
    let ((to_host, at_host), (to_device, at_device)) = (mpsc::channel(0), mpsc::channel(0));
    let messages = |packet| {
        futures_util::stream::iter(match packet {
            Packet::Message(message) => Some(Ok(message)),
            Packet::Close(_) => None,
        })
    };
    let drain = |sender: mpsc::Sender<Bytes>| {
        Box::pin(sender.with_flat_map(messages).with(|packet| std::future::ready(Ok(packet))))
    };
    let meddled = at_host
        .enumerate()
        .flat_map(move |(number, message)| futures_util::stream::iter(meddle(number, message)));
    (
        Wire { source: at_device.map(Ok).boxed(), drain: drain(to_host) },
        Wire { source: meddled.map(Ok).boxed(), drain: drain(to_device) },
    )
}

/// The device's end, still bare, and the host's link with the channels that it accepts.
async fn connect(meddle: Meddle) -> (Secure, Link, mpsc::UnboundedReceiver<Channel>) {
    let ((device_wire, host_wire), device, host) =
        (wires(meddle), Keypair::generate().unwrap(), Keypair::generate().unwrap());
    let (near, far) =
        tokio::try_join!(device_wire.initiate(&device, host.public), host_wire.respond(&host)).unwrap();
    assert_eq!(far.peer, device.public);
    let (accept, accepted) = mpsc::unbounded();
    let (link, work) = Link::new(far, move |channel| drop(accept.unbounded_send(channel)));
    tokio::spawn(work);
    (near, link, accepted)
}

fn run(secure: Secure) -> Link {
    let (link, work) = Link::new(secure, drop);
    tokio::spawn(work);
    link
}

async fn text(channel: &mut Channel) -> String {
    let Ok(Some(Received::Message(json))) = channel.inbound.receive(|_| Ok(())).await else { panic!() };
    serde_json::from_slice(&json).unwrap()
}

#[tokio::test]
async fn the_wrong_host_key_fails_at_both_ends() {
    let ((device_wire, host_wire), device, host) =
        (wires(FAITHFUL), Keypair::generate().unwrap(), Keypair::generate().unwrap());
    let (near, far) = tokio::join!(device_wire.initiate(&device, device.public), host_wire.respond(&host));
    assert_eq!(
        [near, far].map(|end| end.err().map(|failure| failure.code)),
        [Some(Code::HandshakeFailed); 2]
    );
}

#[tokio::test(start_paused = true)]
async fn an_unread_channel_holds_up_only_itself() {
    let (near, _host, mut accepted) = connect(FAITHFUL).await;
    let (device, bulk) = (run(near), "x".repeat(3 << 20));
    let (mut upload, mut keys) = (device.open().unwrap(), device.open().unwrap());
    let (mut far_upload, mut far_keys) = (accepted.next().await.unwrap(), accepted.next().await.unwrap());

    let mut sending = upload.outbound.send(&bulk).boxed();
    assert!(
        tokio::time::timeout(std::time::Duration::from_secs(1), &mut sending).await.is_err(),
        "it runs out of credit"
    );
    keys.outbound.send(&"key").await.unwrap();
    assert_eq!(text(&mut far_keys).await, "key");
    assert!(tokio::join!(sending, text(&mut far_upload)) == (Ok(()), bulk.clone()));
}

#[tokio::test]
async fn a_lost_repeated_or_altered_message_closes_the_tunnel() {
    let meddlers: [Meddle; 3] = [
        |number, message| if number == 1 { vec![] } else { vec![message] },
        |number, message| vec![message; if number == 1 { 2 } else { 1 }],
        |number, message| vec![if number == 1 { message.slice(1..) } else { message }],
    ];
    for meddle in meddlers {
        let (near, _host, _accepted) = connect(meddle).await;
        let device = run(near);
        let _channels = [device.open(), device.open()];
        assert!(device.closed().await.message.contains("did not decrypt"));
    }
}

#[tokio::test]
async fn breaking_the_rules_closes_the_tunnel_with_the_rule() {
    let data = Frame::Data(1, vec![0; 60_000].into(), Content::Raw);
    for (frames, rule) in [
        ([vec![Frame::Open(1)], vec![data; 5]].concat(), "without credit"),
        (vec![Frame::Open(1), Frame::Credit(1, (768 << 10) + 1)], "more than 1 MiB"),
        (vec![Frame::Open(1), Frame::Open(1)], "in use"),
        ((1..=MAX_CHANNELS as u32 + 1).map(Frame::Open).collect(), "at most 256"),
    ] {
        let (mut near, _host, _accepted) = connect(FAITHFUL).await;
        for frame in &frames {
            let _ = near.writer.send(frame).await;
        }
        assert!(
            matches!(near.reader.receive().await, Ok(Frame::Bye(reason)) if reason.message.contains(rule)),
            "{rule}"
        );
    }
}

#[tokio::test(start_paused = true)]
async fn pings_keep_a_tunnel_and_75_seconds_of_silence_end_it() {
    let (near, host, _accepted) = connect(FAITHFUL).await;
    let device = run(near);
    assert!(tokio::time::timeout(std::time::Duration::from_secs(1001), device.keep_alive()).await.is_err());
    let last_ping = tokio::time::Instant::now() - std::time::Duration::from_secs(1);
    assert_eq!(host.closed().await.code, Code::TimedOut);
    assert_eq!(last_ping.elapsed().as_secs(), 75);
}

#[test]
fn any_bytes_are_a_frame_or_an_error() {
    let mut random = fastrand::Rng::with_seed(1);
    for _ in 0..20_000 {
        let bytes: Vec<_> = (0..random.usize(..12)).map(|_| random.u8(..10)).collect();
        match Frame::decode(bytes.into()) {
            Ok(frame) => assert_eq!(Frame::decode(frame.encode().into()), Ok(frame)),
            Err(failure) => assert_eq!(failure.code, Code::Malformed),
        }
    }
}

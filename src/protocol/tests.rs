//! Tests that run both ends of a tunnel in memory.

use super::{
    frame::{Content, Frame, MAX_CHANNELS},
    link::{
        Link,
        channel::{Channel, Received},
    },
    noise::{Keypair, Packet, Secure, Wire},
    *,
};
use crate::{
    events::{PublicKey, Secret},
    fuzz::{Fuzz, each},
};
use bytes::Bytes;
use futures_channel::mpsc;
use futures_util::{FutureExt, SinkExt, StreamExt};

type Tamper = fn(usize, Bytes) -> Vec<Bytes>;

const UNCHANGED: Tamper = |_, message| vec![message];

/// Connects a device's wire to a host's. `tamper` may alter each message to the host, given its number.
fn wires(tamper: Tamper) -> (Wire, Wire) {
    let (to_host, at_host) = mpsc::channel(0);
    let (to_device, at_device) = mpsc::channel(0);
    let messages = |packet| {
        futures_util::stream::iter(match packet {
            Packet::Message(message) => Some(Ok(message)),
            Packet::Close(_) => None,
        })
    };
    let drain = |sender: mpsc::Sender<Bytes>| {
        Box::pin(sender.with_flat_map(messages).with(|packet| std::future::ready(Ok(packet))))
    };
    let tampered = at_host
        .enumerate()
        .flat_map(move |(number, message)| futures_util::stream::iter(tamper(number, message)));
    (
        Wire { source: at_device.map(Ok).boxed(), drain: drain(to_host) },
        Wire { source: tampered.map(Ok).boxed(), drain: drain(to_device) },
    )
}

async fn handshake(tamper: Tamper) -> (Secure, Secure) {
    let (device_wire, host_wire) = wires(tamper);
    let device = Keypair::generate().unwrap();
    let host = Keypair::generate().unwrap();
    let (local, remote) =
        tokio::try_join!(device_wire.initiate(&device, host.public), host_wire.respond(&host)).unwrap();
    assert_eq!(remote.peer, device.public);
    (local, remote)
}

/// Returns the device's end without a link, the host's link, and the channels that the host accepts.
async fn connect(tamper: Tamper) -> (Secure, Link, mpsc::UnboundedReceiver<Channel>) {
    let (local, remote) = handshake(tamper).await;
    let (link, accepted) = serve(remote);
    (local, link, accepted)
}

fn serve(remote: Secure) -> (Link, mpsc::UnboundedReceiver<Channel>) {
    let (accept, accepted) = mpsc::unbounded();
    let (link, work) = Link::new(remote, move |channel| drop(accept.unbounded_send(channel)));
    tokio::spawn(work);
    (link, accepted)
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
    let (device_wire, host_wire) = wires(UNCHANGED);
    let device = Keypair::generate().unwrap();
    let host = Keypair::generate().unwrap();
    let (local, remote) =
        tokio::join!(device_wire.initiate(&device, device.public), host_wire.respond(&host));
    assert_eq!(
        [local, remote].map(|end| end.err().map(|failure| failure.code)),
        [Some(Code::HandshakeFailed); 2]
    );
}

#[tokio::test(start_paused = true)]
async fn a_tap_overtakes_nothing_and_what_it_takes_is_not_read_again() {
    let (local, _host, mut accepted) = connect(UNCHANGED).await;
    let mut local = run(local).open().unwrap();
    let mut remote = accepted.next().await.unwrap();
    let (taken, tapped) = mpsc::unbounded();
    remote.inbound.tap(std::sync::Arc::new(move |bytes| taken.unbounded_send(bytes[0]).map_or(0, |()| 1)));
    let idle = || tokio::time::sleep(std::time::Duration::from_secs(1));
    // Returns at once if nothing has arrived, which leaves the channel as if a reader were waiting.
    let mut read = || {
        remote.inbound.receive(|_| Ok(())).now_or_never().map(|received| match received {
            Ok(Some(Received::Bytes(bytes))) => bytes.to_vec(),
            Ok(Some(Received::Message(json))) => json,
            _ => panic!(),
        })
    };

    assert_eq!(read(), None);
    assert!(local.outbound.offer(b"ab") && local.outbound.offer(b"cd"));
    idle().await;
    assert_eq!([read(), read()].map(Option::unwrap), [&b"b"[..], b"cd"]);
    // The reader is still busy with "cd".
    assert!(local.outbound.offer(b"ef"));
    idle().await;
    assert_eq!([read(), read()], [Some(b"ef".to_vec()), None]);
    local.outbound.send(&7).await.unwrap();
    assert!(local.outbound.offer(b"gh"));
    idle().await;
    assert_eq!([read(), read(), read()], [Some(b"7".to_vec()), Some(b"gh".to_vec()), None]);
    assert!(local.outbound.offer(b"i"));
    idle().await;
    assert_eq!(read(), Some(vec![]));
    drop(remote);
    assert_eq!(tapped.collect::<Vec<_>>().await, b"ai");
}

#[tokio::test(start_paused = true)]
async fn an_unread_channel_holds_up_only_itself() {
    let (local, _host, mut accepted) = connect(UNCHANGED).await;
    let device = run(local);
    let bulk = "x".repeat(3 << 20);
    let mut upload = device.open().unwrap();
    let mut keys = device.open().unwrap();
    let mut far_upload = accepted.next().await.unwrap();
    let mut far_keys = accepted.next().await.unwrap();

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
async fn a_small_frame_is_sent_without_a_task_switch_and_after_its_open_frame() {
    let (local, remote) = Wire::pair();
    let keys = Keypair::generate().unwrap();
    let (local, mut remote) =
        tokio::try_join!(local.initiate(&keys, keys.public), remote.respond(&keys)).unwrap();
    let (link, work) = Link::new(local, drop);
    let mut work = work.boxed();
    assert!((&mut work).now_or_never().is_none());

    let mut channel = link.open().unwrap();
    assert_eq!(channel.outbound.send_bytes("k".into()).now_or_never(), Some(Ok(())));
    assert_eq!([&[b'x'; 2049][..], b"e"].map(|keys| channel.outbound.offer(keys)), [false, true]);
    let data = |key: &'static str| Frame::Data(1, key.into(), Content::Raw);
    for frame in [Frame::Open(1), data("k"), data("e")] {
        assert_eq!(remote.reader.receive().now_or_never(), Some(Ok(frame)));
    }
    let credit = window::WINDOW / (frame::OVERHEAD + 1) - 2;
    assert_eq!((0..).take_while(|_| channel.outbound.offer(b"y")).count(), credit);
    drop(work);
    assert_eq!(channel.outbound.send_bytes("k".into()).now_or_never(), Some(Err(noise::disconnected())));
    let end = async { while remote.reader.receive().await.is_ok() {} };
    assert!(end.now_or_never().is_some(), "the wire has gone");
}

#[tokio::test(start_paused = true)]
async fn cancelled_sends_on_a_full_wire_are_still_delivered_small_frames_first() {
    let (local, mut remote) = handshake(UNCHANGED).await;
    let device = run(local);
    tokio::task::yield_now().await;
    let data = |(id, size)| Frame::Data(id, vec![0; size].into(), Content::Raw);
    for (id, size) in [(1, 1), (2, 2049), (3, 2048)] {
        assert_eq!(device.send(id, vec![0; size].into(), Content::Raw).now_or_never(), None);
    }
    for frame in [(1, 1), (3, 2048), (2, 2049)].map(data) {
        assert_eq!(tokio::time::timeout(link::PING_EVERY, remote.reader.receive()).await, Ok(Ok(frame)));
    }
}

#[tokio::test]
async fn channels_on_many_threads_each_keep_their_order() {
    let (local, _host, mut accepted) = connect(UNCHANGED).await;
    let pieces = |seed| {
        let mut random = fastrand::Rng::with_seed(seed);
        (0..=255).map(move |number| Bytes::from(vec![number; [1, 2048, 2049][random.usize(..3)]]))
    };
    let device = run(local);
    for seed in 0..4 {
        let mut channel = device.open().unwrap();
        std::thread::spawn(move || {
            let runtime = tokio::runtime::Builder::new_current_thread().build().unwrap();
            pieces(seed).for_each(|piece| runtime.block_on(channel.outbound.send_bytes(piece)).unwrap());
        });
    }
    for seed in 0..4 {
        let mut channel = accepted.next().await.unwrap();
        let mut came = Vec::new();
        while let Some(Received::Bytes(piece)) = channel.inbound.receive(|_| Ok(())).await.unwrap() {
            came.push(piece);
        }
        assert!(came.into_iter().eq(pieces(seed)), "channel {seed}");
    }
}

#[tokio::test]
async fn a_lost_repeated_or_altered_message_closes_the_tunnel() {
    let tamperings: [Tamper; 3] = [
        |number, message| if number == 1 { vec![] } else { vec![message] },
        |number, message| vec![message; if number == 1 { 2 } else { 1 }],
        |number, message| vec![if number == 1 { message.slice(1..) } else { message }],
    ];
    for tamper in tamperings {
        let (local, _host, _accepted) = connect(tamper).await;
        let device = run(local);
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
        let (mut local, _host, _accepted) = connect(UNCHANGED).await;
        for frame in &frames {
            let _ = local.writer.send(frame).await;
        }
        assert!(
            matches!(local.reader.receive().await, Ok(Frame::Bye(reason)) if reason.message.contains(rule)),
            "{rule}"
        );
    }
}

#[tokio::test]
async fn a_channel_holds_256_kibibytes_unread_and_a_mebibyte_of_credit() {
    let data = |cost: usize| Frame::Data(1, vec![0; cost - frame::OVERHEAD].into(), Content::Raw);
    for over in [0, 1] {
        let unread = [vec![data(32 << 10); 7], vec![data((32 << 10) + over)]].concat();
        for frames in [unread, vec![Frame::Credit(1, (768 << 10) + over as u32)]] {
            let (mut local, _host, _accepted) = connect(UNCHANGED).await;
            for frame in [&[Frame::Open(1)], &frames[..], &[Frame::Ping]].concat() {
                let _ = local.writer.send(&frame).await;
            }
            assert_eq!(local.reader.receive().await.unwrap() == Frame::Pong, over == 0);
        }
    }
}

#[tokio::test]
async fn a_link_closes_past_8192_unsent_frames() {
    let (link, _idle) = Link::new(handshake(UNCHANGED).await.0, drop);
    for (frames, code) in [(8192, None), (1, Some(Code::Overloaded))] {
        (0..frames).for_each(|_| link.post(Frame::Pong));
        assert_eq!(link.reason().map(|reason| reason.code), code);
    }
}

#[tokio::test]
async fn a_controller_takes_a_reply_of_256_mebibytes() {
    const PIECE: usize = 32 << 10;
    let (device_wire, host_wire) = wires(UNCHANGED);
    let keys = Keypair::generate().unwrap();
    let greet = async {
        let mut remote = host_wire.respond(&keys).await.unwrap();
        remote.greeting::<Hello>().await.unwrap();
        remote
            .greet(&Welcome {
                device: Default::default(),
                grant: Default::default(),
                host: String::new(),
                version: String::new(),
                epoch: Default::default(),
                capabilities: Vec::new(),
                paired: None,
                unused_invitation: None,
                compress: None,
                status: None,
            })
            .await
            .unwrap();
        remote
    };
    let (controller, mut remote) =
        tokio::join!(crate::Controller::over(device_wire, keys.public, Secret::default()), greet);
    let controller = controller.unwrap();
    let filling = Bytes::from("x".repeat(PIECE));
    for (channel, over, code) in [(1, 0, None), (2, 1, Some("too_large".into()))] {
        let reply = async {
            while !matches!(remote.reader.receive().await.unwrap(), Frame::Data(..)) {}
            let mut pieces = vec![filling.clone(); (256 << 20) / PIECE];
            pieces[0] = format!("{:x<1$}", r#"{"ok":""#, PIECE - 2 + over).into();
            let pieces = pieces.into_iter().map(|it| (it, Content::More));
            let mut credit = window::WINDOW;
            for (piece, content) in pieces.chain([(r#""}"#.into(), Content::Last)]) {
                while credit < piece.len() + frame::OVERHEAD {
                    if let Frame::Credit(_, more) = remote.reader.receive().await.unwrap() {
                        credit += more as usize;
                    }
                }
                credit -= piece.len() + frame::OVERHEAD;
                remote.writer.send(&Frame::Data(channel, piece, content)).await.unwrap();
            }
        };
        let (outcome, ()) = tokio::join!(controller.call::<serde::de::IgnoredAny>("host.status", ()), reply);
        assert_eq!(outcome.err().map(|error| error.code()), code);
    }
}

#[tokio::test(start_paused = true)]
async fn pings_keep_a_tunnel_and_75_seconds_of_silence_end_it() {
    let (local, host, _accepted) = connect(UNCHANGED).await;
    let device = run(local);
    assert!(tokio::time::timeout(std::time::Duration::from_secs(1001), device.keep_alive()).await.is_err());
    let last_ping = tokio::time::Instant::now() - std::time::Duration::from_secs(1);
    assert_eq!(host.closed().await.code, Code::TimedOut);
    assert_eq!(last_ping.elapsed().as_secs(), 75);
}

fn frames() -> Vec<Vec<u8>> {
    let data = |channel, text: &str, content| Frame::Data(channel, text.to_owned().into(), content);
    let frames = [
        Frame::Open(1),
        Frame::Open(2),
        data(1, r#"{"method":"#, Content::More),
        data(2, &"x".repeat(10_000), Content::Raw),
        data(1, r#""chat.list"}"#, Content::Last),
        Frame::Data(1, compression::compress(&[b' '; 600]).unwrap().into(), Content::Compressed),
        Frame::Credit(2, 0),
        Frame::Ping,
        Frame::Pong,
        Frame::Close(1),
        Frame::Open(3),
        Frame::Bye(Code::ShuttingDown.because("Bye.")),
    ];
    frames.iter().map(Frame::encode).collect()
}

#[test]
fn fuzz_frames() {
    Fuzz { cases: 10_000, memory: 1 << 20, samples: each(frames()) }.run(|input| {
        let decoded = Frame::decode(input[0].clone().into());
        match &decoded {
            Ok(frame) => assert_eq!(Frame::decode(frame.encode().into()), decoded),
            Err(failure) => assert_eq!(failure.code, Code::Malformed),
        }
        decoded.is_ok()
    });
}

/// The link either reads all of the peer's frames or reports the rule that was broken. Then every channel
/// ends.
#[test]
fn fuzz_the_link() {
    let runtime =
        tokio::runtime::Builder::new_current_thread().enable_time().start_paused(true).build().unwrap();
    let echo = async |mut channel: Channel| {
        while let Ok(Some(received)) = channel.inbound.receive(|_| Ok(())).await {
            let _ = match received {
                Received::Message(json) => channel.outbound.send_bytes(json.into()).await,
                Received::Bytes(bytes) => channel.outbound.send_bytes(bytes).await,
            };
        }
    };
    let (local, remote) = runtime.block_on(handshake(UNCHANGED));
    let converse = async |frames: Vec<Frame>| {
        let (device_wire, host_wire) = wires(UNCHANGED);
        let Secure { mut reader, mut writer, .. } = local.over(device_wire);
        let (host, accepted) = serve(remote.over(host_wire));
        let write = async {
            for frame in frames.iter().chain([&Frame::Bye(Code::ShuttingDown.because("Bye."))]) {
                let _ = writer.send(frame).await;
            }
        };
        let read = async { while reader.receive().await.is_ok() {} };
        let all = async { tokio::join!(write, read, accepted.for_each_concurrent(None, echo)) };
        tokio::time::timeout(link::PING_EVERY, all).await.expect("nothing hangs");
        let reason = host.closed().await;
        let read_all = reason.code == Code::ShuttingDown || frames.contains(&Frame::Bye(reason.clone()));
        assert!(read_all || reason.code == Code::Malformed, "{reason}");
        read_all
    };
    Fuzz { cases: 1000, memory: 4 << 20, samples: vec![frames()] }.run(|input| {
        let frames = input.iter().filter_map(|bytes| Frame::decode(bytes.clone().into()).ok());
        runtime.block_on(converse(frames.collect()))
    });
}

#[test]
fn fuzz_invitations() {
    let link = |base: &str| InvitationLink {
        base: base.parse().unwrap(),
        host: PublicKey([1; 32]),
        secret: Secret([251; 32]),
    };
    let samples =
        each(["https://host.example:7433/daymark/", "http://[::1]/"].map(|base| link(base).to_string()));
    Fuzz { cases: 2000, memory: 1 << 20, samples }.run(|input| {
        let Ok(link) = String::from_utf8_lossy(&input[0]).parse::<InvitationLink>() else { return false };
        let again: InvitationLink = link.to_string().parse().unwrap();
        assert_eq!((again.base, again.host, again.secret), (link.base, link.host, link.secret));
        true
    });
}

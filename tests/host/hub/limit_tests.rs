//! A hub's frames, codes and address, at the limits of `docs/limits.md` and one past them.

use futures_util::SinkExt;
use tokio_tungstenite::tungstenite::protocol::frame::{
    Frame,
    coding::{Data, OpCode},
};

use super::{fake_host::FakeHost, *};

#[tokio::test]
async fn a_frame_is_65_535_bytes_whole_or_in_fragments() {
    let hub = Hub::start("").await;
    let puppet = FakeHost::enroll(&hub, &hub, 1).await;
    let mut uplink = puppet.uplink(&hub).await;
    let part = |bytes, data, last| Message::Frame(Frame::message(vec![7; bytes], OpCode::Data(data), last));
    for over in [0, 1] {
        let whole = vec![part(65_535 + over, Data::Binary, true)];
        for parts in [whole, vec![part(65_534, Data::Binary, false), part(1 + over, Data::Continue, true)]] {
            let (mut device, mut host) = puppet.tunnel(&mut uplink, &hub, &hub).await;
            for part in parts {
                device.send(part).await.unwrap();
            }
            match host.next().await.unwrap().unwrap() {
                Message::Close(Some(close)) => assert_eq!((over, close.reason.as_str()), (1, "malformed")),
                frame => assert_eq!((over, frame.len()), (0, 65_535)),
            }
        }
    }
}

#[tokio::test]
async fn a_mailed_code_has_five_tries() {
    let hub = Hub::start("").await;
    for (guesses, status) in [(4, 200), (5, 400)] {
        let (flow, code) = hub.ask_code("second@example.com").await;
        let finish =
            |code: &str| hub.post("", "email.finish", json!({"flow": flow, "code": code, "device": ""}));
        for _ in 0..guesses {
            finish("guess").await;
        }
        assert_eq!(finish(&code).await.0, status);
    }
}

#[tokio::test]
async fn a_host_takes_an_address_of_2048_bytes() {
    let host = Rig::start("");
    for (bytes, state) in [(2048, "online"), (2049, "offline")] {
        let hub = Hub::start(&format!("public_url = '{:x<1$}/'", "http://localhost/", bytes - 1)).await;
        hub.enroll(&host).await;
        assert_eq!(string(&host.until_hub(state).await["detail"]).contains("2,048 bytes"), bytes == 2049);
    }
}

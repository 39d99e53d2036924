//! A fake host whose sockets the test controls.

use futures_util::SinkExt;
use tokio_tungstenite::tungstenite::ClientRequestBuilder;

use super::*;

/// All that a hub sees of a host: a key, a credential and a socket.
pub struct FakeHost {
    pub key: Value,
    token: String,
}

impl FakeHost {
    /// Requests enrollment at one node, and approves it at the other.
    pub async fn enroll(asked: &Hub, approving: &Hub, number: usize) -> Self {
        let key = json!(format!("{number:064x}"));
        let begun = asked.call("approval.begin", json!({"name": "puppet", "host": key})).await;
        let answer = approving.call("approval.answer", json!({"code": begun["code"], "approve": true}));
        let (claimed, _) =
            tokio::join!(approving.call("approval.claim", json!({"flow": begun["flow"]})), answer);
        Self { key, token: string(&claimed["token"]) }
    }

    pub async fn uplink(&self, node: &Hub) -> Socket {
        let address = format!("ws://{}/uplink?host={}", node.rig.listen, string(&self.key));
        let request = ClientRequestBuilder::new(address.parse().unwrap());
        let request = request.with_header("authorization", format!("Bearer {}", self.token));
        let mut uplink = connect_async(request).await.unwrap().0;
        uplink.send(Message::binary(r#"{"type": "beat"}"#)).await.unwrap();
        assert!(
            next_message(&mut uplink).await["type"] == "ready"
                && next_message(&mut uplink).await["type"] == "beat"
        );
        uplink
    }

    /// The device's socket and the host's.
    pub async fn tunnel(&self, uplink: &mut Socket, called: &Hub, answered: &Hub) -> (Socket, Socket) {
        let device = dial(called, &ticket(called, &self.key).await).await;
        (device, answer(uplink, answered).await)
    }
}

/// The next message that is not about sign-ins.
pub async fn next_message(uplink: &mut Socket) -> Value {
    loop {
        let message: Value =
            serde_json::from_slice(&uplink.next().await.unwrap().unwrap().into_data()).unwrap();
        if message["type"] != "sign_ins" {
            return message;
        }
    }
}

pub async fn answer(uplink: &mut Socket, node: &Hub) -> Socket {
    dial(node, &format!("answer?ticket={}", string(&next_message(uplink).await["ticket"]))).await
}

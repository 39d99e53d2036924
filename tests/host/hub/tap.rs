//! A proxy in front of a hub that does what a dishonest hub could: record frames, or alter them.

use std::sync::{Arc, Mutex};

use futures_util::{SinkExt, StreamExt};
use tokio::{
    io::{AsyncReadExt, AsyncWriteExt, copy_bidirectional},
    net::{TcpListener, TcpStream},
};
use tokio_tungstenite::{
    WebSocketStream,
    tungstenite::{Message, protocol::Role},
};

pub type Tamper = fn(Message) -> Vec<Message>;

#[derive(Default)]
pub struct Tap {
    /// Every frame of every socket, unmasked.
    pub seen: Mutex<Vec<u8>>,
    /// Alters the next tunnel frame that goes to a host (true) or to a device (false).
    pub tamper: Mutex<Option<(bool, Tamper)>>,
}

impl Tap {
    /// Starts the proxy, and returns it with its address. It has its own thread, because tests block on commands.
    pub fn before(hub: String) -> (Arc<Self>, String) {
        let listener = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
        let tap = Arc::new(Self::default());
        let url = format!("http://{}", listener.local_addr().unwrap());
        let serving = tap.clone();
        let serve = async move {
            listener.set_nonblocking(true).unwrap();
            let listener = TcpListener::from_std(listener).unwrap();
            while let Ok((near, _)) = listener.accept().await {
                tokio::spawn(serving.clone().pass(near, TcpStream::connect(&hub).await.unwrap()));
            }
        };
        std::thread::spawn(|| {
            tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap().block_on(serve)
        });
        (tap, url)
    }

    async fn pass(self: Arc<Self>, mut near: TcpStream, mut remote: TcpStream) -> anyhow::Result<()> {
        let request = pass_head(&mut near, &mut remote).await?;
        if !request.starts_with("GET") {
            return Ok(copy_bidirectional(&mut near, &mut remote).await.map(drop)?);
        }
        pass_head(&mut remote, &mut near).await?;
        let mut near = WebSocketStream::from_raw_socket(near, Role::Server, None).await;
        let mut remote = WebSocketStream::from_raw_socket(remote, Role::Client, None).await;
        loop {
            let (up, frame) =
                tokio::select! { it = near.next() => (true, it), it = remote.next() => (false, it) };
            let Some(frame) = frame.transpose()? else { return Ok(()) };
            self.seen.lock().unwrap().extend(frame.clone().into_data());
            let tamper =
                self.tamper.lock().unwrap().take_if(|it| it.0 == up && request.starts_with("GET /tunnel"));
            for frame in tamper.map_or(vec![frame.clone()], |(_, tamper)| tamper(frame)) {
                if up { &mut remote } else { &mut near }.send(frame).await?;
            }
        }
    }
}

async fn pass_head(from: &mut TcpStream, to: &mut TcpStream) -> anyhow::Result<String> {
    let mut head = String::new();
    while !head.ends_with("\r\n\r\n") {
        head.push(from.read_u8().await?.into());
    }
    Ok(to.write_all(head.as_bytes()).await.map(|()| head)?)
}

//! ttyd on loopback, as a peer to compare with. It has no client for a terminal, so this speaks its WebSocket.

use std::{
    net::{TcpListener, TcpStream},
    process::{Child, Command, Stdio},
    time::{Duration, Instant},
};

use tokio_tungstenite::tungstenite::{self, ClientRequestBuilder, WebSocket, protocol::WebSocketConfig};

use crate::{rig::TIMEOUT, terminals::Session};

/// The first byte of ttyd's input and output messages.
const DATA: u8 = b'0';

pub struct Ttyd {
    server: Child,
    socket: WebSocket<TcpStream>,
}

impl Ttyd {
    pub fn run(script: &str) -> Self {
        let address = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap();
        let mut ttyd = Command::new("ttyd");
        ttyd.args(["--once", "--writable", "-i", "127.0.0.1", "-p", &address.port().to_string()]);
        let server = ttyd.args(["sh", "-c", script]).stderr(Stdio::null()).spawn();
        let server = server.expect("this benchmark needs ttyd");
        let began = Instant::now();
        let stream = loop {
            match TcpStream::connect(address) {
                Ok(stream) => break stream,
                Err(error) => assert!(began.elapsed() < TIMEOUT, "ttyd does not listen: {error}"),
            }
            std::thread::sleep(Duration::from_millis(10));
        };
        stream.set_nodelay(true).unwrap();
        let request = ClientRequestBuilder::new(format!("ws://{address}/ws").parse().unwrap());
        let config = Some(WebSocketConfig::default().read_buffer_size(16 << 10));
        let (mut socket, _) =
            tungstenite::client::client_with_config(request.with_sub_protocol("tty"), stream, config)
                .unwrap();
        socket.send(r#"{"columns": 120, "rows": 40}"#.into()).unwrap();
        Self { server, socket }
    }
}

impl Session for Ttyd {
    fn press(&mut self, key: u8) {
        self.socket.send(vec![DATA, key].into()).unwrap();
    }

    fn read_to(&mut self, mark: u8) -> usize {
        let mut total = 0;
        loop {
            let [DATA, output @ ..] = &self.socket.read().unwrap().into_data()[..] else { continue };
            total += output.len();
            if memchr::memchr(mark, output).is_some() {
                return total;
            }
        }
    }
}

impl Drop for Ttyd {
    fn drop(&mut self) {
        self.server.kill().unwrap();
        self.server.wait().unwrap();
    }
}

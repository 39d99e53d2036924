//! Connects to ports on a remote machine's loopback. For each port, the link's master listens on a private
//! Unix socket, so a connection costs no process and no SSH session.

use std::{
    collections::HashSet,
    io::{self, ErrorKind},
    path::Path,
    time::Duration,
};

use tempfile::TempDir;
use tokio::{io::AsyncReadExt, net::UnixStream, time::timeout};

use super::{Link, Result, client::TIMEOUT, failed};
use crate::protocol::Code;

/// The most ports that one link forwards. They are freed when it closes.
const MAX_PORTS: usize = 256;
/// The longest path of a Unix socket that every system takes.
const MAX_SOCKET_PATH: usize = 100;

#[derive(Default)]
pub(super) struct PortSockets {
    folder: Option<TempDir>,
    ports: HashSet<u16>,
}

impl Link {
    /// If nothing listens on the port, this still succeeds, and the connection then closes with no data.
    pub async fn connect(&self, port: u16) -> Result<UnixStream> {
        let cannot = |error| failed(format!("Cannot reach port {port} of {}: {error}.", self.name()));
        let mut sockets = self.port_sockets.lock().await;
        let PortSockets { folder, ports } = &mut *sockets;
        let folder = match folder {
            Some(folder) => folder,
            None => folder.insert(TempDir::new_in(&self.client.dir).map_err(cannot)?),
        };
        if !ports.contains(&port) {
            if ports.len() >= MAX_PORTS {
                let name = self.name();
                return Err(
                    Code::Overloaded.because(format!("{MAX_PORTS} ports of {name} are already forwarded."))
                );
            }
            let relative = folder.path().file_name().unwrap_or_default().display();
            let route = format!("./{relative}/{port}:localhost:{port}");
            if self.request_forwarding("-L", &route).await.is_none() {
                return Err(self.lost().await.into());
            }
            ports.insert(port);
        }
        let connecting = timeout(TIMEOUT, connect_in(folder.path(), &port.to_string())).await;
        connecting.map_err(io::Error::from).flatten().map_err(cannot)
    }

    /// Fails if the link has broken. A master that loses its connection closes its sockets as a server
    /// would, so this tells the end of a stream from a cut.
    pub async fn check_alive(&self) -> Result {
        let greeted = async {
            // Only a running master sends a greeting on its control socket.
            let mut control = connect_in(&self.client.dir, &self.socket).await?;
            control.read_u8().await
        };
        match timeout(TIMEOUT, greeted).await {
            Ok(Ok(_)) => Ok(()),
            _ => Err(self.lost().await.into()),
        }
    }
}

async fn connect_in(folder: &Path, name: &str) -> io::Result<UnixStream> {
    let mut path = folder.join(name);
    let mut shortcut = None;
    if path.as_os_str().len() > MAX_SOCKET_PATH {
        let link = shortcut.insert(TempDir::new_in("/tmp")?).path().join("socket");
        std::os::unix::fs::symlink(&path, &link)?;
        path = link;
    }
    loop {
        match UnixStream::connect(&path).await {
            // The master has a full backlog of connections to accept.
            Err(error) if error.kind() == ErrorKind::WouldBlock => {
                tokio::time::sleep(Duration::from_millis(5)).await
            }
            connected => return connected,
        }
    }
}

#[tokio::test]
async fn a_socket_is_reached_in_a_folder_with_a_long_path() {
    let root = TempDir::new().unwrap();
    let [short, long] = ["short", &"long".repeat(40)].map(|name| root.path().join(name));
    std::fs::create_dir(&short).unwrap();
    let _listener = tokio::net::UnixListener::bind(short.join("80")).unwrap();
    std::fs::rename(short, &long).unwrap();
    connect_in(&long, "80").await.unwrap();
}

//! A proxy in front of NATS that drops chosen messages.

use std::{
    io::{self, BufRead, BufReader, Read, Write},
    net::{TcpListener, TcpStream},
    thread::spawn,
};

/// A message with these bytes is lost.
pub const DROPPED: &[u8] = b"lose this one";

/// Starts the proxy for one node, and returns its port.
pub fn before(nats: u16) -> u16 {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let port = listener.local_addr().unwrap().port();
    spawn(move || -> io::Result<()> {
        let node = listener.accept()?.0;
        let mut server = TcpStream::connect(("127.0.0.1", nats))?;
        node.set_nodelay(true).and(server.set_nodelay(true))?;
        let mut from = server.try_clone()?;
        let mut to = node.try_clone()?;
        let mut node = BufReader::new(node);
        spawn(move || io::copy(&mut from, &mut to));
        loop {
            let mut line = String::new();
            if node.read_line(&mut line)? == 0 {
                return Ok(());
            }
            let length =
                line.strip_prefix("PUB ").and_then(|rest| rest.split_whitespace().last()?.parse().ok());
            let mut body = vec![0; length.map_or(0, |length: usize| length + 2)];
            node.read_exact(&mut body)?;
            if memchr::memmem::find(&body, DROPPED).is_none() {
                server.write_all(&[line.as_bytes(), &body].concat())?;
            }
        }
    });
    port
}

//! `daymark forward` beside `ssh -L`: throughput each way, and the round trip of one byte.

use std::{
    io::{Read, Write},
    net::{Shutdown, TcpListener, TcpStream},
    time::Instant,
};

use crate::{at_least, millis, percentile, report, rig::*, sshd::Sshd};

const SIZE: usize = 512 << 20;
const BLOCK: usize = 1 << 20;

/// The first byte of a connection says what the server does with it.
const UPLOAD: u8 = b'u';
const DOWNLOAD: u8 = b'd';
const ECHO: u8 = b'e';

fn send_all(mut socket: &TcpStream) {
    let mut block = vec![0; BLOCK];
    fastrand::Rng::with_seed(1).fill(&mut block);
    (0..SIZE / BLOCK).for_each(|_| socket.write_all(&block).unwrap());
    socket.shutdown(Shutdown::Write).unwrap();
}

/// Reads to the end, and returns the number of bytes.
fn drain(mut socket: &TcpStream) -> usize {
    let mut block = vec![0; BLOCK];
    std::iter::repeat_with(|| socket.read(&mut block).unwrap()).take_while(|read| *read > 0).sum()
}

fn serve() -> u16 {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let port = listener.local_addr().unwrap().port();
    std::thread::spawn(move || {
        for mut socket in listener.incoming().flatten() {
            let mut kind = [0];
            socket.set_nodelay(true).unwrap();
            match socket.read_exact(&mut kind).map(|()| kind[0]) {
                Ok(UPLOAD) => write!(socket, "{}", drain(&socket)).unwrap(),
                Ok(DOWNLOAD) => send_all(&socket),
                Ok(ECHO) => {
                    while socket.read_exact(&mut kind).and_then(|()| socket.write_all(&kind)).is_ok() {}
                }
                _ => {}
            }
        }
    });
    port
}

fn connect(port: u16, kind: u8) -> TcpStream {
    let mut socket = TcpStream::connect(("127.0.0.1", port)).unwrap();
    socket.set_nodelay(true).unwrap();
    socket.write_all(&[kind]).unwrap();
    socket
}

fn rate(port: u16, kind: u8) -> f64 {
    let began = Instant::now();
    let socket = connect(port, kind);
    let arrived = if kind == UPLOAD {
        send_all(&socket);
        std::io::read_to_string(&socket).unwrap().parse().unwrap()
    } else {
        drain(&socket)
    };
    assert_eq!(arrived, SIZE);
    SIZE as f64 / millis(began) / 1000.0
}

fn round_trip(port: u16) -> f64 {
    let mut socket = connect(port, ECHO);
    let once = |_| {
        let began = Instant::now();
        socket.write_all(b"k").and_then(|()| socket.read_exact(&mut [0])).unwrap();
        millis(began)
    };
    percentile(&Vec::from_iter((0..500).map(once)), 0.5)
}

pub async fn run() {
    let rig = Rig::start("");
    let sshd = Sshd::start(&rig).await;
    let port = serve();
    // As a paired device, whose tunnel is paced as it is between two machines.
    let laptop = Rig::prepare("");
    laptop.cli(&["connect", &rig.field(&["pair"], "url"), "--name", "desk"]);
    let forward = laptop.begin(&["--host", "desk", "forward", &format!("0:{port}"), "--workspace", "work"]);
    let own = forward.said["local"].as_u64().unwrap() as u16;

    let peer = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port();
    let route = format!("127.0.0.1:{peer}:127.0.0.1:{port}");
    let mut ssh = sshd.client("ssh", &["-N", "-L", &route, "peer"]).spawn().unwrap();
    eventually("ssh listens", || TcpStream::connect(("127.0.0.1", peer)).is_ok()).await;

    for (direction, kind) in [("upload", UPLOAD), ("download", DOWNLOAD)] {
        let (ours, theirs): (Vec<_>, Vec<_>) = (0..5).map(|_| (rate(own, kind), rate(peer, kind))).unzip();
        let [ours, theirs] = [ours, theirs].map(|rates| percentile(&rates, 0.5));
        report(&format!("forward, {direction} of 512 MiB (median)"), ours, "MB/s");
        report(&format!("ssh -L, {direction} (median)"), theirs, "MB/s");
        at_least("  ratio", ours / theirs, "", 0.8);
    }
    report("forward, round trip of one byte (median)", round_trip(own), "ms");
    report("ssh -L, round trip of one byte (median)", round_trip(peer), "ms");
    ssh.kill().and_then(|()| ssh.wait()).unwrap();
}

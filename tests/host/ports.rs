//! `daymark forward`, and the list of ports that a workspace's programs listen on.

use std::{io::ErrorKind, time::Duration};

use futures_util::{SinkExt, StreamExt, future::join_all};
use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
use serde_json::{Value, json};
use tokio::{
    io::{AsyncReadExt, AsyncWriteExt},
    net::{TcpListener, TcpStream},
    time::timeout,
};
use tokio_tungstenite::{accept_async, connect_async, tungstenite::Message};

use crate::{locations::local_and_ssh, rig::*};

local_and_ssh! {
    connections_keep_their_pace_and_close_one_direction_at_a_time,
    the_ports_of_terminals_and_agents_are_listed_and_daymarks_own_are_refused,
}

/// A server on a free port, which the test plays itself.
async fn server() -> (TcpListener, u16) {
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let port = listener.local_addr().unwrap().port();
    (listener, port)
}

fn raise_descriptor_limit() {
    let limit = getrlimit(Resource::Nofile);
    setrlimit(Resource::Nofile, Rlimit { current: limit.current.map(|it| it.max(4096)), ..limit }).unwrap();
}

async fn dial(port: &Value) -> TcpStream {
    TcpStream::connect(format!("127.0.0.1:{port}")).await.unwrap()
}

/// Both ends of a new connection through a forwarded port: the client's, and the server's.
async fn connection(forward: &Waiting, server: &TcpListener) -> (TcpStream, TcpStream) {
    let client = dial(&forward.said["local"]).await;
    (client, timeout(TIMEOUT, server.accept()).await.unwrap().unwrap().0)
}

async fn rest_of(socket: &mut TcpStream) -> Result<Vec<u8>, ErrorKind> {
    let mut bytes = Vec::new();
    let read = timeout(TIMEOUT, socket.read_to_end(&mut bytes)).await.unwrap();
    read.map(|_| bytes).map_err(|error| error.kind())
}

/// Writes until the unread data stops the writer, then closes that direction and checks what arrives.
async fn flood(from: &mut TcpStream, to: &mut TcpStream) {
    let mut random = fastrand::Rng::with_seed(1);
    let mut block = vec![0; 1 << 18];
    random.fill(&mut block);
    let mut sent = Vec::new();
    while let Ok(written) = timeout(Duration::from_millis(200), from.write(&block)).await {
        sent.extend_from_slice(&block[..written.unwrap()]);
        assert!(sent.len() < 128 << 20, "the writer was never stopped");
    }
    from.shutdown().await.unwrap();
    assert!(rest_of(to).await.unwrap() == sent);
}

async fn connections_keep_their_pace_and_close_one_direction_at_a_time(location: Location) {
    let rig = Rig::start_at(location, "");
    let work = rig.place("work");
    let (server, port) = server().await;
    let forward = rig.begin(&["forward", &format!("0:{port}"), "--workspace", &work]);

    let (mut client, mut accepted) = connection(&forward, &server).await;
    flood(&mut client, &mut accepted).await;
    flood(&mut accepted, &mut client).await;

    // The server speaks and closes first, and still gets the client's answer.
    let (mut client, mut accepted) = connection(&forward, &server).await;
    accepted.write_all(b"hello").await.unwrap();
    accepted.shutdown().await.unwrap();
    assert_eq!(rest_of(&mut client).await.unwrap(), b"hello");
    client.write_all(b"goodbye").await.unwrap();
    drop(client);
    assert_eq!(rest_of(&mut accepted).await.unwrap(), b"goodbye");

    // A stream that is cut must not look complete.
    let (mut client, _accepted) = connection(&forward, &server).await;
    if location == Location::Ssh {
        rig.remote().cut();
        assert_eq!(rest_of(&mut client).await, Err(ErrorKind::ConnectionReset));
        eventually("SSH works again", || rig.run(&["workspace", "check", "far"], b"").status.success()).await;
        (client, _) = connection(&forward, &server).await;
        assert_eq!(rest_of(&mut client).await.unwrap(), b"");
    }
    let (mut client, _accepted) = connection(&forward, &server).await;
    rig.cli(&["workspace", "remove", &work]);
    assert_eq!(rest_of(&mut client).await, Err(ErrorKind::ConnectionReset));
    assert_says(&forward.finish().await.unwrap_err(), &["workspace was removed"]);
}

#[tokio::test]
async fn a_forward_through_a_hub_survives_a_restart_and_ends_with_the_terminal_scope() {
    let hub = Hub::start("").await;
    let host = Rig::start("");
    hub.enroll(&host).await;
    let laptop = hub.laptop(&host).await;
    let device = laptop.desk().await.unwrap().device();
    let (server, port) = server().await;
    let command = ["--host", "desk", "forward", &format!("0:{port}"), "--workspace", "work"];
    let forward = laptop.begin(&command);

    // As in hot reloading, the server speaks unasked on a WebSocket.
    let accept = async { accept_async(server.accept().await.unwrap().0).await.unwrap() };
    let (connected, mut socket) =
        tokio::join!(connect_async(string(&forward.said["url"]).replace("http", "ws")), accept);
    let mut page = connected.unwrap().0;
    socket.send(Message::text("reload")).await.unwrap();
    assert_eq!(page.next().await.unwrap().unwrap(), Message::text("reload"));

    host.cli(&["restart"]);
    assert!(page.next().await.unwrap().is_err());
    let (mut client, mut accepted) = connection(&forward, &server).await;
    flood(&mut accepted, &mut client).await;

    host.cli(&["device", "grant", &device, "--scope", "read,write,agent,browser"]);
    assert_eq!(rest_of(&mut accepted).await, Err(ErrorKind::ConnectionReset));
    assert_says(&forward.finish().await.unwrap_err(), &["`terminal` scope"]);
    laptop.fails(&command, &["`terminal` scope"]);
}

/// A command that listens on a free port, and writes that port to a file in the workspace.
fn listen(file: &str) -> String {
    let report = format!("fs.writeFileSync('{file}', server.address().port + os.EOL)");
    format!(
        "node -e \"server = net.createServer((it) => it.end('{file}')).listen(0, '127.0.0.1', () => {report})\""
    )
}

async fn port_in(rig: &Rig, file: &str) -> u16 {
    eventually("the server listens", || rig.read(file).ends_with('\n')).await;
    rig.read(file).trim().parse().unwrap()
}

async fn the_ports_of_terminals_and_agents_are_listed_and_daymarks_own_are_refused(location: Location) {
    let rig = Rig::start_at(location, "");
    let work = rig.workspace().await;
    let chat = rig.chat().await;
    let other = json!({"path": rig.path("home"), "connection": rig.remote.as_ref().map(|_| "far")});
    let other: Value = work.host.call("workspace.add", other).await.unwrap();
    let other = Workspace { id: other["id"].clone(), ..work.clone() };
    let _not_from_daymark = server().await;

    // This server has cleared its environment, and the agent's has lost its parent.
    let terminal = work.terminal(&format!("env -i PATH=\"$PATH\" {}; exit", listen("first"))).await;
    chat.send(&format!("run {} >/dev/null 2>&1 &", listen("second"))).await;
    chat.answer(json!({"option": "yes"})).await;
    let first = port_in(&rig, "work/first").await;
    let second = port_in(&rig, "work/second").await;
    let listed = list(&work.call("port.list", json!({})).await);
    assert_eq!(Vec::from_iter(listed.iter().map(|it| &it["port"])), [first.min(second), first.max(second)]);
    assert!(pluck(&listed, "program").iter().all(|name| !name.is_empty()));
    assert_eq!(other.call("port.list", json!({})).await, json!([]));

    let preview = work.call("port.preview", json!({"port": first})).await;
    assert_eq!(preview == first, location == Location::Local);
    assert_eq!(work.call("port.preview", json!({"port": first})).await, preview);
    assert_eq!(rest_of(&mut dial(&preview).await).await.unwrap(), b"first");

    // The agent reaches its tools through its keeper's port, or over SSH through a port of sshd's.
    let servers: Value =
        serde_json::from_str(rig.read("agent/servers.jsonl").lines().next().unwrap()).unwrap();
    for own in [format!("http://{}", rig.address()), string(&servers[0]["url"])] {
        let port = url::Url::parse(&own).unwrap().port().unwrap();
        rig.fails(&["forward", &format!("0:{port}"), "--workspace", &rig.place("work")], &["Daymark's own"]);
        work.refuses("port.connect", json!({"port": port}), "forbidden").await;
    }

    if location == Location::Ssh {
        // A listener closes with the access of the last device that asked for it.
        let link = rig.field(&["pair", "--scope", "read,browser"], "url");
        let guest =
            Workspace { host: daymark::Controller::pair(&link, "Guest").await.unwrap(), ..work.clone() };
        let guests_own =
            work.with(json!({"port": guest.call("port.preview", json!({"port": second})).await}));
        assert_eq!(guest.call("port.preview", json!({"port": first})).await, preview);
        work.refuses("port.forward", guests_own.clone(), "forbidden").await;
        rig.cli(&["device", "grant", &guest.host.device(), "--scope", "read"]);
        while work.host.call::<Value>("port.forward", &guests_own).await.is_err() {}
        assert_eq!(rest_of(&mut dial(&preview).await).await.unwrap(), b"first");

        // With 16 newer ones, the first listener closes, and its port is no longer the host's own.
        let forward = work.with(json!({"port": preview}));
        for port in 1..=16 {
            work.refuses("port.forward", forward.clone(), "forbidden").await;
            work.call("port.preview", json!({"port": port})).await;
        }
        while work.host.call::<Value>("port.forward", &forward).await.is_err() {}
    }
    work.host.call::<Value>("terminal.close", json!({"terminal": terminal})).await.unwrap();
    let mut lists = work.host.poll::<Vec<Value>>("port.list", work.with(json!({})), 1).await.unwrap();
    while lists.next().await.unwrap().unwrap().len() != 1 {}
    rig.cli(&["stop"]);
}

#[tokio::test]
async fn forwarding_refuses_bad_input_and_queues_connections_past_its_limit() {
    let rig = Rig::start("");
    let work = rig.workspace().await;
    let (server, port) = server().await;
    for route in ["3000:0", "70000:80", "0.0.0.0:80:80", "80:example.com:80", "web"] {
        let output = rig.run(&["forward", route, "--workspace", "work"], b"");
        assert_says(&String::from_utf8_lossy(&output.stderr), &[route, "1 to 65535"]);
    }
    rig.fails(&["forward", &format!("{port}:1"), "--workspace", "work"], &["in use"]);
    rig.fails(&["forward", &port.to_string(), "--workspace", "work"], &["to itself"]);
    work.refuses("port.connect", json!({"port": 0}), "bad_request").await;

    // A socket that is bound and does not listen keeps other programs from taking its port.
    let closed = tokio::net::TcpSocket::new_v4().unwrap();
    closed.bind(([127, 0, 0, 1], 0).into()).unwrap();
    let unused = json!({"port": closed.local_addr().unwrap().port()});
    assert_says(&work.refuses("port.connect", unused, "not_found").await, &["Nothing is listening"]);

    rig.cli(&["workspace", "add", "home"]);
    for grant in
        [&["--scope", "read,write,agent"][..], &["--scope", "terminal,browser", "--workspace", "home"]]
    {
        let link = rig.field(&[&["pair"], grant].concat(), "url");
        let guest =
            Workspace { host: daymark::Controller::pair(&link, "Guest").await.unwrap(), ..work.clone() };
        guest.refuses("port.list", json!({}), "forbidden").await;
        for method in ["port.forward", "port.connect", "port.preview"] {
            guest.refuses(method, json!({"port": port}), "forbidden").await;
        }
    }

    raise_descriptor_limit();
    let forward = rig.begin(&["forward", &format!("0:{port}"), "--workspace", "work"]);
    let mut open = Vec::new();
    for _ in 0..200 {
        open.push(connection(&forward, &server).await);
    }
    // These would be more channels than a tunnel has, so they wait for their turn.
    let mut waiting = join_all((0..60).map(|_| dial(&forward.said["local"]))).await;
    drop(open);
    for _ in 0..waiting.len() {
        server.accept().await.unwrap().0.write_all(b"late").await.unwrap();
    }
    for client in &mut waiting {
        assert_eq!(rest_of(client).await.unwrap(), b"late");
    }
}

#[tokio::test]
async fn a_host_forwards_1024_connections_at_once() {
    raise_descriptor_limit();
    let rig = Rig::start("");
    let (server, port) = server().await;
    let mut open = Vec::new();
    for _ in 0..8 {
        let work = rig.workspace().await;
        for _ in 0..128 {
            let channel = work.host.duplex::<Value>("port.connect", work.with(json!({"port": port}))).await;
            open.push((channel.unwrap(), server.accept().await.unwrap()));
        }
    }
    rig.workspace().await.refuses("port.connect", json!({"port": port}), "overloaded").await;
}

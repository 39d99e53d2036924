//! Serving TLS: a certificate from files, and one that a hub gets from pebble, a test ACME server.

use std::{
    fs,
    process::{Child, Command, Stdio},
    time::{Duration, Instant},
};

use reqwest::{Certificate, tls::TlsInfo};
use rustix::process::Signal;
use serde_json::{Value, json};
use tokio::net::{TcpListener, TcpStream};

use crate::rig::*;

/// Makes the authority `NAME-ca.crt`, and its certificate for 127.0.0.1 in `NAME.crt` and `NAME.key`.
fn issue(rig: &Rig, name: &str) {
    let leaf = format!(
        "-CA {name}-ca.crt -CAkey {name}-ca.key -addext subjectAltName=IP:127.0.0.1 -addext basicConstraints=CA:FALSE"
    );
    for (name, more) in [(&*format!("{name}-ca"), ""), (name, &leaf)] {
        let args = format!(
            "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN={name} -keyout {name}.key -out {name}.crt {more}"
        );
        let made = Command::new("openssl").args(args.split_whitespace()).current_dir(rig.path("")).output();
        assert!(made.unwrap().status.success());
    }
}

#[test]
fn a_private_authority_is_trusted_once_it_is_named_and_a_renewal_needs_no_restart() {
    let mut rig = Rig::prepare("tls = { certificate = 'leaf.crt', key = 'leaf.key' }");
    let laptop = Rig::prepare("");
    rig.fails(&["serve", "--listen", "127.0.0.1:0"], &["Cannot read", "leaf.key"]);
    issue(&rig, "leaf");
    rig.serve();
    let link = rig.field(&["pair"], "url");
    assert!(link.starts_with("https://127.0.0.1:"));
    laptop.fails(&["connect", &link, "--name", "desk"], &["certificate", "ca_file"]);
    laptop.configure(&format!("ca_file = {:?}", rig.path("leaf-ca.crt")));
    laptop.cli(&["connect", &link, "--name", "desk"]);

    // While the two files do not match, the old certificate stays in use.
    issue(&rig, "next");
    let status = ["--host", "desk", "status"];
    fs::rename(rig.path("next.key"), rig.path("leaf.key")).unwrap();
    laptop.cli(&status);
    rig.write("leaf.crt", &rig.read("next.crt"));
    laptop.fails(&status, &["certificate"]);
    laptop.configure(&format!("ca_file = {:?}", rig.path("next-ca.crt")));
    assert_eq!(laptop.cli(&status)[0]["pid"], rig.ready["pid"]);
}

struct Pebble {
    process: Child,
    directory: String,
    /// The root of the certificates that it issues.
    root: String,
}

impl Pebble {
    /// Its certificates last five seconds. It checks every name at `challenge_port`.
    async fn start(rig: &Rig, challenge_port: u16) -> Self {
        issue(rig, "pebble");
        let client = client(Some(&rig.read("pebble-ca.crt")));
        let began = Instant::now();
        // It cannot choose its own ports. If another test takes one first, it exits and is started again.
        loop {
            let listeners = [(); 2].map(|()| std::net::TcpListener::bind("127.0.0.1:0").unwrap());
            let [acme, management] = listeners.map(|listener| listener.local_addr().unwrap());
            let config = json!({"pebble": {
                "listenAddress": acme,
                "managementListenAddress": management,
                "certificate": "pebble.crt",
                "privateKey": "pebble.key",
                "tlsPort": challenge_port,
                "certificateValidityPeriod": 5,
            }});
            rig.write("pebble.json", &config.to_string());
            let mut command = Command::new("pebble");
            command.args(["-config", "pebble.json"]).current_dir(rig.path("")).env_clear();
            command.env("PATH", std::env::var_os("PATH").unwrap()).env("PEBBLE_VA_NOSLEEP", "1");
            command.env("PEBBLE_WFE_NONCEREJECT", "0").stdout(Stdio::null());
            let process = command.spawn().expect("pebble is on PATH");
            let mut pebble = Self { process, directory: format!("https://{acme}/dir"), root: String::new() };
            while pebble.process.try_wait().unwrap().is_none() {
                if client.get(&pebble.directory).send().await.is_ok()
                    && let Ok(root) = client.get(format!("https://{management}/roots/0")).send().await
                {
                    pebble.root = root.text().await.unwrap();
                    return pebble;
                }
                pause(began).await;
            }
            pause(began).await;
        }
    }
}

impl Drop for Pebble {
    fn drop(&mut self) {
        let _ = (self.process.kill(), self.process.wait());
    }
}

async fn pause(began: Instant) {
    assert!(began.elapsed() < TIMEOUT, "still waiting");
    tokio::time::sleep(Duration::from_millis(50)).await;
}

/// A client that trusts one authority, or else any certificate.
fn client(root: Option<&str>) -> reqwest::Client {
    // This installs the crypto provider.
    http();
    let roots = root.map(|pem| Certificate::from_pem(pem.as_bytes()).unwrap());
    let builder = reqwest::Client::builder().no_proxy().tls_certs_only(roots).tls_info(true).timeout(TIMEOUT);
    builder.tls_danger_accept_invalid_certs(root.is_none()).build().unwrap()
}

/// The certificate with which the hub answers at `localhost`.
async fn presented(hub: &Rig, root: Option<&str>) -> Option<Vec<u8>> {
    let address = string(&hub.ready["listen"]).replace("127.0.0.1", "localhost");
    let response = client(root).get(format!("https://{address}/health")).send().await.ok()?;
    Some(response.error_for_status().ok()?.extensions().get::<TlsInfo>()?.peer_certificate()?.into())
}

#[tokio::test]
async fn a_hub_gets_renews_and_keeps_its_certificate() {
    let mut hub = Rig::prepare("ca_file = 'pebble-ca.crt'");
    // This stands for port 443, which leads to the hub only in the second half of the test.
    let public_port = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let pebble = Pebble::start(&hub, public_port.local_addr().unwrap().port()).await;
    let directory = pebble.directory.clone();
    let serve = ["hub", "serve", "--domain", "localhost", "--acme-directory", &directory];
    let lead_to = async |address: Option<String>| {
        loop {
            let (mut visitor, _) = public_port.accept().await.unwrap();
            let Some(address) = &address else { continue };
            let mut hub = TcpStream::connect(address).await.unwrap();
            tokio::spawn(async move { tokio::io::copy_bidirectional(&mut visitor, &mut hub).await });
        }
    };

    hub.launch(&serve);
    assert_eq!(hub.ready["url"], "https://localhost");
    let explained = || hub.read("host.log").contains("Check that localhost points at this machine");
    tokio::select! { () = eventually("the failure is explained", explained) => {}, () = lead_to(None) => {} }
    assert_eq!(presented(&hub, None).await, None);
    hub.stop(Signal::TERM);
    let account = hub.read("data/hub/keys/acme.json");

    hub.launch(&serve);
    let renewed = async {
        let began = Instant::now();
        let mut trusted = std::collections::HashSet::new();
        while trusted.len() < 2 {
            trusted.extend(presented(&hub, Some(&pebble.root)).await);
            pause(began).await;
        }
    };
    tokio::select! { () = renewed => {}, () = lead_to(Some(string(&hub.ready["listen"]))) => {} }
    assert!(!account.is_empty() && hub.read("data/hub/keys/acme.json") == account);
    hub.stop(Signal::KILL);

    drop(pebble);
    let stored: Value = serde_json::from_str(&hub.read("data/hub/keys/certificate.json")).unwrap();
    hub.launch(&serve);
    let presented =
        base64::Engine::encode(&base64::prelude::BASE64_STANDARD, presented(&hub, None).await.unwrap());
    assert!(string(&stored["chain"]).replace('\n', "").contains(&presented));
}

#[test]
fn a_domain_that_cannot_work_is_refused_before_any_order() {
    let rig = Rig::prepare("");
    let serve = ["hub", "serve", "--listen", "127.0.0.1:0"];
    for (config, words) in [
        ("domain = 'https://hub.example'", "domain name alone"),
        ("domain = '*.example'", "domain name alone"),
        ("domain = '192.0.2.1'", "domain name alone"),
        ("domain = 'hub.example'\npublic_url = 'https://other.example'", "public_url"),
        ("domain = 'hub.example'\ntls = { certificate = 'a', key = 'b' }", "Remove `tls`"),
    ] {
        rig.configure(&format!("[hub]\nacme_directory = 'https://127.0.0.1:1/'\n{config}"));
        rig.fails(&serve, &[words]);
    }
}

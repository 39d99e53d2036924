//! `daymark phone`, and connections through `HTTPS_PROXY`.

use daymark::Controller;
use rustix::process::Signal;
use serde_json::{Value, json};

use crate::{
    push::Service,
    rig::{tailscale::Tailscale, *},
};

const NO_TAILSCALE: &str = "tailscale_command = '/nowhere/tailscale'";
const NAME: &str = "desk.harbour.ts.net";

/// The status with which the host answers a request that is addressed to `name`.
async fn status_at(rig: &Rig, name: &str) -> u16 {
    let request = http().get(format!("http://{}/health", rig.address())).header("host", name);
    request.send().await.unwrap().status().as_u16()
}

fn site(target: &str) -> Value {
    json!({"Handlers": {"/": {"Proxy": target}}})
}

#[tokio::test]
async fn tailscale_serves_a_running_host_beside_other_sites_until_it_is_turned_off() {
    let tailscale = Tailscale::start();
    let others = json!({
        "TCP": {"443": {"HTTPS": true}},
        "Web": {format!("{NAME}:443"): {"Handlers": {"/": {"Text": "A blog"}}}},
        "AllowFunnel": {format!("{NAME}:443"): true},
    });
    tailscale.set_config(&others);
    let mut rig = tailscale.machine("");
    rig.serve();
    let own = format!("{NAME}:8443");
    assert_eq!(status_at(&rig, &own).await, 403);

    let ready = rig.cli(&["phone"]).remove(0);
    let link = string(&ready["url"]);
    assert!(link.starts_with(&format!("https://{own}/#pair=")) && ready["via"] == "tailscale", "{ready}");
    assert_eq!(tailscale.config()["AllowFunnel"], others["AllowFunnel"]);
    let phone = tailscale.machine("");
    phone.cli(&["connect", &link, "--name", "desk"]);
    assert!(rig.field(&["pair"], "url").starts_with(&format!("https://{own}/")));
    assert!(rig.field(&["open", "--print"], "invitation").starts_with("http://127.0.0.1:"));

    assert_says(&rig.text(&["phone", "--public"]), &["█", &own, "open to the internet"]);
    assert_eq!(tailscale.config()["AllowFunnel"][&own], true);
    assert_says(&rig.text(&["phone"]), &[&own, "now only within"]);
    assert_eq!(tailscale.config()["AllowFunnel"], others["AllowFunnel"]);

    // The next host gets another port, and points Tailscale at it.
    rig.stop(Signal::KILL);
    rig.serve();
    let target = format!("http://{}", rig.address());
    eventually("the new port is served", || tailscale.config()["Web"][&own] == site(&target)).await;
    assert_eq!(phone.cli(&["--host", "desk", "status"])[0]["pid"], rig.ready["pid"]);

    assert_eq!(rig.cli(&["phone", "--off"])[0]["closed"], json!([format!("https://{own}")]));
    assert_eq!((tailscale.config(), status_at(&rig, &own).await), (others, 403));
    assert_says(&rig.text(&["phone", "--off"]), &["nothing to undo"]);
    assert!(!tailscale.read("calls").contains("reset"));
}

#[test]
fn phone_starts_the_host_and_off_does_not() {
    let tailscale = Tailscale::start();
    let rig = tailscale.machine("listen = '127.0.0.1:0'");
    let stop = scopeguard::guard((), |()| drop(rig.run(&["stop"], b"")));
    assert_eq!(rig.field(&["phone", "work"], "address"), format!("https://{NAME}"));
    assert_eq!(rig.cli(&["workspace", "list"]).len(), 1);
    drop(stop);

    // A site that was added to the host's port afterwards stays.
    let mut config = tailscale.config();
    config["Web"][format!("{NAME}:443")]["Handlers"]["/docs"] = json!({"Text": "Docs"});
    tailscale.set_config(&config);
    rig.cli(&["phone", "--off"]);
    assert_eq!(
        tailscale.config()["Web"][format!("{NAME}:443")]["Handlers"],
        json!({"/docs": {"Text": "Docs"}})
    );
    rig.fails(&["status"], &["No host is running"]);
}

#[tokio::test]
async fn each_state_in_which_tailscale_cannot_serve_is_explained() {
    let tailscale = Tailscale::start();
    let mut rig = tailscale.machine("");
    rig.serve();
    for (node, args, words) in [
        (json!({"daemon": false}), &[][..], &["doesn't appear to be running"][..]),
        (json!({"state": "NeedsLogin"}), &[], &["signed out", "tailscale up"]),
        (json!({"https": false}), &[], &["HTTPS is off", "admin/dns"]),
        (json!({"operator": false}), &[], &["sudo tailscale set --operator"]),
        (json!({"funnel": false}), &["--public"], &["not enabled", "https://login.tailscale.com/f/funnel"]),
        (json!({}), &["--public", "--via", "lan"], &["--public", "Funnel"]),
        (json!({}), &["--via", "hub"], &["not enrolled"]),
    ] {
        tailscale.set_node(node);
        rig.fails(&[&["phone"], args].concat(), words);
    }
    assert_eq!((tailscale.config(), status_at(&rig, NAME).await), (json!({}), 403));
    assert_eq!(rig.cli(&["pair", "--list"]).len(), 1, "only the invitation that `serve` printed");

    tailscale.set_node(json!({"hangsUp": true}));
    rig.fails(&["phone", "--public"], &["Funnel may be open"]);
    tailscale.set_node(json!({}));
    assert_eq!(rig.cli(&["phone", "--off"])[0]["closed"], json!([format!("https://{NAME}")]));
    assert_eq!(tailscale.config(), json!({}));

    rig.cli(&["phone", "--public", "--no-check"]);
    tailscale.set_node(json!({"name": "laptop.harbour.ts.net"}));
    rig.fails(&["phone", "--off"], &[NAME, "could not remove", "laptop.harbour.ts.net"]);
    assert_eq!(status_at(&rig, NAME).await, 403);

    let device =
        Controller::pair(&rig.field(&["pair", "--scope", "read,agent,terminal"], "url"), "").await.unwrap();
    let grant = json!({"grant": {"scopes": ["read"], "workspaces": null}});
    for (method, params) in [("phone.set_up", grant), ("phone.off", json!({})), ("phone.watch", json!({}))] {
        assert_eq!(device.call::<Value>(method, params).await.unwrap_err().code(), "forbidden");
    }
}

#[test]
fn with_no_way_the_choices_are_explained_and_nothing_is_opened() {
    let rig = Rig::start(NO_TAILSCALE);
    let output = rig.run(&["phone"], b"");
    assert!(!output.status.success() && output.stdout.is_empty() && !rig.path("data/phone.json").exists());
    assert_says(&String::from_utf8_lossy(&output.stderr), &["Tailscale", "hub", "public_url", "--via lan"]);
    rig.fails(&["phone", "--via", "tailscale"], &["not installed"]);
}

#[test]
fn off_says_so_when_it_cannot_reach_tailscale() {
    let rig = Rig::prepare(NO_TAILSCALE);
    let served = json!({"url": format!("https://{NAME}"), "target": "http://127.0.0.1:1", "public": true});
    std::fs::create_dir(rig.path("data")).unwrap();
    rig.write("data/phone.json", &json!({"tailscale": served}).to_string());
    rig.fails(&["phone", "--off"], &["not found", "tailscale serve --https=443 --set-path=/ off"]);
    assert_says(&rig.text(&["phone", "--off"]), &["nothing to undo"]);
}

#[tokio::test]
async fn a_hub_comes_before_public_url_and_either_must_answer_as_this_host() {
    let other = Rig::start("");
    let address = format!("http://{}", other.address());
    let rig = Rig::start(&format!("{NO_TAILSCALE}\npublic_url = '{address}'"));
    rig.fails(&["phone"], &[&address, "Another host", "--no-check"]);
    assert_eq!(rig.field(&["phone", "--no-check"], "address"), address);

    let mut hub = Hub::start("").await;
    hub.enroll(&rig).await;
    rig.until_hub("online").await;
    let ready = rig.cli(&["phone"]).remove(0);
    assert!(ready["via"] == "hub" && ready["address"] == hub.rig.ready["url"], "{ready}");
    hub.rig.stop(Signal::TERM);
    rig.until_hub("offline").await;
    rig.fails(&["phone"], &["not connected to its hub", "--via"]);
}

#[tokio::test]
async fn the_agents_tools_are_not_served_through_a_proxy() {
    let rig = Rig::start("");
    let request = || http().post(format!("http://{}/mcp", rig.address()));
    assert_eq!(request().send().await.unwrap().status(), 403);
    assert_eq!(request().header("x-forwarded-for", "127.0.0.1").send().await.unwrap().status(), 404);
}

/// A second loopback address stands for the network's, and only Linux has one.
#[cfg(target_os = "linux")]
#[tokio::test]
async fn the_local_network_is_opened_again_at_its_remembered_address_until_it_is_turned_off() {
    let mut rig = Rig::start(NO_TAILSCALE);
    let lan = std::net::TcpListener::bind("127.0.7.2:0").unwrap().local_addr().unwrap();
    rig.stop(Signal::TERM);
    rig.write("data/phone.json", &json!({"lan": lan}).to_string());
    rig.serve();
    eventually("the address is open", || std::net::TcpStream::connect(lan).is_ok()).await;

    let link = rig.field(&["phone", "--via", "lan"], "url");
    assert!(link.starts_with(&format!("http://{lan}/#pair=")), "{link}");
    let phone = Controller::pair(&link, "Phone").await.unwrap();
    assert_eq!(http().post(format!("http://{lan}/mcp")).send().await.unwrap().status(), 404);
    assert!(!rig.run(&["phone"], b"").status.success(), "plain HTTP must be asked for each time");

    rig.cli(&["phone", "--off"]);
    assert!(std::net::TcpStream::connect(lan).is_err());
    let feed = async || phone.watch::<Value>("hub.watch", json!({})).await?.next().await;
    while feed().await.is_ok() {}
}

#[tokio::test]
async fn the_uplink_the_command_line_and_notifications_go_through_https_proxy() {
    let tailscale = Tailscale::start();
    let mut hub = Hub::start("public_url = 'https://hub.harbour.ts.net'").await;
    let mut push = Service::listen().await;
    tailscale.set_config(&json!({"Web": {
        "hub.harbour.ts.net:443": site(&hub.url),
        "push.harbour.ts.net:443": site(&string(&push.subscription["origin"])),
    }}));
    hub.url = "https://hub.harbour.ts.net".into();
    push.subscription["origin"] = "https://push.harbour.ts.net".into();
    let mut rig = tailscale.machine("push_services = ['https://push.harbour.ts.net']");
    rig.env = vec![("https_proxy", format!("http://me:p%40ss@{}", tailscale.proxy))];
    rig.serve();
    hub.enroll(&rig).await;
    rig.until_hub("online").await;

    let mut laptop = tailscale.machine("");
    let connecting = laptop.begin(&["connect", &rig.field(&["phone"], "url"), "--name", "desk"]);
    hub.approve(&connecting).await;
    connecting.finish().await.unwrap();
    assert_eq!(laptop.cli(&["--host", "desk", "status"])[0]["pid"], rig.ready["pid"]);

    let host = rig.controller().await;
    push.subscribe(&host, 201).await;
    host.call::<Value>("push.test", json!({})).await.unwrap();
    assert_eq!(push.next().await["news"]["type"], "test");
    assert_says(&tailscale.read("connects"), &["push.harbour.ts.net:443 Basic bWU6cEBzcw=="]);

    // The hub's own port speaks no TLS, so this fails either way. Only the first attempt asks the proxy.
    let direct = format!("https://{}", hub.rig.listen);
    let asked = || tailscale.read("connects").matches(&hub.rig.listen).count();
    laptop.fails(&["connect", &direct, "--name", "other"], &["Cannot reach"]);
    assert_eq!(asked(), 1);
    laptop.env.push(("NO_PROXY", "127.0.0.0/8".into()));
    laptop.fails(&["connect", &direct, "--name", "other"], &["Cannot reach"]);
    assert_eq!(asked(), 1);
}

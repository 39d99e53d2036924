//! From an embedded hub to a cluster, and the ways in which its config can be wrong.

use rustix::process::Signal;

use super::{services::PASSWORD, *};

/// Asserts that a node does not start, and that nothing it says or traces has the password.
#[track_caller]
fn refuses(rig: &Rig, words: &[&str]) {
    let output = rig.command(&["hub", "serve"]).env("DAYMARK_LOG", "trace").output().unwrap();
    let said = String::from_utf8_lossy(&output.stderr);
    assert!(!output.status.success() && !said.contains(PASSWORD), "{said}");
    assert_says(said.split_once("daymark: ").unwrap().1, words);
}

#[tokio::test]
async fn an_embedded_hub_moves_in_with_its_sign_ins_machines_and_audit_log() {
    let postgres = Service::postgres();
    let nats = Service::nats();
    let (mut hub, _host, _, laptop) = trio("").await;
    let _open = laptop.desk().await.unwrap();
    hub.rig.fails(&["hub", "migrate"], &["no [hub.cluster]"]);
    let settings = format!("[hub]\n{}", config("", &postgres.url, &nats.url));
    let clustered = hub.rig.read("config.toml").replace("[hub]", &settings);
    hub.rig.write("config.toml", &clustered);
    hub.rig.fails(&["hub", "migrate"], &["in use"]);
    hub.rig.stop(Signal::KILL);
    hub.rig.configure("");
    let audit = hub.rig.cli(&["hub", "audit"]);

    hub.rig.write("config.toml", &clustered);
    refuses(&hub.rig, &["daymark hub migrate"]);
    assert!(hub.rig.cli(&["hub", "migrate"])[0]["events"].as_u64().unwrap() >= audit.len() as u64);
    hub.rig.fails(&["hub", "migrate"], &["already holds a hub"]);
    assert_eq!(hub.rig.cli(&["hub", "audit"]), audit);

    hub.rig.launch(&["hub", "serve"]);
    until_logged_closed(&hub, |it| it["code"] == "interrupted").await;
    assert_eq!(hub.call("machine.list", json!({})).await[0]["name"], "desk");
    reach(&laptop).await;
    assert_eq!(hub.rig.cli(&["hub", "audit"])[..audit.len()], audit);
}

#[test]
fn a_wrong_address_is_named_without_its_password() {
    let mut postgres = Service::postgres();
    let mut nats = Service::nats();
    let rig = Rig::prepare("");
    let refused = |postgres: &str, nats: &str, words: &[&str]| {
        rig.configure(&format!("[hub]\n{}", config("", postgres, nats)));
        refuses(&rig, words);
    };
    let mistyped = |url: &str| url.replace(PASSWORD, &format!("{PASSWORD}x"));
    refused(&format!("password=two {PASSWORD}=words"), &nats.url, &["hub.cluster.postgres should read like"]);
    refused(&mistyped(&postgres.url), &nats.url, &["hub.cluster.postgres", "password authentication failed"]);
    refused(&format!("{}?sslmode=require", postgres.url), &nats.url, &["hub.cluster.postgres", "TLS"]);
    refused(&postgres.url, &nats.url.replace("nats:", "http:"), &["hub.cluster.nats should read like"]);
    refused(&postgres.url, &mistyped(&nats.url), &["hub.cluster.nats", "authorization"]);

    rig.configure(&format!("[hub.cluster]\npostgres = '{}'\nnats = ['{}']", postgres.url, nats.url));
    refuses(&rig, &["hub.public_url"]);
    nats.kill();
    refused(&postgres.url, &nats.url, &["hub.cluster.nats", "refused"]);
    postgres.kill();
    refused(&postgres.url, &nats.url, &["hub.cluster.postgres", "refused"]);
}

#[test]
fn both_services_are_reached_over_tls_if_their_certificates_are_trusted() {
    let mut postgres = Service::postgres();
    let mut nats = Service::nats();
    let mut rig = Rig::prepare("");
    let certificates = [
        postgres.secure(&["-l", "--ssl_cert_file=../certificate", "--ssl_key_file=../key"]),
        nats.secure(&["--tls", "--tlscert", "certificate", "--tlskey", "key"]),
    ];
    let config = config("", &format!("{}?sslmode=require", postgres.url), &nats.url.replace("nats:", "tls:"));
    rig.configure(&format!("ca_file = 'trusted.pem'\n[hub]\n{config}"));
    for (trusted, other) in certificates.iter().zip(["hub.cluster.nats", "hub.cluster.postgres"]) {
        rig.write("trusted.pem", trusted);
        refuses(&rig, &[other, "certificate"]);
    }
    rig.write("trusted.pem", &certificates.concat());
    rig.launch(&["hub", "serve"]);
}

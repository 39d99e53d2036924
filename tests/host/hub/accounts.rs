//! Signing in and out, and what strangers may try.

use rustix::process::Signal;
use serde_json::json;
use tokio::{
    io::{AsyncReadExt, AsyncWriteExt},
    net::TcpStream,
};

use super::*;

#[tokio::test]
async fn a_sign_in_outlasts_the_hub_is_stored_as_a_digest_and_ends_for_good() {
    let (mut hub, host, _, laptop) = trio("").await;
    let second = hub.sign_in(" First@Example.com ").await;
    hub.rig.stop(Signal::KILL);
    assert_eq!(hub.audit("signed_in").len(), 3, "the audit log reads with the hub stopped");
    host.until_hub("offline").await;
    let enrollment: Value = serde_json::from_str(&host.read("data/keys/hub.json")).unwrap();
    for secret in [&hub.token, &string(&enrollment["token"])].map(|token| token.split_once('.').unwrap().1) {
        for file in files(&hub.rig.path("")) {
            let found = |needle: &[u8]| memchr::memmem::find(&std::fs::read(&file).unwrap(), needle);
            assert_eq!(found(secret.as_bytes()).or(found(&hex::decode(secret).unwrap())), None, "{file:?}");
        }
    }

    hub.rig.launch(&["hub", "serve"]);
    assert_eq!(hub.post(&second, "session.end", json!({})).await.0, 200);
    assert_eq!(hub.post(&second, "account.show", json!({})).await.0, 401);
    let sessions = list(&hub.call("account.show", json!({})).await["sessions"]);
    assert!(sessions.len() == 2 && sessions[0]["current"] == true);

    host.until_hub("online").await;
    let tunnel = laptop.desk().await.unwrap();
    hub.call("session.end", json!({"session": sessions[1]["id"]})).await;
    assert_eq!(closing(&tunnel).await, "signed_out");
    laptop.fails(&["--host", "desk", "status"], &["sign-in to the hub has ended", "daymark connect"]);
    let again = laptop.begin(&["connect", &hub.url, "--name", "desk"]);
    hub.approve(&again).await;
    assert_eq!(again.finish().await.unwrap()["device"], tunnel.device());
}

#[tokio::test]
async fn an_account_is_closed_while_sign_up_does_not_list_it() {
    let (mut hub, host, _, laptop) = trio("").await;
    let other = hub.sign_in("second@example.com").await;
    let config = hub.rig.read("config.toml");
    let restart = |hub: &mut Hub, config: &str| {
        hub.rig.stop(Signal::TERM);
        hub.rig.write("config.toml", config);
        hub.rig.launch(&["hub", "serve"]);
    };
    restart(&mut hub, &config.replace("*@example.com", "Second@example.com"));
    assert_eq!(hub.refusal(&hub.token, "machine.list", json!({})).await, "signed_out");
    assert_eq!(
        hub.refusal("", "email.begin", json!({"address": "first@example.com"})).await,
        "sign_up_closed"
    );
    assert_eq!(laptop.desk().await.err().unwrap().code(), "signed_out");
    host.until_hub("disabled").await;
    assert_eq!(hub.post(&other, "machine.list", json!({})).await.0, 200);

    restart(&mut hub, &config);
    hub.token = hub.sign_in("first@example.com").await;
    assert_eq!(pluck(&list(&hub.call("machine.list", json!({})).await), "name"), ["desk"]);
    host.until_hub("online").await;
}

#[tokio::test]
async fn a_mailed_code_works_once_and_cannot_be_guessed() {
    let hub = Hub::start("").await;
    let finish = async |flow: &Value, code: &str| {
        hub.post("", "email.finish", json!({"flow": flow, "code": code, "device": "Test"})).await
    };
    let (flow, code) = hub.ask_code("second@example.com").await;
    for expected in ["wrong_code", "wrong_code", "wrong_code", "wrong_code", "expired"] {
        assert_eq!(finish(&flow, "guess").await.1["code"], expected);
    }
    assert_eq!(finish(&flow, &code).await.1["code"], "expired");

    let (flow, code) = hub.ask_code("second@example.com").await;
    assert_eq!(finish(&flow, &format!(" {} {}\n", &code[..4], &code[4..])).await.0, 200);
    assert_eq!(finish(&flow, &code).await.1["code"], "expired");

    for _ in 2..6 {
        hub.ask_code("second@example.com").await;
    }
    for (address, code) in [
        ("second@example.com", "rate_limited"),
        ("someone@example.org", "sign_up_closed"),
        ("a@example.com\r\nBcc: b@example.org", "bad_request"),
    ] {
        assert_eq!(hub.refusal("", "email.begin", json!({"address": address})).await, code);
    }
    assert_eq!(hub.refusal("", "passkey.offer", json!({"name": "Someone"})).await, "sign_up_closed");
}

#[tokio::test]
async fn strangers_are_refused_and_then_limited_while_members_go_on() {
    let hub = Hub::start("attempts_per_minute = 8").await;
    let mut idle = TcpStream::connect(&hub.rig.listen).await.unwrap();
    let mut unfinished = TcpStream::connect(&hub.rig.listen).await.unwrap();
    unfinished
        .write_all(b"POST /health HTTP/1.1\r\nHost: localhost\r\nTransfer-Encoding: chunked\r\n\r\n")
        .await
        .unwrap();
    let forged = format!("{}.{}", hub.token.split_once('.').unwrap().0, "0".repeat(64));
    for token in ["", "nonsense", &forged] {
        assert_eq!(hub.post(token, "machine.list", json!({})).await.0, 401);
    }
    assert_eq!(hub.refusal(&hub.token, "shell.recover", json!({})).await, "forbidden");
    assert_eq!(hub.refusal("", "email.begin", json!({"address": "x".repeat(70_000)})).await, "too_large");

    for (token, name, params) in
        [(&forged, "machine.list", json!({})), (&hub.token, "approval.show", json!({"code": "BCDF-GHJK"}))]
    {
        let mut codes = Vec::new();
        for _ in 0..10 {
            codes.push(hub.refusal(token, name, params.clone()).await);
        }
        assert!(codes.contains(&"rate_limited".into()), "{codes:?}");
    }
    hub.call("machine.list", json!({})).await;
    let behind_proxy =
        http().post(format!("{}/api/account.show", hub.url)).header("x-forwarded-for", "192.0.2.7");
    assert_eq!(behind_proxy.send().await.unwrap().status(), 401);
    let from_elsewhere =
        http().post(format!("{}/api/hub.info", hub.url)).header("origin", "https://other.example");
    assert_eq!(from_elsewhere.send().await.unwrap().status(), 403);
    for socket in [&mut idle, &mut unfinished] {
        tokio::time::timeout(TIMEOUT, socket.read_to_end(&mut Vec::new())).await.unwrap().unwrap();
    }
}

#[tokio::test]
async fn passkeys_need_the_hubs_name_and_its_shell_recovers_the_owner() {
    let mut hub = Hub::start("").await;
    let link = |url: String| json!({"link": url.split_once("#passkey=").unwrap().1});
    for url in [string(&hub.rig.ready["setup"]), hub.rig.field(&["hub", "recover"], "url")] {
        let options = hub.call("passkey.offer", link(url)).await["options"].take();
        assert!(options["rp"]["id"] == "localhost" && options["user"]["name"] == "Owner", "{options}");
    }
    let by_address =
        http().post(format!("{}/api/passkey.challenge", hub.url)).header("origin", &hub.url).body("{}");
    assert_says(&by_address.send().await.unwrap().text().await.unwrap(), &["needs_host_name", "IP address"]);

    hub.rig.stop(Signal::TERM);
    hub.rig.fails(&["hub", "recover"], &["No hub is running"]);
    hub.rig.configure("[hub]\npublic_url = 'https://192.0.2.1'");
    hub.rig.launch(&["hub", "serve"]);
    assert_eq!(hub.rig.ready["setup"], Value::Null);
    hub.rig.fails(&["hub", "recover"], &["host name", "IP address"]);
}

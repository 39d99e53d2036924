//! Limits on a hub's requests, rates and tunnels.

use std::time::Instant;

use serde_json::json;

use super::padded;
use crate::rig::*;

#[tokio::test]
async fn requests_and_rates() {
    let hub = Hub::start("attempts_per_minute = 4\ntrusted_proxies = ['127.0.0.1']").await;
    let post = async |token: &str, body: String| {
        let request =
            http().post(format!("{}/api/machine.list", hub.url)).header("x-forwarded-for", "127.0.0.2");
        request.bearer_auth(token).body(body).send().await.unwrap().status().as_u16()
    };
    for (bytes, status) in [(64 << 10, 200), ((64 << 10) + 1, 413)] {
        assert_eq!(post(&hub.token, padded(json!({}), bytes)).await, status);
    }

    let fresh = hub.sign_in("second@example.com").await;
    for (token, status, a_minute) in [("unknown", 401, 4), (&fresh, 200, 40)] {
        let began = Instant::now();
        let mut taken = 0;
        while post(token, "{}".into()).await == status {
            taken += 1;
            // The allowance refills as time passes, so a slow run may get more.
            assert!(taken <= a_minute + began.elapsed().as_millis() * a_minute / 60_000);
        }
        assert!(taken >= a_minute, "{taken}");
    }
}

#[tokio::test]
async fn tunnels() {
    let hub = Hub::start("max_tunnels = 2").await;
    let host = Rig::start("");
    hub.enroll(&host).await;
    host.until_hub("online").await;
    let laptop = hub.laptop(&host).await;
    eventually("the pairing's tunnel has closed", || hub.audit("tunnel_closed").len() == 1).await;
    let _open = [laptop.desk().await.unwrap(), laptop.desk().await.unwrap()];
    assert_eq!(laptop.desk().await.err().unwrap().code(), "overloaded");
}

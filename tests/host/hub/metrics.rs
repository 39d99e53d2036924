//! What a hub tells Prometheus, and no one else.

use rustix::process::Signal;

use super::*;

#[tokio::test]
async fn metrics_count_tunnels_and_need_their_token() {
    let (mut hub, _host, key, laptop) = trio(METRICS).await;
    hub.until_metric("tunnels", 0).await;
    let before = hub.metric("bytes_total").await;
    let tunnel = laptop.desk().await.unwrap();
    assert_eq!([hub.metric("uplinks").await, hub.metric("tunnels").await], [1, 1]);
    assert!(hub.metric("bytes_total").await > before && hub.metric("calls_total{status=\"200\"}").await > 0);
    hub.call("machine.enable", json!({"host": key, "enabled": false})).await;
    closing(&tunnel).await;
    hub.until_metric("tunnels_closed_total{code=\"machine_disabled\"}", 1).await;
    hub.until_metric("uplinks", 0).await;

    let url = format!("{}/metrics", hub.url);
    for request in [http().get(&url), http().get(&url).bearer_auth(&hub.token)] {
        assert_eq!(request.send().await.unwrap().status(), 403);
    }
    hub.rig.stop(Signal::TERM);
    hub.rig.configure("[hub]\nmetrics_token = 'fifteen-letters'");
    hub.rig.fails(&["hub", "serve"], &["16 or more"]);
    hub.rig.configure("");
    hub.rig.launch(&["hub", "serve"]);
    assert_eq!(http().get(&url).bearer_auth("").send().await.unwrap().status(), 404);
}

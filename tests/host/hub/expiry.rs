//! A hub's finished tunnels expire, and its accounts and open tunnels stay.

use rustix::process::Signal;

use super::*;

/// Restarts a hub with an expiry of a second, and checks what its audit log keeps.
pub async fn check(hub: &mut Hub, host: &Rig, laptop: &Rig) {
    laptop.cli(&["--host", "desk", "chat", "list"]);
    eventually("the tunnel is closed", || !hub.audit("tunnel_closed").is_empty()).await;
    hub.rig.stop(Signal::TERM);
    host.until_hub("offline").await;
    hub.rig.write(
        "config.toml",
        &hub.rig.read("config.toml").replace("[hub]\n", "[hub]\ntunnel_expiry_seconds = 1\n"),
    );
    hub.rig.launch(&["hub", "serve"]);
    host.until_hub("online").await;

    let open = workspace(laptop).await;
    laptop.cli(&["--host", "desk", "chat", "list"]);
    eventually("only the open tunnel is left", || hub.audit("tunnel_opened").len() == 1).await;
    assert_eq!((hub.audit("tunnel_closed").len(), hub.audit("enrolled").len()), (0, 1));
    open.host.call::<Value>("host.status", json!({})).await.unwrap();
}

#[tokio::test]
async fn finished_tunnels_expire_and_a_running_hub_still_backs_up() {
    let (mut hub, host, _, laptop) = trio("").await;
    check(&mut hub, &host, &laptop).await;

    hub.rig.cli(&["hub", "backup", "saved"]);
    let saved = hub.rig.path("saved").display().to_string();
    assert_says(&hub.rig.read("saved"), &["StreamsExpired"]);
    let copy = Rig::prepare("");
    copy.fails(&["log", "restore", &saved], &["daymark hub restore"]);
    assert_eq!(copy.cli(&["hub", "restore", &saved])[0]["faults"], json!([]));
    assert!(pluck(&copy.cli(&["hub", "audit"]), "type").contains(&"enrolled".to_owned()));
}

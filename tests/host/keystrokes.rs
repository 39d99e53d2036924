//! Keys that are typed through a restart of the host arrive once each.

use rustix::process::Signal;
use serde_json::json;

use crate::{rig::*, screen::Screen};

#[tokio::test]
async fn the_next_host_knows_how_much_each_controller_had_typed() {
    let mut rig = Rig::start("");
    let id = rig.workspace().await.terminal("stty raw -echo; printf ready; cat").await;
    let writer = json!({"writer": uuid::Uuid::new_v4()});
    for (keys, typed) in [("", json!(null)), ("one", json!(0)), ("two", json!(3)), ("", json!(6))] {
        let mut screen = Screen::attach(&rig.controller().await, &id, writer.clone()).await;
        assert_eq!(screen.events[0]["typed"], typed);
        screen.shows("ready").await;
        screen.press(keys).await;
        screen.shows(keys).await;
        rig.stop(Signal::KILL);
        rig.serve();
    }
}

#[tokio::test]
async fn shell_loses_and_doubles_no_key_through_a_crash_and_a_restart() {
    let mut rig = Rig::start("");
    // A second host provides the terminal in which the user types.
    let outer = Rig::start("");
    let command = format!(
        "exec {} --data-dir {} shell --workspace {} -- sh -c 'stty raw -echo; echo ready; tee typed'",
        rig.command(&[]).get_program().display(),
        rig.path("data").display(),
        rig.path("work").display(),
    );
    let workspace = outer.workspace().await;
    let mut screen = Screen::attach(&workspace.host, &workspace.terminal(&command).await, json!({})).await;
    screen.shows("ready").await;

    screen.press("before ").await;
    screen.shows("before").await;
    rig.stop(Signal::KILL);
    screen.press("down ").await;
    rig.serve();
    screen.press("after ").await;
    screen.shows("after").await;

    let mut expected = String::from("before down after ");
    let mut restart = rig.command(&["restart"]).stdout(std::process::Stdio::null()).spawn().unwrap();
    while restart.try_wait().unwrap().is_none() {
        let word = format!("{} ", expected.len());
        screen.press(&word).await;
        expected += &word;
        tokio::time::sleep(std::time::Duration::from_millis(5)).await;
    }
    screen.press("end").await;
    eventually("the last key has arrived", || rig.read("work/typed").ends_with("end")).await;
    assert_eq!(rig.read("work/typed"), expected + "end");
}

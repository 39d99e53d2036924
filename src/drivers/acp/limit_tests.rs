//! Tests the limits in `docs/limits.md` on an agent's output, at each limit and just past it.

use serde_json::{Value, json};

use super::{asks, history::History, schema::Update, tools::Tools, updates::Updates};
use crate::events::conversation::Output;

fn parse<T: serde::de::DeserializeOwned>(json: Value) -> T {
    serde_json::from_str(&json.to_string()).unwrap()
}

#[test]
fn the_last_512_tool_calls_are_remembered() {
    let mut tools = Tools::default();
    let mut is_new = |id: usize| {
        let update = parse(json!({"sessionUpdate": "tool_call_update", "toolCallId": id.to_string()}));
        matches!(tools.apply(&update).0, Output::Tool { new: true, .. })
    };
    assert!((0..512).all(&mut is_new));
    assert_eq!([0, 512, 1, 0].map(is_new), [false, true, false, true]);
}

#[test]
fn a_history_may_be_256_mebibytes() {
    // An update of an ignored kind counts towards the limit too.
    let update = |bytes: usize| -> Update { parse(json!({"content": "x".repeat(bytes - 2)})) };
    let mebibyte = update(1 << 20);
    for over in [0, 1] {
        let mut history = History::default();
        (0..255).for_each(|_| history.apply_update(&mebibyte));
        history.apply_update(&update((1 << 20) + over));
        assert_eq!(
            history.finish().err().map(|it| it.to_string().contains("256 MiB")),
            (over == 1).then_some(true)
        );
    }
}

/// Asserts that `show` keeps a text of `limit` bytes whole, and truncates a longer one.
#[track_caller]
fn assert_truncated(limit: usize, show: impl Fn(String) -> String) {
    for (over, kept) in [(0, "x".repeat(limit)), (1, "x".repeat(limit - 3) + "…")] {
        let shown = show("x".repeat(limit + over));
        assert!(shown.contains(&format!("\"{kept}\"")), "{shown}");
    }
}

#[test]
fn names_and_descriptions_are_cut() {
    let outputs_for = |update| {
        let mut updates = Updates::default();
        updates.apply_update(&parse(update));
        format!("{:?}", updates.take())
    };
    let command =
        |it| outputs_for(json!({"sessionUpdate": "available_commands_update", "availableCommands": [it]}));
    let setting = |name, choice| {
        let setting = json!({"name": name, "currentValue": "", "options": [choice]});
        outputs_for(json!({"sessionUpdate": "config_option_update", "configOptions": [setting]}))
    };
    let field = |name: &str, text| {
        let form = json!({"requestedSchema": {"properties": {"key": {"type": "string", name: text}}}});
        format!("{:?}", asks::question(parse(form)).unwrap())
    };
    assert_truncated(200, |text| outputs_for(json!({"sessionUpdate": "tool_call", "title": text})));
    assert_truncated(200, |text| command(json!({"name": text})));
    assert_truncated(200, |text| command(json!({"description": text})));
    assert_truncated(200, |text| command(json!({"input": {"hint": text}})));
    assert_truncated(200, |text| setting(text, json!({})));
    assert_truncated(200, |text| setting(String::new(), json!({"name": text})));
    assert_truncated(400, |text| setting(String::new(), json!({"description": text})));
    assert_truncated(2000, |text| field("title", text));
    assert_truncated(2000, |text| field("description", text));
}

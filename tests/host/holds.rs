//! A person who takes an agent's browser over.

use rustix::process::Signal;
use serde_json::{Value, json};

use crate::{browser::start, rig::*};

/// A page with a text field at (100, 20) and a password field at (100, 60). It reports the input that it gets.
const PAGE: &str = "<style>input { position: absolute; left: 0; top: 0; width: 300px; height: 40px }</style>\
    <input id=field value='old words' oninput='tell(value)'><input type=password style='top: 45px' oninput='echo.textContent = value'>\
    <p id=echo style='margin-top: 100px; height: 3000px'></p><script>\
    onkeyup = (it) => tell(`up ${it.key}`); ondblclick = () => tell('double'); onscrollend = () => tell(`scrolled ${scrollY}`);\
    onmousemove = (it) => it.buttons && tell(`dragged ${it.x}`); onmouseup = (it) => tell(`dropped ${it.x}`)</script>";

fn is_parked(browser: &Value) -> bool {
    browser["desks"][0]["parked"] == true
}

#[tokio::test]
async fn a_holder_learns_where_the_text_fields_are() {
    let fields = "<input><input type=checkbox><input disabled><iframe src=http://localhost:PORT/inner \
        style='display: block; border: 0; margin-left: 50px; width: 200px'></iframe>\
        <p style='margin: 0'><input></p><div style='margin-top: -40px; height: 40px; position: relative'></div>\
        <input style='margin-top: 2000px'>";
    let many = "<input style='width: 9px'>".repeat(201);
    let pages = [("/", &*format!("{ROWS}{fields}")), ("/inner", &format!("{ROWS}<input>")), ("/many", &many)];
    let (rig, chat, site, _) = start("", &pages).await;
    let watcher = Watcher::of(&rig, &chat).await;
    watcher.work.refuses("browser.fields", json!({}), "not_holder").await;
    let mut holder = watcher.take().await.unwrap();
    let until_count = async |count: usize| {
        let began = std::time::Instant::now();
        loop {
            let areas = list(&watcher.work.call("browser.fields", json!({})).await);
            if areas.len() >= count || began.elapsed() > TIMEOUT {
                return areas;
            }
        }
    };
    // The field in the other site's frame is cut off at the frame's edge.
    let area = |x: f64, y: f64, width: f64| json!({"x": x, "y": y, "width": width, "height": 40.0});
    assert_eq!(until_count(2).await, [area(0.0, 0.0, 300.0), area(50.0, 120.0, 200.0)]);
    holder.apply(json!({"type": "open", "url": site.url("/many")})).await;
    assert_eq!(until_count(200).await.len(), 200);
}

#[tokio::test]
async fn a_holder_types_selects_drags_and_scrolls() {
    let (rig, chat, site, _) = start("", &[("/", PAGE)]).await;
    let mut watcher = Watcher::of(&rig, &chat).await;
    let (frame, jpeg) = watcher.frame().await;
    assert!(frame["width"] == 1280 && frame["height"] == 800 && jpeg.starts_with(&[0xff, 0xd8]), "{frame}");

    let mut holder = watcher.take().await.unwrap();
    holder.click(100, 20).await;
    for (modifier, text) in [("control", "é"), ("meta", "ü")] {
        holder.press("a", &[modifier]).await;
        holder.apply(json!({"type": "text", "text": text})).await;
        site.told(text).await;
    }
    holder.press("@", &["control", "alt", "alt_graph"]).await;
    site.told("ü@").await;
    for kind in ["down", "up"] {
        holder.apply(json!({"type": kind, "x": 100, "y": 20, "clicks": 2})).await;
    }
    site.told("double").await;

    holder.apply(json!({"type": "down", "x": 400, "y": 300})).await;
    for x in 401..=900 {
        holder.input.message(&json!({"type": "move", "x": x, "y": 300})).await.unwrap();
    }
    holder.input.message(&json!({"type": "up", "x": 900, "y": 300})).await.unwrap();
    site.told("dropped 900").await;
    let told = site.got("/told");
    assert_eq!(told[told.len() - 2], "dragged 900");
    assert!(told.len() < 250, "a run of moves keeps its last");

    holder.input.message(&json!({"type": "wheel", "x": 400, "y": 300, "dx": 0, "dy": 250})).await.unwrap();
    site.told("scrolled 250").await;
}

#[tokio::test]
async fn one_watcher_holds_at_a_time_and_bad_input_is_refused() {
    let (rig, chat, site, _) = start("", &[("/", PAGE)]).await;
    let first = Watcher::of(&rig, &chat).await;
    let second = Watcher::of(&rig, &chat).await;
    let work = rig.workspace().await;
    work.refuses("browser.take", json!({"conversation": chat.id}), "not_watching").await;
    let mut holder = first.take().await.unwrap();
    let name = string(&work.browser(|it| it["holder"].is_object()).await["holder"]["name"]);
    assert_says(
        &second.work.refuses("browser.take", json!({"conversation": chat.id}), "held").await,
        &[&name],
    );
    second.work.refuses("browser.input", json!({}), "not_holder").await;
    second.work.refuses("browser.release", json!({}), "not_holder").await;

    for (input, words) in [
        (json!({"type": "down", "x": 1280, "y": 0}), "off the page"),
        (json!({"type": "move", "x": -1, "y": 0}), "off the page"),
        (json!({"type": "move", "x": f64::NAN, "y": 0}), "not finite"),
        (json!({"type": "text", "text": "é".repeat(10_001)}), "10,000 characters"),
        (json!({"type": "open", "url": rig.address()}), "Daymark's own"),
    ] {
        assert_says(&string(&holder.attempt(input).await["message"]), &[words]);
    }
    holder.apply(json!({"type": "text", "text": "é".repeat(10_000)})).await;

    holder.apply(json!({"type": "key_down", "key": "Shift"})).await;
    holder.apply(json!({"type": "down", "x": 500, "y": 500})).await;
    drop(first);
    site.told("up Shift").await;
    site.told("dropped 500").await;
    assert_eq!(holder.handled.next().await.unwrap_err().code(), "not_holder");
    second.take().await.unwrap();

    let link = rig.field(&["pair", "--scope", "read,agent"], "url");
    let guest = Workspace { host: daymark::Controller::pair(&link, "Guest").await.unwrap(), id: work.id };
    guest.refuses("browser.watch", json!({}), "forbidden").await;
}

#[tokio::test]
async fn a_look_is_parked_during_a_hold_but_not_for_ever() {
    let (rig, chat, site, _) = start("park_seconds = 8", &[("/", PAGE), ("/next", "The next page.")]).await;
    let watcher = Watcher::of(&rig, &chat).await;
    let mut holder = watcher.take().await.unwrap();
    assert_says(
        &chat.tool("browser_look", json!({})).await,
        &["Failed: The owner is still using the browser"],
    );

    chat.begin("browser_look", json!({})).await;
    watcher.work.browser(is_parked).await;
    holder.apply(json!({"type": "open", "url": site.url("/next")})).await;
    watcher.work.call("browser.release", json!({})).await;
    assert_says(&chat.result().await, &["The owner has used the browser", "The next page."]);
}

#[tokio::test]
async fn an_ask_outlasts_a_lost_hold_and_the_secret_is_nowhere() {
    const SECRET: &str = "maré-Qx7vZk29";
    let mut rig =
        Rig::prepare(&format!("tool_call_seconds = 2\n{BROWSER}ask_first_visit = false\nidle_seconds = 4"));
    rig.env.push(("DAYMARK_LOG", "trace".into()));
    rig.serve();
    let chat = rig.chat().await;
    let site = Site::serve(&[("/", PAGE)]);
    let work = rig.workspace().await;
    let open = json!({"url": site.url("/")});
    chat.send(&format!("mcp browser_open {open}\nmcp browser_ask_owner {{\"task\": \"Sign in\"}}")).await;
    let ask = chat.ask().await;
    assert!(ask["kind"] == "hand" && ask["detail"] == "Sign in", "{ask}");

    let watcher = Watcher::of(&rig, &chat).await;
    let mut holder = watcher.take().await.unwrap();
    holder.click(100, 60).await;
    holder.apply(json!({"type": "text", "text": SECRET})).await;
    drop((watcher, holder));
    work.browser(|it| it["holder"].is_null() && is_parked(it)).await;
    let waits = || rig.read("agent/mcp.jsonl").matches("Still waiting").count();
    let before = waits();
    eventually("the browser has been idle for long enough to close", || waits() >= before + 4).await;
    assert_says(&rig.read("agent/mcp.jsonl"), &["notifications/progress"]);
    assert_eq!(chat.ask().await["id"], ask["id"]);

    let watcher = Watcher::of(&rig, &chat).await;
    watcher.take().await.unwrap();
    watcher.work.call("browser.release", json!({"done": true})).await;
    assert_says(&chat.result().await, &["The owner is done", "= [hidden]", "\n[hidden]"]);
    assert_says(&chat.tool("browser_screenshot", json!({})).await, &["Failed:", "shows a secret"]);

    let log = json!(rig.cli(&["replay"])).to_string();
    assert!(log.contains("hold/") && !log.contains("Qx7vZk29"));
    rig.stop(Signal::TERM);
    // The browser stores text as UTF-16.
    let secret =
        regex::bytes::Regex::new(&"Qx7vZk29".chars().map(String::from).collect::<Vec<_>>().join("\0?"))
            .unwrap();
    for file in files(&rig.path("")) {
        assert!(!secret.is_match(&std::fs::read(&file).unwrap()), "{file:?}");
    }
}

#[tokio::test]
async fn a_refusal_carries_its_note_and_a_crash_ends_the_hold() {
    let (mut rig, chat, _site, _) = start("", &[("/", PAGE)]).await;
    chat.begin("browser_ask_owner", json!({"task": "Pay for it"})).await;
    chat.answer(json!({"option": "refuse", "note": "Too dear"})).await;
    assert_says(&chat.result().await, &["The owner refused", "Too dear"]);
    assert_eq!(rig.prompts().len(), 2, "the note is no message of its own");

    let watcher = Watcher::of(&rig, &chat).await;
    watcher.take().await.unwrap();
    rig.stop(Signal::KILL);
    rig.serve();
    Watcher::of(&rig, &chat).await.take().await.unwrap();
}

#[tokio::test]
async fn a_sign_in_goes_on_after_a_lost_hold_and_its_address_is_screened() {
    let other = Site::serve(&[("/back", "<title>Welcome</title>Signed in.")]);
    let login = format!(
        "<input style='position: absolute; left: 0; top: 0; width: 300px; height: 40px' aria-label=Digits \
        onkeydown='event.preventDefault(); value += event.key'><script>onkeyup = (it) => it.key == 'Shift' && \
        setTimeout(() => location = '{}', 300)</script>",
        other.url("/back?code=Hx40mq")
    );
    let site = Site::serve(&[("/", &login)]);
    let rig = Rig::start(&format!("{BROWSER}allowed_sites = [{:?}]", site.url("")));
    let chat = rig.chat().await;
    chat.tool("browser_open", json!({"url": site.url("/")})).await;

    let watcher = Watcher::of(&rig, &chat).await;
    let mut holder = watcher.take().await.unwrap();
    holder.click(100, 20).await;
    holder.press("7", &[]).await;
    watcher.work.call("browser.release", json!({})).await;
    assert_says(&chat.tool("browser_look", json!({})).await, &["Digits = [hidden]"]);

    chat.begin("browser_ask_owner", json!({"task": "Sign in"})).await;
    chat.ask().await;
    watcher.take().await.unwrap().apply(json!({"type": "key_down", "key": "Shift"})).await;
    drop(watcher);
    rig.workspace().await.browser(|it| it["desks"][0]["tabs"][0]["title"] == "Welcome").await;
    chat.answer(json!({"option": "done"})).await;
    assert_says(&chat.result().await, &["what you asked (Sign in)", "/back?[hidden]>", "Signed in."]);
    assert!(!json!(rig.cli(&["replay"])).to_string().contains("Hx40mq"));

    rig.cli(&["workspace", "remove", "work"]);
    assert_eq!(files(&rig.path("data/browsers")), [] as [std::path::PathBuf; 0]);
}

#[tokio::test]
async fn a_frozen_page_can_be_closed() {
    let (rig, chat, _site, _) =
        start("", &[("/", "<script>onmousedown = () => { for (;;); }</script>")]).await;
    let watcher = Watcher::of(&rig, &chat).await;
    let mut holder = watcher.take().await.unwrap();
    holder.click(100, 20).await;
    holder.apply(json!({"type": "close_tab", "tab": 1})).await;
    watcher.work.call("browser.release", json!({})).await;
    assert_says(&chat.tool("browser_look", json!({})).await, &["No page is open."]);
}

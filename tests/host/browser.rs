//! An agent's browser tools, on real Chromium.

use rustix::process::Signal;
use serde_json::{Value, json};

use crate::rig::*;

pub async fn start(config: &str, pages: &[(&str, &str)]) -> (Rig, Chat, Site, String) {
    let rig = Rig::start(&format!("{BROWSER}ask_first_visit = false\n{config}"));
    let site = Site::serve(pages);
    let chat = rig.chat().await;
    let page = chat.tool("browser_open", json!({"url": site.url("/")})).await;
    assert_says(&page, &["Tab 1 (current)"]);
    (rig, chat, site, page)
}

async fn click(chat: &Chat, page: &str, label: &str) -> String {
    chat.tool("browser_click", json!({"ref": reference(page, label)})).await
}

#[tokio::test]
async fn an_agent_fills_in_a_form_and_recovers_from_a_stale_reference() {
    let form = "<title>Berths</title><h1>Book</h1><form action=/booked method=post>\
        <label>Boat <input name=boat value=old></label><label>Size <select name=size><option>Small<option value=l>Large</select></label>\
        <label><input type=checkbox name=power> Power</label></form><p style='margin-top: 3000px' hidden>Unseen</p>\
        <div style='height: 3000px'></div><script>onscrollend = () => tell('scrolled ' + scrollY)</script>";
    let (_rig, chat, site, page) = start("", &[("/", form), ("/booked", "Booked.")]).await;
    assert_says(&page, &["Berths", "# Book", "textbox: Boat = \"old\"", "options: Small | Large"]);
    assert!(!page.contains("Unseen"));
    let boat = reference(&page, "Boat");

    chat.tool("browser_scroll", json!({"screens": 0.5})).await;
    site.told("scrolled 400").await;
    chat.tool("browser_type", json!({"ref": boat, "text": "Maré \"$(1)\""})).await;
    chat.tool("browser_select", json!({"ref": reference(&page, "Size"), "options": ["Large"]})).await;
    let filled = click(&chat, &page, "Power").await;
    assert_says(&filled, &["checkbox checked: Power", "Size = \"Large\""]);
    assert_eq!(reference(&filled, "Boat"), boat);
    assert_eq!(chat.tool("browser_screenshot", json!({})).await, "[image/jpeg]");
    click(&chat, &page, "Boat").await;
    assert_says(&chat.tool("browser_press", json!({"key": "Enter"})).await, &["Booked."]);
    assert_eq!(site.got("/booked"), ["boat=Mar%C3%A9+%22%24%281%29%22&size=l&power=on"]);

    assert_says(&click(&chat, &page, "Power").await, &["Failed:", "stale", "browser_look"]);
    assert_says(&chat.tool("browser_back", json!({})).await, &["# Book"]);
    assert_says(
        &chat.tool("browser_click", json!({"element": 1})).await,
        &["Failed:", "missing field `ref`"],
    );
    assert_says(&chat.tool("browser_close", json!({})).await, &["No page is open"]);
}

#[tokio::test]
async fn a_long_page_comes_in_pieces() {
    let (_rig, chat, _site, page) = start("", &[("/", &format!("{}The end.", "é ".repeat(15_000)))]).await;
    assert_eq!(page.matches('é').count(), 10_000);
    assert_says(&page, &["offset 20000"]);
    assert!(chat.tool("browser_look", json!({"offset": 20_000})).await.ends_with("The end."));
}

#[tokio::test]
async fn secret_fields_stay_masked_when_shown() {
    let form = "<input id=p type=password value=tide-one aria-label=First><button onclick=\"p.type = 'text'\">Show</button>\
        <input autocomplete=one-time-code value=tide-two><input autocomplete=cc-number value=tide-three><input value=plain>";
    let (_rig, chat, _site, page) = start("", &[("/", form)]).await;
    for page in [click(&chat, &page, "Show").await, page] {
        assert!(
            page.matches("[hidden]").count() == 3 && page.contains("plain") && !page.contains("tide"),
            "{page}"
        );
    }
}

#[tokio::test]
async fn frames_popups_dialogs_and_downloads_are_handled() {
    let home = "<iframe src='http://localhost:PORT/inner' style='margin: 200px'></iframe><a href=/popup target=_blank>Pop</a>\
        <button onclick=\"alert('Mind the gap'); tell(prompt('Which berth?'))\">Ask</button><a href=/tides.csv>Tides</a>";
    let inner = "<button onclick=\"this.textContent = 'Pressed'\">Inner</button>";
    let pages = [("/", home), ("/inner", inner), ("/popup", "A popup."), ("/tides.csv", "high,low")];
    let (rig, chat, site, page) = start("", &pages).await;
    assert_says(&click(&chat, &page, "Inner").await, &["button: Pressed"]);

    assert_says(&click(&chat, &page, "Ask").await, &["alert: Mind the gap", "dialog (prompt): Which berth?"]);
    chat.tool("browser_type", json!({"ref": "answer", "text": "North"})).await;
    site.told("North").await;

    for name in ["tides.csv", "2-tides.csv"] {
        click(&chat, &page, "Tides").await;
        eventually("it is saved", || rig.read(&format!("work/.daymark/downloads/{name}")) == "high,low")
            .await;
    }
    assert_says(&click(&chat, &page, "Pop").await, &["opened tab 2", "Tab 2 (current)", "A popup."]);
    assert_says(&chat.tool("browser_look", json!({"tab": 1})).await, &["Tab 1 (current)", "Tides"]);
}

#[tokio::test]
async fn conversations_share_a_profile_that_outlasts_the_host_but_not_their_tabs() {
    let pages = [
        ("/", "<script>document.cookie = 'berth=14; max-age=9999'</script>"),
        ("/who", "<script>document.write(document.cookie)</script>"),
    ];
    let (mut rig, chat, site, _) = start("", &pages).await;
    let other = rig.chat().await;
    let who = json!({"url": site.url("/who"), "new_tab": true});
    assert_says(&other.tool("browser_look", json!({"tab": 1})).await, &["Failed: There is no tab 1"]);
    for _ in 0..6 {
        assert_says(&other.tool("browser_open", who.clone()).await, &["berth=14"]);
    }
    assert_says(&other.tool("browser_open", who.clone()).await, &["Failed: 6 tabs"]);
    assert!(!chat.tool("browser_look", json!({})).await.contains("/who"));

    rig.stop(Signal::TERM);
    rig.serve();
    assert_says(&chat.on(rig.controller().await).tool("browser_open", who).await, &["berth=14"]);
}

#[tokio::test]
async fn files_outside_the_workspace_and_own_ports_are_refused_after_redirects_too() {
    let (rig, chat, site, _) = start("", &[("/", "Home.")]).await;
    rig.write("outside.html", "Outside.");
    rig.write("work/inside.html", "Inside. <iframe src='../outside.html'></iframe>");
    std::os::unix::fs::symlink(rig.path("outside.html"), rig.path("work/link.html")).unwrap();
    let open = async |url: String| chat.tool("browser_open", json!({"url": url})).await;
    let file = |name| format!("file://{}", rig.path(name).display());
    let inside = open(file("work/inside.html")).await;
    assert!(inside.contains("Inside.") && !inside.contains("Outside."), "{inside}");
    for name in ["outside.html", "work/../outside.html", "work/link.html", "data/host.json"] {
        assert_says(&open(file(name)).await, &["Failed:", "workspace"]);
    }

    assert_refused(&chat, &site, &rig.address(), "Inside.").await;
}

/// Neither directly nor by a redirect does the agent leave the `present` page for this address.
async fn assert_refused(chat: &Chat, site: &Site, own: &str, present: &str) {
    let open = async |url: String| chat.tool("browser_open", json!({"url": url})).await;
    assert_says(&open(format!("http://{own}/")).await, &["Failed:", "Daymark's own"]);
    assert_says(
        &open(site.url(&format!("/to?http://{own}/"))).await,
        &["not opened", "Daymark's own", present],
    );
}

const AUTOMATED: &str = "<script>document.write(`Automated: ${navigator.webdriver}`)</script>";

#[cfg(target_os = "linux")]
#[tokio::test]
async fn by_default_a_browser_has_no_driver_and_listens_on_no_port() {
    let (rig, _chat, _site, page) = start("", &[("/", AUTOMATED)]).await;
    assert_says(&page, &["Automated: false"]);

    let tables =
        ["tcp", "tcp6"].map(|it| std::fs::read_to_string(format!("/proc/net/{it}")).unwrap_or_default());
    let rows = tables.iter().flat_map(|it| it.lines()).map(|row| Vec::from_iter(row.split_whitespace()));
    let listening =
        Vec::from_iter(rows.filter(|row| row[3] == "0A").map(|row| format!("socket:[{}]", row[9])));
    // The keeper and all that it starts run in the browser's folder.
    let folder = rig.path("data/browsers").canonicalize().unwrap();
    let processes = std::fs::read_dir("/proc").unwrap().flatten().map(|entry| entry.path());
    let processes =
        processes.filter(|it| it.join("cwd").read_link().is_ok_and(|cwd| cwd.starts_with(&folder)));
    let descriptors = processes.filter_map(|it| it.join("fd").read_dir().ok()).flatten().flatten();
    let open =
        Vec::from_iter(descriptors.filter_map(|it| Some(it.path().read_link().ok()?.display().to_string())));
    assert!(!listening.is_empty() && open.iter().any(|it| it.contains("/profile/")), "{open:?}");
    assert!(!open.iter().any(|it| listening.contains(it)));
}

#[tokio::test]
async fn a_configured_driver_starts_the_browser_and_their_ports_are_refused() {
    let (mut rig, chat, site, page) = start("driver = 'chromedriver'", &[("/", AUTOMATED)]).await;
    assert_says(&page, &["Automated: false"]);
    let profile = files(&rig.path("data/browsers")).into_iter().find(|it| it.ends_with("DevToolsActivePort"));
    let devtools = std::fs::read_to_string(profile.unwrap()).unwrap();
    assert_refused(&chat, &site, &format!("localhost:{}", devtools.lines().next().unwrap()), "Automated")
        .await;
    let route = format!("0:{}", devtools.lines().next().unwrap());
    rig.fails(&["forward", &route, "--workspace", "work"], &["Daymark's own"]);
    rig.stop(Signal::TERM);
    eventually("the browser has gone with the host", || browsers(&rig) == 0).await;
}

#[tokio::test]
async fn the_first_visit_to_a_site_asks_the_owner() {
    let rig = Rig::start(BROWSER);
    let site = Site::serve(&[("/", "Home.")]);
    let chat = rig.chat().await;
    let home = json!({"url": site.url("/")});
    chat.begin("browser_open", home.clone()).await;
    assert_eq!(chat.ask().await["kind"], "site");
    chat.answer(json!({"option": "refuse", "note": "Use the docs"})).await;
    assert_says(&chat.result().await, &["did not allow", "Use the docs"]);
    assert_eq!(site.got("/").len(), 0);

    chat.begin("browser_open", home.clone()).await;
    chat.answer(json!({"option": "allow"})).await;
    assert_says(&chat.result().await, &["Home."]);
    assert_says(&rig.chat().await.tool("browser_open", home).await, &["Home."]);

    let elsewhere = format!("http://localhost:{}/", site.port);
    chat.begin("browser_open", json!({"url": site.url(&format!("/to?{elsewhere}"))})).await;
    assert_eq!(chat.ask().await["detail"], elsewhere);

    let work = rig.workspace().await;
    let name = format!("127.0.0.1:{}", site.port);
    work.browser(|it| it["sites"] == json!([name])).await;
    work.call("browser.forget", json!({"site": name})).await;
    work.browser(|it| it["sites"] == json!([])).await;
}

fn browsers(rig: &Rig) -> usize {
    let listed = std::process::Command::new("ps").args(["axww", "-o", "args"]).output().unwrap().stdout;
    String::from_utf8_lossy(&listed).matches(rig.path("data/browsers").to_str().unwrap()).count()
}

#[tokio::test]
async fn a_browser_ends_when_idle_and_with_its_host() {
    let (mut rig, chat, site, _) = start("idle_seconds = 2", &[("/", "Home.")]).await;
    rig.workspace().await.browser(|it| it["phase"] == "off").await;
    eventually("it has gone", || browsers(&rig) == 0).await;
    chat.begin("browser_open", json!({"url": site.url("/")})).await;
    eventually("it runs again", || browsers(&rig) > 0).await;
    assert_says(&chat.result().await, &["closed for being idle", "Home."]);
    rig.stop(Signal::KILL);
    eventually("it has gone with the host", || browsers(&rig) == 0).await;
}

#[tokio::test]
async fn without_a_browser_the_tool_says_how_to_get_one() {
    let rig = Rig::start("[browser]\ncommand = 'no-such-browser'");
    let said = rig.chat().await.tool("browser_open", json!({"url": "http://127.0.0.1:9/"})).await;
    assert_says(&said, &["Failed:", "no-such-browser", "apt install chromium"]);
}

#[tokio::test]
async fn a_browser_that_cannot_start_says_why() {
    let rig = Rig::start("[browser]\ncommand = 'sh'");
    let said = rig.chat().await.tool("browser_open", json!({"url": "http://127.0.0.1:9/"})).await;
    assert_says(&said, &["Failed:", "exited as it started: ", "option"]);
}

/// Lists the tools that one of the scripted agent's MCP servers offers, or gives the HTTP status.
pub async fn tools(server: &Value) -> Result<Vec<String>, u16> {
    let request = http().post(string(&server["url"]));
    let request = request.header("authorization", string(&server["headers"][0]["value"]));
    let request = request.header("accept", "application/json, text/event-stream");
    let response =
        request.json(&json!({"jsonrpc": "2.0", "id": 1, "method": "tools/list"})).send().await.unwrap();
    if !response.status().is_success() {
        return Err(response.status().as_u16());
    }
    let text = response.text().await.unwrap();
    let reply: Value = serde_json::from_str(text[text.find('{').unwrap()..].trim()).unwrap();
    Ok(pluck(&list(&reply["result"]["tools"]), "name"))
}

/// The MCP servers that the last scripted agent was given.
pub fn servers(rig: &Rig) -> Vec<Value> {
    serde_json::from_str(rig.read("agent/servers.jsonl").lines().last().unwrap()).unwrap()
}

#[tokio::test]
async fn a_credential_ends_with_its_conversation() {
    let rig = Rig::start("");
    let chat = rig.chat().await;
    chat.turn("Hello").await;
    let [server] = &mut servers(&rig)[..] else { panic!("delegation is off") };
    // The agent's own address is its keeper's, which ends with it.
    server["url"] = format!("http://{}/mcp", rig.address()).into();
    assert_eq!(tools(server).await.unwrap().len(), 11);
    chat.call("chat.delete", json!({})).await.unwrap();
    eventually("the agent has ended", || !is_alive(rig.starts()[0])).await;
    assert_eq!(tools(server).await, Err(403));
}

#[tokio::test]
async fn a_link_to_a_new_tab_that_shows_no_page_is_no_failure() {
    let links =
        "<a target=_blank href=/a.csv>Save</a> <a target=_blank href='/to?file:///etc/hosts'>Leave</a>";
    let (rig, chat, _site, page) = start("", &[("/", links), ("/a.csv", "1,2")]).await;
    for label in ["Save", "Leave"] {
        let result = click(&chat, &page, label).await;
        assert!(!result.starts_with("Failed"), "{result}");
        chat.tool("browser_look", json!({"tab": 1})).await;
    }
    eventually("it is saved", || rig.read("work/.daymark/downloads/a.csv") == "1,2").await;
}

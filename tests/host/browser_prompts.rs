//! What a browser asks of its holder outside the page: credentials, files, and where a download went.

use daymark::Error;
use rustix::process::Signal;
use serde_json::{Value, json};

use crate::{browser::start, rig::*};

/// Waits until this field of the only desk is `wanted`, and gives it.
async fn desk(watcher: &Watcher, field: &str, wanted: impl Fn(&Value) -> bool) -> Value {
    watcher.work.browser(|it| wanted(&it["desks"][0][field])).await["desks"][0][field].take()
}

#[tokio::test]
async fn a_holder_answers_http_authentication() {
    let (rig, chat, site, _) = start("", &[("/", "Home.")]).await;
    let open = json!({"url": site.url("/private")});
    for _ in 0..2 {
        let asked = chat.tool("browser_open", open.clone()).await;
        assert_says(&asked, &["HTTP authentication", "browser_ask_owner"]);
    }
    let cancelled = chat.tool("browser_click", json!({"ref": "cancel"})).await;
    assert!(!cancelled.contains("[cancel button]") && !cancelled.starts_with("Failed"), "{cancelled}");
    chat.tool("browser_open", open).await;

    let watcher = Watcher::of(&rig, &chat).await;
    let mut holder = watcher.take().await.unwrap();
    let first = desk(&watcher, "sign_in", Value::is_object).await;
    assert!(first["origin"] == site.url("") && first["realm"] == "Dock" && first["refused"] == false);
    let answer = |prompt: &Value, password: &str| json!({"type": "sign_in", "id": prompt["id"], "username": "ana", "password": password});
    holder.apply(answer(&first, "wrong-one")).await;
    let second = desk(&watcher, "sign_in", |it| it["refused"] == true).await;
    assert_eq!(holder.attempt(answer(&first, PRIVATE_PASSWORD)).await["code"], "not_found");
    holder.apply(answer(&second, PRIVATE_PASSWORD)).await;
    watcher.work.call("browser.release", json!({})).await;

    let page = chat.tool("browser_look", json!({})).await;
    assert_says(&page, &["Welcome, ana:[hidden], by Basic YW", "[hidden]"]);
    assert_eq!(page.matches("[hidden]").count(), 2, "{page}");
}

#[tokio::test]
async fn a_script_on_the_default_port_gets_http_authentication_only_from_a_holder() {
    let page = format!(
        "{ROWS}<button onclick=\"fetch('/private').then((it) => tell('fetch ' + it.status))\">Fetch</button>\
        <button onclick=\"const it = new XMLHttpRequest(); it.onloadend = () => tell('xhr ' + it.status); it.open('GET', '/private'); it.send()\">Request</button>"
    );
    let site = Site::serve(&[("/", &page)]);
    // The address names no port, and the browser connects to the site's own on loopback.
    let rules = format!("MAP dock.test:80 127.0.0.1:{}, MAP * ~NOTFOUND, EXCLUDE 127.0.0.1", site.port);
    let rig = Rig::start(&format!(
        "[browser]\nask_first_visit = false\nargs = ['--no-proxy-server', '--host-resolver-rules={rules}']"
    ));
    let chat = rig.chat().await;
    let page = chat.tool("browser_open", json!({"url": "http://dock.test/"})).await;
    let mut alone = chat.tool("browser_click", json!({"ref": reference(&page, "Fetch")})).await;
    site.told("fetch 401").await;
    alone += &chat.tool("browser_look", json!({})).await;
    assert_says(&alone, &["Part of the page was not loaded: http://dock.test asks for a sign-in."]);

    let watcher = Watcher::of(&rig, &chat).await;
    let mut holder = watcher.take().await.unwrap();
    holder.click_row(1).await;
    let first = desk(&watcher, "sign_in", Value::is_object).await;
    assert_eq!(first["origin"], "http://dock.test");
    holder.apply(json!({"type": "dismiss", "id": first["id"]})).await;
    site.told("xhr 401").await;

    holder.click_row(0).await;
    let second = desk(&watcher, "sign_in", |it| it.is_object() && it["id"] != first["id"]).await;
    holder
        .apply(
            json!({"type": "sign_in", "id": second["id"], "username": "ana", "password": PRIVATE_PASSWORD}),
        )
        .await;
    site.told("fetch 200").await;
}

/// Sends the files as one piece, with `extra` after them.
async fn upload(
    watcher: &Watcher,
    chooser: &Value,
    files: &[(&str, &str)],
    extra: &str,
) -> Result<(), Error> {
    let listed = Vec::from_iter(files.iter().map(|(name, text)| json!({"name": name, "size": text.len()})));
    let params = watcher.work.with(json!({"chooser": chooser["id"], "files": listed}));
    let (mut sender, mut replies) = watcher.work.host.duplex::<Value>("browser.upload", params).await?;
    let bytes = files.iter().map(|(_, text)| *text).chain([extra]).collect::<String>();
    let _ = sender.bytes(bytes.into()).await;
    assert_eq!(replies.next().await?, Some(json!({"type": "done"})));
    Ok(())
}

#[tokio::test]
async fn a_holder_gives_a_page_files_and_follows_downloads() {
    let mut rig = Rig::start(&format!("{BROWSER}ask_first_visit = false"));
    let own = rig.address();
    let page = format!(
        "{ROWS}<input type=file multiple accept=.txt aria-label=Papers><input type=file webkitdirectory>\
        <a href=/tides.csv>Tides</a><a href=/held.csv download>Film</a><a href='http://{own}/'>Leave</a>\
        <button onclick=showOpenFilePicker()>Pick</button><script>addEventListener('cancel', () => tell('cancelled'));\
        onchange = async ({{target}}) => {{ for (const it of target.files) tell(`${{it.webkitRelativePath || it.name}}=${{await it.text()}}`) }}</script>"
    );
    let site = Site::serve(&[("/", &page), ("/tides.csv", "high,low")]);
    let chat = rig.chat().await;
    let page = chat.tool("browser_open", json!({"url": site.url("/")})).await;
    let alone = chat.tool("browser_click", json!({"ref": reference(&page, "Papers")})).await;
    assert_says(&alone, &["asked for a file", "browser_ask_owner"]);

    let watcher = Watcher::of(&rig, &chat).await;
    watcher.take().await.unwrap().click_row(0).await;
    let chooser = desk(&watcher, "chooser", Value::is_object).await;
    assert!(chooser["multiple"] == true && chooser["accept"] == ".txt", "{chooser}");
    // A phone's own chooser hides the client, which ends the hold.
    watcher.work.call("browser.release", json!({})).await;
    let papers = [("maré.txt", "one"), ("empty.txt", ""), ("maré.txt", "two")];
    assert_eq!(upload(&watcher, &chooser, &papers, "").await.unwrap_err().code(), "not_holder");
    let mut holder = watcher.take().await.unwrap();
    for (name, extra) in [("../up.txt", ""), ("..", ""), ("", ""), ("a.txt", "more")] {
        let refusal = upload(&watcher, &chooser, &[(name, "text")], extra).await.unwrap_err();
        assert_eq!(refusal.code(), "bad_request", "{name}");
    }
    upload(&watcher, &chooser, &papers, "").await.unwrap();
    site.told("maré.txt=two").await;
    assert_eq!(site.got("/told"), ["maré.txt=one", "empty.txt=", "maré.txt=two"]);
    assert_eq!(upload(&watcher, &chooser, &papers, "").await.unwrap_err().code(), "not_found");

    holder.click_row(1).await;
    let chooser = desk(&watcher, "chooser", |it| it["folder"] == true).await;
    holder.apply(json!({"type": "dismiss", "id": chooser["id"]})).await;
    site.told("cancelled").await;
    holder.click_row(1).await;
    let chooser = desk(&watcher, "chooser", Value::is_object).await;
    upload(&watcher, &chooser, &[("charts/north/a.txt", "deep")], "").await.unwrap();
    site.told("charts/north/a.txt=deep").await;

    holder.click_row(2).await;
    let saved = desk(&watcher, "downloads", |it| it[0]["state"]["type"] == "saved").await;
    assert_eq!(rig.read(&format!("work/{}", string(&saved[0]["state"]["path"]))), "high,low");
    holder.click_row(3).await;
    for download in list(&desk(&watcher, "downloads", |it| it[1]["state"]["type"] == "running").await) {
        holder.apply(json!({"type": "dismiss", "id": download["id"]})).await;
    }
    desk(&watcher, "downloads", |it| *it == json!([])).await;

    for (row, words) in [(4, "Daymark's own"), (5, "File System Access API")] {
        holder.click_row(row).await;
        desk(&watcher, "problem", |it| it.to_string().contains(words)).await;
    }
    watcher.work.call("browser.release", json!({})).await;
    assert_says(&chat.tool("browser_look", json!({})).await, &["The download of held.csv failed"]);

    rig.stop(Signal::TERM);
    assert!(!files(&rig.path("data/browsers")).iter().any(|file| file.ends_with("maré.txt")));
}

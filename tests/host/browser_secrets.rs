//! What an agent is kept from reading after its owner has used the browser, and what it is not.

use rustix::process::Signal;
use serde_json::json;

use crate::{browser::start, rig::*};

#[tokio::test]
async fn a_password_stays_hidden_when_escaped_and_after_a_restart() {
    const PASSWORD: &str = "Qx7v  \"Zk29\\é";
    let form = format!(
        "{ROWS}<input type=password id=word onkeydown=\"event.key == 'Enter' && fetch('/sent', {{method: 'POST', body: value}})\">\
        <button onclick=\"said.textContent = `${{prompt('Name the folder')}}, ${{prompt('Your PIN?')}}`\">Ask</button>\
        <div><input maxlength=1 onkeyup='nextSibling.focus()'>{}</div><p id=said></p>",
        "<input maxlength=1 onkeyup='nextSibling?.focus()'>".repeat(3)
    );
    let echo = format!(
        "<body><script>const word = {}; document.title = word; \
        for (const form of [word, JSON.stringify(word), encodeURIComponent(word), 'Charts', 'w8d2', 'k5m1']) \
        document.body.appendChild(document.createElement('p')).textContent = `(${{form}})`</script>",
        json!(PASSWORD)
    );
    let (mut rig, chat, site, _) = start("", &[("/", &form), ("/echo", &echo)]).await;
    let watcher = Watcher::of(&rig, &chat).await;
    let mut holder = watcher.take().await.unwrap();
    holder.click_row(1).await;
    for (question, answer) in [("Name the folder", "Charts"), ("Your PIN?", "w8d2")] {
        watcher.work.browser(|it| it["desks"][0]["dialog"]["message"] == question).await;
        holder.apply(json!({"type": "dialog", "accept": true, "text": answer})).await;
    }
    watcher.work.browser(|it| it["desks"][0]["dialog"].is_null()).await;
    holder.click_row(2).await;
    for key in ["k", "5", "m", "1"] {
        holder.press(key, &[]).await;
    }
    holder.click_row(0).await;
    holder.apply(json!({"type": "text", "text": PASSWORD})).await;
    holder.press("Enter", &[]).await;
    eventually("the password is sent", || site.got("/sent") == [PASSWORD]).await;
    watcher.work.call("browser.release", json!({})).await;

    let open = json!({"url": site.url("/echo")});
    let masked = "\n([hidden])\n(\"[hidden]\")\n([hidden])\n(Charts)\n([hidden])\n([hidden])";
    assert_says(&chat.tool("browser_open", open.clone()).await, &["(current): [hidden] <", masked]);
    watcher.work.browser(|it| it["desks"][0]["tabs"][0]["title"] == "Qx7v \"Zk29\\é").await;

    rig.stop(Signal::KILL);
    rig.serve();
    let chat = chat.on(rig.controller().await);
    assert_says(&chat.tool("browser_open", open.clone()).await, &[masked]);
    assert_says(&chat.tool("browser_screenshot", json!({})).await, &["Failed:", "shows a secret"]);

    rig.stop(Signal::TERM);
    let list = files(&rig.path("data/browsers")).into_iter().find(|it| it.ends_with("hidden.enc")).unwrap();
    let stored = String::from_utf8_lossy(&std::fs::read(&list).unwrap()).into_owned();
    assert!(!["Qx7v", "salt", "length", "digest"].iter().any(|it| stored.contains(it)), "{stored}");
    std::fs::write(list, "{").unwrap();
    rig.serve();
    let refusal = chat.on(rig.controller().await).tool("browser_open", open).await;
    assert_says(&refusal, &["Failed:", "hidden.enc cannot be read"]);
}

#[tokio::test]
async fn a_key_given_to_a_prompt_is_hidden_everywhere_and_another_answer_in_fields() {
    let page = format!(
        "{ROWS}<button onclick=\"said.textContent = `(${{prompt('OPENAI_API_KEY')}})`; boat.value = prompt('Which boat?'); tell('done')\">Ask</button>\
        <input id=boat aria-label=Boat><p id=said></p>"
    );
    let (rig, chat, site, _) = start("", &[("/", &page)]).await;
    let watcher = Watcher::of(&rig, &chat).await;
    let mut holder = watcher.take().await.unwrap();
    holder.click_row(0).await;
    for (question, answer) in [("OPENAI_API_KEY", "Qx7vZk29"), ("Which boat?", "Petrel")] {
        watcher.work.browser(|it| it["desks"][0]["dialog"]["message"] == question).await;
        holder.apply(json!({"type": "dialog", "accept": true, "text": answer})).await;
    }
    site.told("done").await;
    watcher.work.call("browser.release", json!({})).await;
    assert_says(&chat.tool("browser_look", json!({})).await, &["Boat = [hidden]", "([hidden])"]);
}

#[tokio::test]
async fn a_pin_stays_hidden_after_the_browser_has_idled() {
    let page = format!(
        "{ROWS}<input type=password oninput='localStorage.word = value; tell(value)'><script>document.write(`(${{localStorage.word}})`)</script>"
    );
    let (rig, chat, site, _) = start("idle_seconds = 3", &[("/", &page)]).await;
    let watcher = Watcher::of(&rig, &chat).await;
    let mut holder = watcher.take().await.unwrap();
    // On a slow machine the first tab has already been closed for being idle.
    holder.apply(json!({"type": "open", "url": site.url("/")})).await;
    watcher.work.browser(|it| it["desks"][0]["tabs"][0]["loading"] == false).await;
    holder.click_row(0).await;
    holder.apply(json!({"type": "text", "text": "739184"})).await;
    site.told("739184").await;
    watcher.work.call("browser.release", json!({})).await;
    watcher.work.browser(|it| it["phase"] == "off").await;
    assert_says(&chat.tool("browser_open", json!({"url": site.url("/")})).await, &["([hidden])"]);
}

#[tokio::test]
async fn a_password_that_a_slow_page_takes_after_the_hand_back_stays_hidden() {
    let form = format!(
        "{ROWS}<input type=password onfocus='tell(`focused`)' oninput='said.textContent = `(${{value}})`; tell(value)'>\
        <input aria-label=Boat><p id=said></p>\
        <script>onbeforeinput = () => {{ const held = new XMLHttpRequest(); held.open('GET', '/held?/', false); held.send() }}</script>"
    );
    let (rig, chat, _first, _) = start("", &[("/", "Start.")]).await;
    let watcher = Watcher::of(&rig, &chat).await;
    for (password, asks_for_help) in [("Qx7vZk29", true), ("Hx40mq7T", false)] {
        let site = Site::serve(&[("/", &form)]);
        let page = chat.tool("browser_open", json!({"url": site.url("/")})).await;
        let mut holder = watcher.take().await.unwrap();
        holder.click_row(0).await;
        site.told("focused").await;
        holder.apply(json!({"type": "text", "text": password})).await;
        eventually("the page is stuck", || !site.got("/held").is_empty()).await;
        if asks_for_help {
            chat.begin("browser_ask_owner", json!({"task": "Sign in"})).await;
        } else {
            chat.begin("browser_type", json!({"ref": reference(&page, "Boat"), "text": "Petrel"})).await;
        }
        watcher.work.browser(|it| it["desks"][0]["parked"] == true).await;
        watcher.work.call("browser.release", json!({})).await;
        watcher.work.browser(|it| it["holder"].is_null() && it["desks"][0]["parked"] == asks_for_help).await;
        site.release();
        site.told(password).await;
        if asks_for_help {
            chat.answer(json!({"option": "done"})).await;
        }
        assert_says(&chat.result().await, &["([hidden])"]);
    }
    // The agent still reads what it types itself.
    assert_says(&chat.tool("browser_press", json!({"key": "s"})).await, &["Boat = \"Petrels\""]);
}

#[tokio::test]
async fn a_sign_in_that_ends_after_the_hand_back_shows_its_code_only_to_the_owner() {
    let landing = "/s/Zq8kT3vN1xW7?code=Hx40mq&c=plain";
    let form = format!("{ROWS}<button onclick=\"location = '/held?/to?{landing}'\">Sign in</button>");
    let welcome = "<a href='/list?page=2'>Next</a> <script>document.write(location.href)</script>";
    let pages = [("/", &*form), ("/s/Zq8kT3vN1xW7", welcome), ("/list", "A list.")];
    let (rig, chat, site, _) = start("", &pages).await;
    let watcher = Watcher::of(&rig, &chat).await;
    watcher.take().await.unwrap().click_row(0).await;
    eventually("the sign-in has begun", || !site.got("/held").is_empty()).await;
    watcher.work.call("browser.release", json!({})).await;
    watcher.work.browser(|it| it["holder"].is_null()).await;

    chat.begin("browser_look", json!({})).await;
    chat.until(|chat| chat["state"] == "running").await;
    site.release();
    let page = chat.result().await;
    assert_says(&page, &["/s/[hidden]?[hidden]>", "/s/[hidden]?code=[hidden]&c=plain"]);
    watcher.work.browser(|it| it["desks"][0]["tabs"][0]["url"] == site.url(landing)).await;

    let next = chat.tool("browser_click", json!({"ref": reference(&page, "Next")})).await;
    assert_says(&next, &["/list?page=2>"]);
    assert_says(&chat.tool("browser_back", json!({})).await, &["/s/[hidden]?[hidden]>"]);
    let own = chat.tool("browser_open", json!({"url": site.url("/to?/list?code=own123")})).await;
    // Until that page arrives, the owner's page may still be the one that redirects.
    assert_says(&own, &["/list?code=[hidden]>"]);
    let own = chat.tool("browser_open", json!({"url": site.url("/to?/list?code=own456")})).await;
    assert_says(&own, &["/list?code=own456>"]);
    let log = json!(rig.cli(&["replay"])).to_string();
    assert!(!log.contains("Hx40mq") && !log.contains("Zq8kT3vN1xW7"));
}

#[tokio::test]
async fn a_sign_in_that_ends_in_one_tab_stays_hidden_while_the_agent_acts_in_another() {
    let form = format!(
        "{ROWS}<button onclick=\"fetch('/held?/ok').then(() => location = 'http://localhost:PORT/callback?code=Hx40mq&c=plain')\">Sign in</button>"
    );
    for tool in ["browser_open", "browser_click"] {
        let site = Site::serve(&[("/", &form), ("/callback", "Welcome.")]);
        let other = Site::serve(&[("/", "<a href='/held?/list?page=2'>Next</a>"), ("/list", "A list.")]);
        let rig = Rig::start(&format!("{BROWSER}allowed_sites = {}", json!([site.url(""), other.url("")])));
        let chat = rig.chat().await;
        chat.tool("browser_open", json!({"url": site.url("/")})).await;
        let watcher = Watcher::of(&rig, &chat).await;
        watcher.take().await.unwrap().click_row(0).await;
        eventually("the sign-in has begun", || !site.got("/held").is_empty()).await;
        watcher.work.call("browser.release", json!({})).await;

        let page = chat.tool("browser_open", json!({"url": other.url("/"), "new_tab": true})).await;
        let input = match tool {
            "browser_open" => json!({"url": other.url("/held?/list?page=2")}),
            _ => json!({"ref": reference(&page, "Next")}),
        };
        chat.begin(tool, input).await;
        eventually("the agent's action is under way", || !other.got("/held").is_empty()).await;
        site.release();
        let callback = format!("http://localhost:{}/callback", site.port);
        assert_eq!(chat.ask().await["detail"], format!("{callback}?[hidden]"), "{tool}");
        chat.answer(json!({"option": "allow"})).await;
        let landing = format!("{callback}?code=Hx40mq&c=plain");
        watcher.work.browser(|it| it["desks"][0]["tabs"][0]["url"] == landing).await;
        other.release();

        assert_says(&chat.result().await, &["/callback?[hidden]>", "/list?page=2>"]);
        assert!(!json!(rig.cli(&["replay"])).to_string().contains("Hx40mq"), "{tool}");
    }
}

//! Limits of the agents' tools, and of the browser behind them.

use futures_util::{StreamExt, stream::FuturesUnordered};
use serde_json::{Value, json};

use super::padded;
use crate::{
    browser::{servers, start},
    rig::*,
};

/// The status and the body.
async fn post(server: &Value, body: String) -> (u16, String) {
    let request = http()
        .post(string(&server["url"]))
        .header("authorization", string(&server["headers"][0]["value"]))
        .header("content-type", "application/json")
        .header("accept", "application/json, text/event-stream");
    let response = request.body(body).send().await.unwrap();
    (response.status().as_u16(), response.text().await.unwrap())
}

#[tokio::test]
async fn calls_and_a_childs_reply() {
    let rig = Rig::start("");
    let parent = rig.chat().await;
    rig.cli(&["chat", "delegate", &parent.id]);
    parent.turn("Hello").await;
    let team = servers(&rig);
    let started = parent.tool("delegate_start", json!({"task": "say Ready"})).await;
    let child = Chat { id: started["Started child ".len()..][..36].into(), ..parent.clone() };
    assert_says(&parent.tool("delegate_result", json!({"child": child.id})).await, &["Ready"]);
    for (bytes, note) in [(40_000, ""), (40_001, "(The beginning is left out.) ")] {
        child.turn(&format!("say {}", "x".repeat(bytes))).await;
        let result = parent.tool("delegate_result", json!({"child": child.id})).await;
        assert!(result == format!("The child has finished.\n\n{note}{}", "x".repeat(40_000)), "{result:.80}");
    }

    for (bytes, status) in [(8 << 20, 200), ((8 << 20) + 1, 413)] {
        let list = padded(json!({"jsonrpc": "2.0", "id": 1, "method": "tools/list"}), bytes);
        assert_eq!(post(&team[1], list).await.0, status);
    }

    child.send("wait go\nsay Done").await;
    let params = json!({"name": "delegate_result", "arguments": {"child": child.id}});
    let call = json!({"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": params});
    let mut calls: FuturesUnordered<_> = (0..17).map(|_| post(&team[1], call.to_string())).collect();
    assert_says(&calls.next().await.unwrap().1, &["16 calls are under way"]);
    rig.write("work/go", "");
    assert!(calls.all(|(_, said)| async move { said.contains("Done") }).await);
}

#[tokio::test]
async fn pages_a_holders_input_and_a_task_for_the_owner() {
    let sized =
        |page: &str| format!("<script>const over = Number(location.search.slice(1)); {page}</script>");
    let parts = sized(
        "document.write(`<select>${'<option>o'.repeat(50 + over)}</select>`, '<iframe srcdoc=Inner></iframe>'.repeat(32 + over), `<a href=${'y'.repeat(299 + over)}>Link</a>`)",
    );
    let long = sized("document.write('é'.repeat(20000 + over))");
    let (rig, chat, site, _) = start("", &[("/", "Harbour"), ("/parts", &parts), ("/long", &long)]).await;
    for over in [false, true] {
        // The tool waits only five seconds for a page's frames, which a busy machine may exceed.
        let open = async |path: &str| {
            let url = site.url(&format!("{path}?{}", u8::from(over)));
            let mut page = chat.tool("browser_open", json!({"url": url})).await;
            while page.contains("(still loading)") {
                page = chat.tool("browser_look", json!({})).await;
            }
            page
        };
        let page = open("/parts").await;
        assert_eq!((page.matches("| o").count(), page.contains("| …")), (49, over));
        assert_eq!((page.matches("Inner").count(), page.contains("too many frames")), (32, over));
        assert_eq!(page.contains(&format!("Link <{}", "y".repeat(299))), !over);
        let page = open("/long").await;
        assert_eq!((page.matches('é').count(), page.contains("For more")), (20_000, over));
    }

    let watcher = Watcher::of(&rig, &chat).await;
    let mut holder = watcher.take().await.unwrap();
    let open = |bytes| json!({"type": "open", "url": format!("{:x<bytes$}", site.url("/?"))});
    let resize = |width, height| json!({"type": "resize", "width": width, "height": height});
    let key = |bytes| json!({"type": "key_up", "key": "X".repeat(bytes)});
    let wheel = |dy| json!({"type": "wheel", "x": 0, "y": 0, "dx": 0, "dy": dy});
    for (at, over, words) in [
        (key(32), key(33), "A key is named"),
        (wheel(1_000_000), wheel(1_000_001), "a million"),
        (resize(3840, 200), resize(3841, 200), "3,840 pixels"),
        (resize(200, 3840), resize(200, 3841), "3,840 pixels"),
        (resize(200, 200), resize(199, 200), "200 to"),
        (resize(200, 200), resize(200, 199), "200 to"),
        (open(32 << 10), open((32 << 10) + 1), "32 KiB"),
    ] {
        holder.apply(at).await;
        assert_says(&string(&holder.attempt(over).await["message"]), &[words]);
    }

    assert_says(
        &chat.tool("browser_ask_owner", json!({"task": "é".repeat(4001)})).await,
        &["Failed:", "4000"],
    );
    chat.begin("browser_ask_owner", json!({"task": "é".repeat(4000)})).await;
    assert_eq!(chat.ask().await["detail"], "é".repeat(4000));
}

#[tokio::test]
async fn the_text_of_a_page() {
    // The two newlines that open the document and its body count too. The style spares the browser the layout.
    let text = "<body style='content-visibility: hidden'>\
        <script>document.body.append('x'.repeat(location.search.slice(1) - 2 - 3) + 'End')</script>";
    let field = "<input id=field style='content-visibility: hidden'>End\
        <script>field.value = 'x'.repeat(location.search.slice(1))</script>";
    let (_rig, chat, site, _) = start("", &[("/", "Harbour"), ("/text", text), ("/field", field)]).await;
    for (path, whole) in [
        ("/text?2000000", true),
        ("/text?2000001", false),
        ("/field?1999950", true),
        ("/field?2000000", false),
    ] {
        chat.tool("browser_open", json!({"url": site.url(path)})).await;
        let last = chat.tool("browser_look", json!({"offset": 1_999_900})).await;
        assert_eq!((last.contains("xxx"), last.ends_with("End")), (true, whole), "{path}: {last}");
    }
}

//! The live browser as a viewer sees it: the frame rate, and the latency from a click to its frame.

use std::time::{Duration, Instant};

use serde_json::json;

use crate::{at_least, at_most, millis, percentile, report, rig::*};

const TEXT: &str =
    "<script>document.write('The quick brown fox jumps over the lazy dog. '.repeat(2000))</script>";

pub async fn run() {
    let moving = format!(
        "{TEXT}<script>const step = () => {{ scrollTo(0, scrollY % 2000 + 7); requestAnimationFrame(step) }}; step()</script>"
    );
    let still = format!(
        "{TEXT}<script>let hue = 0; onmousedown = () => void (document.body.style.background = `hsl(${{hue += 50}} 70% 80%)`)</script><style>* {{ user-select: none }}</style>"
    );
    let site = Site::serve(&[("/moving", &moving), ("/still", &still)]);
    let rig = Rig::start(&format!("{BROWSER}ask_first_visit = false"));
    let chat = rig.chat().await;
    chat.tool("browser_open", json!({"url": site.url("/moving")})).await;

    let mut watcher = Watcher::of(&rig, &chat).await;
    watcher.frame().await;
    let began = Instant::now();
    let mut sizes = Vec::new();
    while began.elapsed() < Duration::from_secs(10) {
        sizes.push(watcher.frame().await.1.len() as f64 / 1000.0);
    }
    at_least(
        "browser frames, a page of text that scrolls",
        sizes.len() as f64 / millis(began) * 1000.0,
        "/s",
        25.0,
    );
    report("  a frame (median)", percentile(&sizes, 0.5), "kB");

    chat.tool("browser_open", json!({"url": site.url("/still")})).await;
    let mut holder = watcher.take().await.unwrap();
    let mut last = Vec::new();
    let mut delays = Vec::new();
    for _ in 0..100 {
        while let Ok((_, jpeg)) = tokio::time::timeout(Duration::from_millis(200), watcher.frame()).await {
            last = jpeg;
        }
        let began = Instant::now();
        let changed = async {
            while watcher.frame().await.1 == last {}
            millis(began)
        };
        delays.push(tokio::join!(holder.click(300, 300), changed).1);
    }
    at_most("click to frame (median)", percentile(&delays, 0.5), "ms", 80.0);
    rig.cli(&["stop"]);
}

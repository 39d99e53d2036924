//! Tests the browser's limits in `docs/limits.md`, at each limit and just past it. A fake browser answers
//! on the DevTools pipes, since Chromium cannot be made to hit a limit exactly.

use futures_util::{FutureExt, SinkExt, StreamExt};
use serde_json::{Value, json};
use tokio::{sync::mpsc, time::timeout};
use uuid::Uuid;

use super::{cdp::Session, events::EventHandler, transport::Transport, *};
use crate::{
    config::Config,
    events::{HoldId, hold::Holder},
    protocol::browser::{BrowserPhase, ChosenFile},
};

/// Allows one visit for each permit.
struct Owner(Arc<Semaphore>);

#[async_trait]
impl BrowserHost for Owner {
    async fn workspace(&self) -> Result<Arc<dyn Workspace>> {
        Err(bad_request("There is no workspace."))
    }

    fn allows(&self, _: &str) -> bool {
        false
    }

    async fn ask(&self, _: ConversationId, _: &str, _: &str) -> Result {
        self.0.acquire().await.map(|permit| permit.forget()).map_err(bad_request)
    }
}

/// A running browser, in which one conversation has the tab `0`. Every command succeeds.
struct Fixture {
    browser: Arc<Browser>,
    root: Session,
    messages: mpsc::UnboundedSender<String>,
    commands: mpsc::UnboundedReceiver<Value>,
    consent: Arc<Semaphore>,
    _dir: tempfile::TempDir,
}

fn group_id() -> GroupId {
    Some(ConversationId::default())
}

impl Fixture {
    async fn new() -> Self {
        let dir = tempfile::tempdir().unwrap();
        let consent = Arc::new(Semaphore::new(0));
        let config = Config::default().browser;
        let own = "http://127.0.0.1:1".parse().unwrap();
        let browsers =
            Browsers::new(config, Login::new(false), dir.path().into(), &Default::default(), own, [1, 1]);
        let browser = browsers.of(WorkspaceId::default(), || Owner(consent.clone()));
        browser.change(|model| {
            model.phase = BrowserPhase::Running;
            model.opening = Some(group_id());
        });

        let (local, remote) = tokio::io::duplex(1 << 20);
        let [local, mut remote] =
            [local, remote].map(tokio::io::split).map(|(from, to)| Transport::pipes(from, to));
        let (messages, mut unsent) = mpsc::unbounded_channel();
        let (received, commands) = mpsc::unbounded_channel();
        tokio::spawn(async move {
            loop {
                let message = tokio::select! {
                    biased;
                    message = unsent.recv() => message?,
                    command = remote.incoming.next() => {
                        let command: Value = serde_json::from_slice(&command?).unwrap();
                        received.send(command.clone()).ok()?;
                        json!({"id": command["id"], "result": {}}).to_string()
                    }
                };
                if remote.outgoing.send(message).await.is_err() {
                    return Some(());
                }
            }
        });
        let mut handler = EventHandler { browser: browser.clone(), downloads: Default::default() };
        let (root, work) = cdp::connect(local, move |event| _ = handler.handle_event(&event));
        tokio::spawn(work);
        let fixture = Self { browser, root, messages, commands, consent, _dir: dir };
        fixture.open(0, "about:blank").await;
        fixture
    }

    /// Waits until everything that either end has sent so far has arrived.
    async fn round_trip(&self) -> Result {
        self.root.run("Browser.getVersion", json!({})).await
    }

    /// Sends an event from the browser, or from a tab.
    async fn emit(&self, tab: Option<u32>, method: &str, params: Value) {
        let event = json!({"sessionId": tab.map(|tab| tab.to_string()), "method": method, "params": params});
        self.messages.send(event.to_string()).unwrap();
        self.round_trip().await.unwrap();
    }

    /// Opens a tab. Every tab except the first is a popup of the first.
    async fn open(&self, tab: u32, url: &str) {
        let target = json!({"targetId": tab.to_string(), "openerId": "0", "url": url});
        self.emit(
            None,
            "Target.attachedToTarget",
            json!({"sessionId": tab.to_string(), "targetInfo": target}),
        )
        .await;
    }

    /// Returns the parameter `name` of each `method` command sent since the last call.
    async fn sent(&mut self, method: &str, name: &str) -> Vec<Value> {
        self.round_trip().await.unwrap();
        let commands = std::iter::from_fn(|| self.commands.try_recv().ok());
        commands.filter(|it| it["method"] == method).map(|it| it["params"][name].clone()).collect()
    }

    fn notes(&self) -> Vec<String> {
        self.browser.change(|model| model.group(group_id()).notes.drain(..).collect())
    }

    async fn look(&self) -> String {
        let deadline = tokio::time::Instant::now() + Duration::from_secs(600);
        let call =
            AgentCall { browser: self.browser.clone(), conversation: ConversationId::default(), deadline };
        let Ok(Observation::Text(text)) = call.perform(Action::Look { tab: None, offset: 0 }).await else {
            panic!("the agent is told nothing")
        };
        text
    }

    fn hold(&self) -> HoldId {
        let id = HoldId::default();
        let holder = Holder { id, device: Default::default(), name: String::new(), conversation: group_id() };
        self.browser.set_holder(Some(holder));
        id
    }

    async fn download(&self, name: &str) -> Uuid {
        let guid = Uuid::new_v4();
        let params = json!({"guid": guid, "frameId": "0", "suggestedFilename": name});
        self.emit(None, "Browser.downloadWillBegin", params).await;
        guid
    }
}

/// The expected result of truncating a text of `bytes + over` bytes to `bytes`.
fn cut(bytes: usize, over: usize) -> String {
    if over == 0 { "x".repeat(bytes) } else { "x".repeat(bytes - 3) + "…" }
}

#[tokio::test]
async fn browsers_and_popups() {
    let mut fixture = Fixture::new().await;
    let browsers = fixture.browser.shared.clone();
    let mut slots = Vec::new();
    for _ in 0..4 {
        slots.push(browsers.slot().await.unwrap());
    }
    assert!(browsers.slot().await.unwrap_err().message.contains("already runs 4 browsers"));
    slots.pop();
    assert!(browsers.slot().await.is_ok());

    for tab in 1..7 {
        fixture.open(tab, "about:blank").await;
    }
    assert_eq!(fixture.sent("Target.closeTarget", "targetId").await, ["6"]);
    assert_eq!(
        fixture.notes()[4..],
        ["The page opened tab 6.", "A popup was closed, because 6 tabs are open."]
    );
}

#[tokio::test]
async fn notes() {
    let fixture = Fixture::new().await;
    for over in [0, 1] {
        (0..20 + over)
            .for_each(|number| fixture.browser.add_note(ConversationId::default(), &number.to_string()));
        assert_eq!(fixture.notes(), Vec::from_iter((over..20 + over).map(|number| number.to_string())));
        fixture.browser.add_note(ConversationId::default(), &"x".repeat(2000 + over));
        assert_eq!(fixture.notes(), [cut(2000, over)]);
    }
}

#[tokio::test]
async fn titles_addresses_and_dialogs() {
    let fixture = Fixture::new().await;
    fixture.open(1, "about:blank").await;
    let name = async |title: String, url: String| {
        fixture
            .emit(Some(0), "Runtime.bindingCalled", json!({"name": "reportTitle", "payload": title}))
            .await;
        fixture
            .emit(None, "Target.targetInfoChanged", json!({"targetInfo": {"targetId": "0", "url": url}}))
            .await;
    };
    for over in [0, 1] {
        let long = "x".repeat(4000 + over);
        let dialog = json!({"type": "prompt", "message": long, "defaultPrompt": long});
        fixture.emit(Some(1), "Page.javascriptDialogOpening", dialog).await;

        name("x".repeat(2000 + over), "x".repeat(2000 + over)).await;
        let shown = json!(fixture.browser.model.borrow().describe()[0]);
        assert_eq!([&shown["tabs"][0]["title"], &shown["tabs"][0]["url"]], [&cut(2000, over); 2]);
        assert_eq!([&shown["dialog"]["message"], &shown["dialog"]["suggestion"]], [&"x".repeat(4000); 2]);

        name("é".repeat(200 + over), "é".repeat(2000 + over)).await;
        let result = fixture.look().await;
        assert!(result.contains(&format!("Tab 1: {} <{}>", "é".repeat(200), "é".repeat(2000))), "{result}");
        assert!(result.contains(&format!("(prompt): {}\n", "x".repeat(4000))), "{result}");
    }
}

#[tokio::test]
async fn visits_that_wait_for_the_owner() {
    let mut fixture = Fixture::new().await;
    for number in 0..7 {
        let request = json!({"url": format!("http://localhost/{number}")});
        let paused = json!({"requestId": number.to_string(), "request": request, "frameId": "0", "resourceType": "Document"});
        fixture.emit(None, "Fetch.requestPaused", paused).await;
        let handled = |model: &BrowserModel| {
            model.count(group_id(), model::Busy::Asking) + model.groups[&group_id()].notes.len()
        };
        fixture.browser.until(|model| (handled(model) > number).then_some(())).await;
    }
    assert_eq!(fixture.sent("Fetch.failRequest", "requestId").await, ["6"]);
    assert_eq!(fixture.notes(), ["A page was not opened. Too many visits are waiting for the owner."]);
    fixture.consent.add_permits(6);
    fixture.browser.until(|model| (!model.must_park(group_id())).then_some(())).await;
    assert_eq!(fixture.sent("Fetch.continueRequest", "requestId").await, ["0", "1", "2", "3", "4", "5"]);
}

#[tokio::test]
async fn a_message_from_the_browser() {
    let fixture = Fixture::new().await;
    for over in [0, 1] {
        fixture.messages.send("x".repeat((256 << 20) + over)).unwrap();
        assert_eq!(fixture.round_trip().await.err(), (over == 1).then(|| failed("it has closed")));
    }
}

#[tokio::test]
async fn commands_that_wait_to_be_sent() {
    let fixture = Fixture::new().await;
    fixture.round_trip().await.unwrap();
    // Nothing is sent until this task yields.
    (1..16_384).for_each(|_| fixture.root.post("Browser.getVersion", json!({})));
    assert_eq!(fixture.round_trip().now_or_never(), None);
    assert_eq!(fixture.round_trip().await, Err(failed("16,384 commands are waiting to be sent to it")));
}

#[tokio::test]
async fn a_server_that_does_not_answer() {
    let fixture = Fixture::new().await;
    fixture.open(1, "").await;
    fixture.notes();
    tokio::time::pause();
    let mut look = std::pin::pin!(fixture.look());
    assert!(timeout(Duration::from_millis(24_990), &mut look).await.is_err() && fixture.notes().is_empty());
    assert!(timeout(Duration::from_millis(20), &mut look).await.is_err());
    assert_eq!(fixture.notes(), ["The server did not answer within 25 seconds, so loading was stopped."]);
}

#[tokio::test]
async fn the_size_of_a_download() {
    let mut fixture = Fixture::new().await;
    let folder = fixture.browser.folder.join(downloads::FOLDER);
    std::fs::create_dir_all(&folder).unwrap();
    // A server need not give the size, and the last bytes may come between two reports.
    for (state, known) in
        [("inProgress", "totalBytes"), ("inProgress", "receivedBytes"), ("completed", "receivedBytes")]
    {
        for over in [0, 1] {
            let guid = fixture.download("film").await;
            let file = folder.join(guid.to_string());
            std::fs::write(&file, "").unwrap();
            let mut progress = json!({"guid": guid, "state": state, "totalBytes": 0, "receivedBytes": 0});
            progress[known] = ((1 << 30) + over).into();
            fixture.emit(None, "Browser.downloadProgress", progress).await;
            if state == "completed" {
                fixture.browser.until(|model| model.groups[&group_id()].notes.back().map(drop)).await;
                let removed = async {
                    while file.exists() {
                        tokio::task::yield_now().await;
                    }
                };
                timeout(Duration::from_secs(90), removed).await.unwrap();
            }
            let expected = match (over, state) {
                (1, _) => Some("The download of film failed: it is over the limit of 1 GiB."),
                (_, "completed") => Some("The download of film was not saved. There is no workspace."),
                _ => None,
            };
            assert_eq!(fixture.notes().pop().as_deref(), expected);
            assert_eq!(fixture.sent("Browser.cancelDownload", "guid").await.len(), over);
        }
    }
}

#[tokio::test]
async fn downloads_in_one_run_and_their_names() {
    let mut fixture = Fixture::new().await;
    for _ in 0..200 {
        fixture.download("tides").await;
    }
    assert!(fixture.sent("Browser.cancelDownload", "guid").await.is_empty());
    for over in [0, 1] {
        let guid = fixture.download(&"x".repeat(200 + over)).await;
        assert_eq!(fixture.sent("Browser.cancelDownload", "guid").await, [json!(guid)]);
        let why = "this browser has made 200 downloads since it started";
        assert_eq!(fixture.notes(), [format!("The download of {} failed: {why}.", cut(200, over))]);
    }
}

#[tokio::test]
async fn a_holders_keys_and_answers() {
    let mut fixture = Fixture::new().await;
    let browser = fixture.browser.clone();
    let id = HoldId::default();
    let holder = Holder { id, device: Default::default(), name: String::new(), conversation: group_id() };
    let apply = |input| browser.apply(id, serde_json::from_value(input).unwrap());
    for over in [0, 1] {
        browser.set_holder(Some(holder.clone()));
        fixture.emit(Some(0), "Page.javascriptDialogOpening", json!({"type": "prompt"})).await;
        let answer = json!({"type": "dialog", "accept": true, "text": "é".repeat(10_000 + over)});
        assert_eq!(apply(answer).await.err().map(|it| it.code), (over == 1).then_some(Code::TooLarge));
        fixture.emit(Some(0), "Page.javascriptDialogClosed", json!({})).await;

        let keys = Vec::from_iter((0..32 + over).map(|number| format!("Key{number}")));
        for key in &keys {
            apply(json!({"type": "key_down", "key": key, "code": key})).await.unwrap();
        }
        assert_eq!(fixture.sent("Input.dispatchKeyEvent", "key").await, keys);
        browser.set_holder(None);
        browser.until(|model| model.releasing.is_empty().then_some(())).await;
        assert!(fixture.sent("Input.dispatchKeyEvent", "key").await.iter().rev().eq(&keys[over..]));
    }
}

#[tokio::test]
async fn downloads_that_a_holder_is_shown() {
    let fixture = Fixture::new().await;
    fixture.hold();
    for number in 0..11 {
        fixture.download(&number.to_string()).await;
    }
    let listed = fixture.browser.model.borrow().describe().remove(0).downloads;
    assert_eq!((listed.len(), &*listed[0].name), (10, "1"));
}

#[tokio::test]
async fn requests_that_wait_for_a_sign_in() {
    let mut fixture = Fixture::new().await;
    let hold = fixture.hold();
    for number in 0..65 {
        let demand = json!({"origin": "http://localhost", "realm": "x".repeat(201)});
        let required = json!({"requestId": number.to_string(), "frameId": "0", "resourceType": "XHR", "authChallenge": demand});
        fixture.emit(None, "Fetch.authRequired", required).await;
    }
    assert_eq!(fixture.sent("Fetch.continueWithAuth", "requestId").await, ["64"]);
    let prompt = fixture.browser.model.borrow().describe().remove(0).sign_in.unwrap();
    assert_eq!(prompt.realm, cut(200, 1));
    for over in [1, 0] {
        let input = json!({"type": "sign_in", "id": prompt.id, "username": "", "password": "é".repeat(10_000 + over)});
        let refusal = fixture.browser.apply(hold, serde_json::from_value(input).unwrap()).await.err();
        assert_eq!(refusal.map(|it| it.code), (over == 1).then_some(Code::TooLarge));
    }
    assert_eq!(fixture.sent("Fetch.continueWithAuth", "requestId").await.len(), 64);
}

#[tokio::test]
async fn files_for_a_page() {
    let fixture = Fixture::new().await;
    let hold = fixture.hold();
    let opened = json!({"frameId": "0", "mode": "selectMultiple", "backendNodeId": 1});
    fixture.emit(Some(0), "Page.fileChooserOpened", opened).await;
    let chooser = fixture.browser.until(|model| model.describe().remove(0).chooser).await.id;
    let refusal = async |count: u64, size: u64| {
        let files = vec![ChosenFile { name: "chart".into(), size }; count as usize];
        fixture.browser.upload(hold, chooser, &files).await.err().map(|it| it.code)
    };
    for over in [0, 1] {
        let expected = (over == 1).then_some(Code::TooLarge);
        fixture.browser.change(|model| model.uploaded = 0);
        assert_eq!(refusal(1000 + over, 0).await, expected);
        assert_eq!(refusal(1, (1 << 30) + over).await, expected);
        fixture.browser.change(|model| model.uploaded = (4 << 30) - 1);
        assert_eq!(refusal(1, 1 + over).await, expected);
    }
    assert_eq!(std::fs::read_dir(fixture.browser.folder.join(uploads::FOLDER)).unwrap().count(), 0);
}

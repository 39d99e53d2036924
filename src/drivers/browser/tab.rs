//! One tab, and the script that runs in an isolated world in each of its frames.

use std::collections::HashMap;

use serde::{Deserialize, de::DeserializeOwned};
use serde_json::{Value, json};
use thirtyfour::cdp::domains::{emulation::SetDeviceMetricsOverride, page, runtime, target::CloseTarget};

use super::{GroupId, Result, bad_request, cdp::Session, chooser::Chooser, failed, screencast::Screencast};
use crate::protocol::browser::{Dialog, SignInPrompt};

const SCRIPT: &str = include_str!("../../../web/injected/page.js");
/// The name of the script's isolated world.
pub const WORLD: &str = "daymark";
/// The page's size in pixels, unless a holder has chosen another.
pub const SIZE: (u32, u32) = (1280, 800);

/// Maps each inner frame from the last read to its parent frame and the `iframe` element that shows it.
pub type Owners = HashMap<String, (String, String)>;

#[derive(Clone)]
pub struct Tab {
    pub id: u32,
    pub group_id: GroupId,
    /// The DevTools target id, which is also the id of the main frame.
    pub target: String,
    pub session: Session,
    /// The sessions of its frames that run in other processes.
    pub remote: Vec<String>,
    /// The isolated world of each frame, by frame id.
    pub worlds: HashMap<String, World>,
    pub owners: Owners,
    pub url: String,
    pub title: String,
    pub load: Load,
    pub dialog: Option<Dialog>,
    pub challenges: Challenges,
    pub chooser: Option<Chooser>,
    /// Whether a person has used the tab since an agent last opened a URL in it.
    pub handed_over: bool,
    pub size: (u32, u32),
    pub screencast: Screencast,
}

/// A tab's requests that wait for HTTP credentials, oldest first.
#[derive(Clone, Default)]
pub struct Challenges {
    pub waiting: Vec<Challenge>,
    /// The requests that were last given credentials. If one asks again, they were rejected.
    pub answered: Vec<String>,
}

#[derive(Clone)]
pub struct Challenge {
    pub request: String,
    /// Whether the request is for the tab's page itself.
    pub is_page: bool,
    pub prompt: SignInPrompt,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Load {
    /// The next document has yet to arrive, and the browser holds commands for the page until it has.
    Requested,
    Arrived,
    Done,
}

#[derive(Clone)]
pub struct World {
    pub session: Session,
    pub context: u64,
}

#[derive(Deserialize)]
struct Evaluated<T> {
    result: T,
}

#[derive(Deserialize)]
struct ByValue<T> {
    value: Returned<T>,
}

#[derive(Deserialize)]
#[serde(rename_all = "snake_case")]
enum Returned<T> {
    Ok(T),
    Error(String),
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Object {
    object_id: String,
}

#[derive(Deserialize)]
struct Described {
    node: Node,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Node {
    frame_id: String,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct History {
    current_index: usize,
    entries: Vec<Entry>,
}

#[derive(Deserialize)]
struct Entry {
    id: u64,
}

/// Sets up a page or an out-of-process frame, which the browser keeps paused until this is done.
pub fn prepare(session: &Session) {
    let frames = json!({"autoAttach": true, "waitForDebuggerOnStart": true, "flatten": true, "filter": [{"type": "iframe"}]});
    session.post_command(page::Enable);
    session.post_command(runtime::Enable);
    for name in ["reportTyping", "reportTitle"] {
        session.post("Runtime.addBinding", json!({"name": name, "executionContextName": WORLD}));
    }
    session.post(
        "Page.addScriptToEvaluateOnNewDocument",
        json!({"source": SCRIPT, "worldName": WORLD, "runImmediately": true}),
    );
    session.post("Page.setInterceptFileChooserDialog", json!({"enabled": true}));
    session.post("Emulation.setFocusEmulationEnabled", json!({"enabled": true}));
    session.post("Target.setAutoAttach", frames);
}

impl Tab {
    pub fn has(&self, session: &Session) -> bool {
        self.session.id == session.id || self.remote.iter().any(|id| Some(id) == session.id.as_ref())
    }

    pub fn is_loading(&self) -> bool {
        self.load != Load::Done
    }

    /// Whether the page waits for an answer, and so cannot be read or used.
    pub fn is_blocked(&self) -> bool {
        self.dialog.is_some() || self.sign_in().is_some()
    }

    pub fn resize(&mut self, (width, height): (u32, u32)) {
        self.size = (width, height);
        self.session.post_command(SetDeviceMetricsOverride {
            width,
            height,
            device_scale_factor: 1.0,
            mobile: false,
            scale: None,
            screen_orientation: None,
        });
    }

    /// Moves through the history by `by` entries. Returns false if there is no such entry.
    pub async fn step(&self, by: isize) -> Result<bool> {
        let History { current_index, entries } =
            self.session.call("Page.getNavigationHistory", json!({})).await?;
        let Some(entry) = current_index.checked_add_signed(by).and_then(|index| entries.get(index)) else {
            return Ok(false);
        };
        self.session.run("Page.navigateToHistoryEntry", json!({"entryId": entry.id})).await.map(|()| true)
    }

    pub async fn answer(&self, accept: bool, text: Option<String>) -> Result {
        let dialog = self.dialog.as_ref().ok_or_else(|| bad_request("No dialog is open."))?;
        let answer = json!({"accept": accept, "promptText": text.unwrap_or(dialog.suggestion.clone())});
        self.session.run("Page.handleJavaScriptDialog", answer).await
    }

    pub fn close(self) {
        self.session.sibling(None).post_command(CloseTarget { target_id: self.target.into() });
    }
}

impl World {
    /// Calls one of the script's functions. Its error messages are written for the agent.
    pub async fn call<T: DeserializeOwned>(&self, function: &str, argument: Value) -> Result<T> {
        let params = self.invocation(
            "(name, argument) => daymark.run(name, argument)",
            [function.into(), argument],
            true,
        );
        match self.session.call::<Evaluated<ByValue<T>>>("Runtime.callFunctionOn", params).await?.result.value
        {
            Returned::Ok(value) => Ok(value),
            Returned::Error(why) => Err(bad_request(why)),
        }
    }

    /// The frame that an `iframe` element shows.
    pub async fn frame_of(&self, element: &str) -> Result<String> {
        let params = self.invocation("(ref) => daymark.element(ref)", [element.into()], false);
        let Object { object_id } =
            self.session.call::<Evaluated<Object>>("Runtime.callFunctionOn", params).await?.result;
        let described = self.session.call::<Described>("DOM.describeNode", json!({"objectId": object_id}));
        self.session.post_command(runtime::ReleaseObject { object_id: object_id.into() });
        described.await.map(|it| it.node.frame_id).or(Err(failed("a frame has gone")))
    }

    /// Builds the parameters of a call. Arguments are passed as values, never as source text.
    fn invocation<const N: usize>(&self, function: &str, arguments: [Value; N], by_value: bool) -> Value {
        json!({
            "functionDeclaration": function,
            "executionContextId": self.context,
            "arguments": Vec::from(arguments.map(|value| json!({"value": value}))),
            "returnByValue": by_value,
            "awaitPromise": true,
        })
    }
}

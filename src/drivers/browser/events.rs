//! Updates the browser model from DevTools events.

use std::sync::Arc;

use serde::Deserialize;
use serde_json::json;

use super::{
    Browser, BrowserModel,
    cdp::{Event, Session},
    downloads::Downloads,
    model::{Acting, MAX_TABS},
    tab::{self, Load, SIZE, Tab, WORLD, World},
};
use crate::protocol::{
    Code,
    browser::{BrowserPhase, Dialog, DialogKind},
};

/// How many bytes of a dialog's message are kept. Fewer are shown, so masking comes before truncation.
const MAX_MESSAGE: usize = 128 << 10;

pub struct EventHandler {
    pub browser: Arc<Browser>,
    pub downloads: Downloads,
}

/// The union of the event parameters that are read here. Each event has only a few of them.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Params {
    session_id: Option<String>,
    target_id: String,
    target_info: Target,
    frame_id: String,
    frame: Frame,
    context: Context,
    execution_context_id: u64,
    name: String,
    payload: String,
    r#type: String,
    message: String,
    default_prompt: String,
    navigation_type: String,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Target {
    target_id: String,
    opener_id: String,
    url: String,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Frame {
    #[serde(alias = "frameId")]
    id: String,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Context {
    id: u64,
    name: String,
    aux_data: Frame,
}

impl EventHandler {
    pub fn handle_event(&mut self, event: &Event) -> Option<()> {
        let Self { browser, downloads } = self;
        match event.method {
            "Page.screencastFrame" => browser
                .model
                .borrow()
                .tabs()
                .find(|tab| tab.has(&event.session))?
                .screencast
                .handle_event(event),
            "Fetch.requestPaused" => browser.check_request(event),
            "Fetch.authRequired" => browser.change(|model| model.record_challenge(event)),
            "Page.fileChooserOpened" => browser.open_chooser(event),
            "Browser.downloadWillBegin" => downloads.begin(browser, event),
            "Browser.downloadProgress" => downloads.progress(browser, event),
            "Runtime.consoleAPICalled" | "Runtime.exceptionThrown" => None,
            method if event.session.id.is_none() => {
                browser.change(|model| model.handle_browser_event(method, &event.session, event.read()?))
            }
            method => browser.change(|model| model.handle_page_event(method, &event.session, event.read()?)),
        }
    }
}

impl BrowserModel {
    fn handle_browser_event(&mut self, method: &str, root: &Session, it: Params) -> Option<()> {
        match method {
            "Target.attachedToTarget" => self.adopt(root.sibling(it.session_id), it.target_info),
            "Target.targetInfoChanged" => {
                let tab = self.tab(|tab| tab.target == it.target_info.target_id)?;
                let url = without_password(it.target_info.url);
                let id = tab.id;
                if std::mem::replace(&mut tab.url, url.clone()) != url {
                    self.record_url(id, &url);
                }
            }
            "Target.targetDestroyed" | "Target.targetCrashed" => {
                let &mut Tab { id, group_id, .. } = self.tab(|tab| tab.target == it.target_id)?;
                self.group(group_id).close(|tab| tab.id == id);
                self.add_note(
                    group_id,
                    &format!(
                        "Tab {id} {}.",
                        if method == "Target.targetCrashed" { "crashed" } else { "closed itself" }
                    ),
                );
            }
            _ => {}
        }
        Some(())
    }

    /// Adds a new tab. A popup joins its opener's group, and a WebDriver's initial tab joins no group.
    fn adopt(&mut self, session: Session, Target { target_id: target, opener_id, url }: Target) {
        let opener = self.tabs().find(|tab| tab.target == opener_id);
        let inherits_hand_over = opener.is_some_and(|tab| tab.handed_over);
        let opener = opener.map(|tab| tab.group_id);
        let held_group = self.holder.as_ref().map(|holder| holder.conversation);
        let group_id = opener.or(self.opening).or(held_group).filter(|_| self.phase == BrowserPhase::Running);
        let Some(group_id) = group_id else {
            return session.post("Runtime.runIfWaitingForDebugger", json!({}));
        };

        self.last_tab += 1;
        let chosen = self.size.filter(|(hold, _)| {
            self.holder.as_ref().is_some_and(|it| (it.id, it.conversation) == (*hold, group_id))
        });
        let id = self.last_tab;
        let size = chosen.map_or(SIZE, |(_, size)| size);
        let load = if opener.is_some() && url != "about:blank" { Load::Requested } else { Load::Done };
        let mut tab = Tab {
            id,
            group_id,
            target,
            session,
            remote: Default::default(),
            worlds: Default::default(),
            owners: Default::default(),
            url: url.clone(),
            title: String::new(),
            load,
            dialog: None,
            challenges: Default::default(),
            chooser: None,
            handed_over: inherits_hand_over || self.is_attended(group_id),
            size,
            screencast: Default::default(),
        };
        if self.group(group_id).tabs.len() >= MAX_TABS {
            tab.session.post("Runtime.runIfWaitingForDebugger", json!({}));
            tab.close();
            let why = format!("A popup was closed, because {MAX_TABS} tabs are open.");
            self.warn(group_id, Code::Overloaded.because(&why));
            return self.add_note(group_id, &why);
        }
        tab::prepare(&tab.session);
        tab.resize(size);
        tab.session.post("Runtime.runIfWaitingForDebugger", json!({}));
        self.group(group_id).tabs.push(tab);
        self.group(group_id).show(id);
        self.record_url(id, &url);
        if opener.is_some() {
            self.add_note(group_id, &format!("The page opened tab {id}."));
        }
    }

    fn handle_page_event(&mut self, method: &str, session: &Session, it: Params) -> Option<()> {
        let tab = self.tab(|tab| tab.has(session))?;
        let group_id = tab.group_id;
        let id = tab.id;
        let main = it.frame_id == tab.target || it.frame.id == tab.target;
        match method {
            "Target.attachedToTarget" => {
                let frame = session.sibling(it.session_id.clone());
                tab.remote.extend(it.session_id);
                tab::prepare(&frame);
                frame.post("Runtime.runIfWaitingForDebugger", json!({}));
            }
            "Target.detachedFromTarget" => {
                tab.remote.retain(|id| Some(id) != it.session_id.as_ref());
                tab.worlds.retain(|_, world| world.session.id != it.session_id);
            }
            "Runtime.executionContextCreated" if it.context.name == WORLD => {
                tab.worlds.insert(
                    it.context.aux_data.id,
                    World { session: session.clone(), context: it.context.id },
                );
            }
            "Runtime.executionContextDestroyed" => {
                tab.worlds.retain(|_, world| {
                    (&world.session.id, world.context) != (&session.id, it.execution_context_id)
                });
            }
            "Runtime.executionContextsCleared" => {
                tab.worlds.retain(|_, world| world.session.id != session.id)
            }
            "Page.frameStartedNavigating"
                if main && !it.navigation_type.to_lowercase().contains("samedocument") =>
            {
                tab.load = Load::Requested;
                tab.cancel_sign_in(None);
            }
            "Page.frameStartedLoading" if main => tab.load = Load::Requested,
            "Page.frameNavigated" if main => {
                tab.chooser = None;
                if it.r#type == "BackForwardCacheRestore" {
                    tab.load = Load::Done;
                } else {
                    tab.load = Load::Arrived;
                    tab.title.clear();
                }
                // The agent's own page has replaced any navigation that a person started.
                if self.acting_in(group_id, id) == Some(Acting::Opening) {
                    self.tab(|tab| tab.id == id)?.handed_over = false;
                }
            }
            "Page.frameNavigated" => drop(tab.chooser.take_if(|chooser| chooser.frame == it.frame.id)),
            "Page.frameStoppedLoading" if main => {
                tab.load = Load::Done;
                tab.drop_page_challenge();
            }
            "Page.javascriptDialogOpening" => self.open_dialog(session, it)?,
            "Page.javascriptDialogClosed" => tab.dialog = None,
            "Runtime.bindingCalled" if it.name == "reportTitle" => tab.title = it.payload,
            "Runtime.bindingCalled" => {
                self.record_typing(group_id, id, serde_json::from_str(&it.payload).ok()?)
            }
            _ => {}
        }
        Some(())
    }

    /// Records a dialog. One that would give an agent no choice is accepted at once.
    fn open_dialog(
        &mut self,
        session: &Session,
        Params { r#type, message, default_prompt, .. }: Params,
    ) -> Option<()> {
        let &mut Tab { id, group_id, .. } = self.tab(|tab| tab.has(session))?;
        let [message, suggestion] =
            [message, default_prompt].map(|text| text[..text.floor_char_boundary(MAX_MESSAGE)].to_owned());
        let kind = match &*r#type {
            "confirm" => DialogKind::Confirm,
            "prompt" => DialogKind::Prompt,
            "alert" if self.is_held(group_id) => DialogKind::Alert,
            other => {
                session.post("Page.handleJavaScriptDialog", json!({"accept": true}));
                return (other == "alert")
                    .then(|| self.add_note(group_id, &format!("The page showed an alert: {message}")));
            }
        };
        self.tab(|tab| tab.id == id)?.dialog = Some(Dialog { kind, message, suggestion });
        self.group(group_id).show(id).then_some(())
    }
}

fn without_password(address: String) -> String {
    let Ok(mut url) = url::Url::parse(&address) else { return address };
    let _ = url.set_password(None);
    url.into()
}

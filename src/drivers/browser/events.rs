//! Keeps the board current with what the browser reports.

use std::sync::Arc;

use serde::Deserialize;
use serde_json::json;

use super::{
    Board, Browser,
    model::{Acting, MAX_TABS},
    cdp::{Event, Session},
    downloads::Downloads,
    tab::{self, Load, SIZE, Tab, WORLD, World},
};
use crate::protocol::{
    Code,
    browser::{BrowserPhase, Dialog, DialogKind},
};

/// Bytes of a dialog's message that are kept. Fewer are shown, so a secret is masked before it is cut.
const MAX_MESSAGE: usize = 128 << 10;

pub struct Listener {
    pub browser: Arc<Browser>,
    pub downloads: Downloads,
}

/// The fields that are read of the events, each of which has a few of them.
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

impl Listener {
    pub fn hear(&mut self, event: &Event) -> Option<()> {
        let Self { browser, downloads } = self;
        match event.method {
            "Page.screencastFrame" => {
                browser.board.borrow().tabs().find(|tab| tab.has(&event.session))?.cast.hear(event)
            }
            "Fetch.requestPaused" => browser.judge(event),
            "Fetch.authRequired" => browser.change(|board| board.hear_challenge(event)),
            "Page.fileChooserOpened" => browser.open_chooser(event),
            "Browser.downloadWillBegin" => downloads.begin(browser, event),
            "Browser.downloadProgress" => downloads.progress(browser, event),
            "Runtime.consoleAPICalled" | "Runtime.exceptionThrown" => None,
            method if event.session.id.is_none() => {
                browser.change(|board| board.hear_browser(method, &event.session, event.read()?))
            }
            method => browser.change(|board| board.hear_page(method, &event.session, event.read()?)),
        }
    }
}

impl Board {
    fn hear_browser(&mut self, method: &str, root: &Session, it: Params) -> Option<()> {
        match method {
            "Target.attachedToTarget" => self.adopt(root.sibling(it.session_id), it.target_info),
            "Target.targetInfoChanged" => {
                let tab = self.tab(|tab| tab.target == it.target_info.target_id)?;
                let url = without_password(it.target_info.url);
                let id = tab.id;
                if std::mem::replace(&mut tab.url, url.clone()) != url {
                    self.learn_address(id, &url);
                }
            }
            "Target.targetDestroyed" | "Target.targetCrashed" => {
                let &mut Tab { id, seat, .. } = self.tab(|tab| tab.target == it.target_id)?;
                self.desk(seat).close(|tab| tab.id == id);
                self.note(
                    seat,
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

    /// A popup goes to the desk of the page that opened it. A driver's own first tab goes to none.
    fn adopt(&mut self, session: Session, Target { target_id: target, opener_id, url }: Target) {
        let opener = self.tabs().find(|tab| tab.target == opener_id);
        let inherits_hand_over = opener.is_some_and(|tab| tab.handed_over);
        let opener = opener.map(|tab| tab.seat);
        let driven = self.holder.as_ref().map(|holder| holder.conversation);
        let seat = opener.or(self.opening).or(driven).filter(|_| self.phase == BrowserPhase::Running);
        let Some(seat) = seat else { return session.post("Runtime.runIfWaitingForDebugger", json!({})) };

        self.last_tab += 1;
        let chosen = self.size.filter(|(hold, _)| {
            self.holder.as_ref().is_some_and(|it| (it.id, it.conversation) == (*hold, seat))
        });
        let id = self.last_tab;
        let size = chosen.map_or(SIZE, |(_, size)| size);
        let (remote, worlds, owners, cast) = Default::default();
        let load = if opener.is_some() && url != "about:blank" { Load::Requested } else { Load::Done };
        let mut tab = Tab {
            id,
            seat,
            target,
            session,
            remote,
            worlds,
            owners,
            url: url.clone(),
            title: String::new(),
            load,
            dialog: None,
            challenges: Default::default(),
            chooser: None,
            handed_over: inherits_hand_over || self.is_attended(seat),
            size,
            cast,
        };
        if self.desk(seat).tabs.len() >= MAX_TABS {
            tab.session.post("Runtime.runIfWaitingForDebugger", json!({}));
            tab.close();
            let why = format!("A popup was closed, because {MAX_TABS} tabs are open.");
            self.warn(seat, Code::Overloaded.because(&why));
            return self.note(seat, &why);
        }
        tab::prepare(&tab.session);
        tab.resize(size);
        tab.session.post("Runtime.runIfWaitingForDebugger", json!({}));
        self.desk(seat).tabs.push(tab);
        self.desk(seat).show(id);
        self.learn_address(id, &url);
        if opener.is_some() {
            self.note(seat, &format!("The page opened tab {id}."));
        }
    }

    fn hear_page(&mut self, method: &str, session: &Session, it: Params) -> Option<()> {
        let tab = self.tab(|tab| tab.has(session))?;
        let seat = tab.seat;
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
                // A page that the agent chose has replaced whatever a person began.
                if self.acting_in(seat, id) == Some(Acting::Opening) {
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
            "Runtime.bindingCalled" if self.is_driven(seat) => {
                self.secrets.hear(serde_json::from_str(&it.payload).ok()?)
            }
            _ => {}
        }
        Some(())
    }

    /// One that offers an agent no choice is closed at once.
    fn open_dialog(
        &mut self,
        session: &Session,
        Params { r#type, message, default_prompt, .. }: Params,
    ) -> Option<()> {
        let &mut Tab { id, seat, .. } = self.tab(|tab| tab.has(session))?;
        let [message, suggestion] =
            [message, default_prompt].map(|text| text[..text.floor_char_boundary(MAX_MESSAGE)].to_owned());
        let kind = match &*r#type {
            "confirm" => DialogKind::Confirm,
            "prompt" => DialogKind::Prompt,
            "alert" if self.is_driven(seat) => DialogKind::Alert,
            other => {
                session.post("Page.handleJavaScriptDialog", json!({"accept": true}));
                return (other == "alert")
                    .then(|| self.note(seat, &format!("The page showed an alert: {message}")));
            }
        };
        self.tab(|tab| tab.id == id)?.dialog = Some(Dialog { kind, message, suggestion });
        self.desk(seat).show(id).then_some(())
    }
}

fn without_password(address: String) -> String {
    let Ok(mut url) = url::Url::parse(&address) else { return address };
    let _ = url.set_password(None);
    url.into()
}

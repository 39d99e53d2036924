//! A holder's input. It goes from the tunnel to the browser and nowhere else.

use std::{sync::Arc, time::Duration};

use percent_encoding::percent_decode_str;
use serde_json::{Value, json};
use thirtyfour::cdp::domains::page::Navigate;
use tokio::time::timeout;
use uuid::Uuid;

use super::{
    Browser, Result, Seat, bad,
    model::Acting,
    cdp::Session,
    url_policy,
    keys::{Key, mask},
    tab::{Load, SIZE, Tab},
};
use crate::{
    events::{HoldId, hold::Holder},
    protocol::{
        Code,
        browser::{BrowserInput, Button, DownloadState, MAX_TEXT, Modifier},
    },
};

/// Pixels of a page's side.
const SIDES: std::ops::RangeInclusive<u32> = 200..=3840;
/// Keys that are down at once, and bytes of a key's name.
const MAX_KEYS: usize = 32;
/// For a page to take an input, and for one that did not take the last in time.
const TIMEOUT: [Duration; 2] = [Duration::from_secs(2), Duration::from_millis(20)];

/// What is down, and in which tab.
#[derive(Default)]
pub struct Pressed {
    keys: Vec<(Session, Key)>,
    buttons: Vec<(Session, Button)>,
    point: (f64, f64),
    sluggish: bool,
}

/// Refuses input that no page could take. A refusal never quotes it.
fn check(input: &BrowserInput) -> Result {
    match input {
        BrowserInput::Wheel { dx, dy, .. } if !(dx.abs() <= 1e6 && dy.abs() <= 1e6) => {
            Err(bad("A wheel turns by at most a million pixels."))
        }
        BrowserInput::Text { text } | BrowserInput::Dialog { text: Some(text), .. }
            if text.chars().count() > MAX_TEXT =>
        {
            Err(Code::TooLarge.because("Text is at most 10,000 characters at a time."))
        }
        BrowserInput::SignIn { username, password, .. }
            if username.chars().count().max(password.chars().count()) > MAX_TEXT =>
        {
            Err(Code::TooLarge.because("A user name or a password is at most 10,000 characters."))
        }
        BrowserInput::KeyDown { key, code, .. } | BrowserInput::KeyUp { key, code, .. }
            if key.is_empty() || key.len().max(code.as_ref().map_or(0, String::len)) > MAX_KEYS =>
        {
            Err(bad("A key is named as in a DOM keyboard event."))
        }
        BrowserInput::Resize { width, height } if !(SIDES.contains(width) && SIDES.contains(height)) => {
            Err(bad("A page is 200 to 3,840 pixels each way."))
        }
        _ => Ok(()),
    }
}

fn may_submit(input: &BrowserInput) -> bool {
    match input {
        BrowserInput::KeyDown { key, .. } => key == "Enter",
        other => matches!(other, BrowserInput::Down { .. }),
    }
}

impl Pressed {
    /// A pointer event at a point of the page, with the buttons that are down.
    fn pointer(
        &self,
        kind: &str,
        (x, y): (f64, f64),
        button: Option<Button>,
        modifiers: &[Modifier],
    ) -> Value {
        let bit = |button| match button {
            Button::Left => 1,
            Button::Right => 2,
            Button::Middle => 4,
        };
        let buttons: u8 = self.buttons.iter().map(|(_, button)| bit(*button)).sum();
        let button = button
            .or(self.buttons.first().map(|(_, button)| *button))
            .map_or(json!("none"), |button| json!(button));
        json!({"type": kind, "x": x, "y": y, "button": button, "buttons": buttons, "modifiers": mask(modifiers)})
    }

    /// The command for a key, a button or text, after noting what it leaves down.
    fn command(&mut self, tab: &Tab, input: BrowserInput) -> Result<(&'static str, Value)> {
        let mut point = |x: f64, y: f64| {
            let on_page = (0.0..tab.size.0.into()).contains(&x) && (0.0..tab.size.1.into()).contains(&y);
            on_page.then(|| (self.point = (x, y), (x, y)).1).ok_or_else(|| bad("That point is off the page."))
        };
        let down = matches!(input, BrowserInput::Down { .. } | BrowserInput::KeyDown { .. });
        let event = match input {
            BrowserInput::Move { x, y, modifiers } => {
                let point = point(x, y)?;
                self.pointer("mouseMoved", point, None, &modifiers.unwrap_or_default())
            }
            BrowserInput::Down { x, y, button, clicks, modifiers }
            | BrowserInput::Up { x, y, button, clicks, modifiers } => {
                let point = point(x, y)?;
                let button = button.unwrap_or(Button::Left);
                self.buttons.retain(|(_, other)| *other != button);
                self.buttons.extend(down.then(|| (tab.session.clone(), button)));
                let mut event = self.pointer(
                    if down { "mousePressed" } else { "mouseReleased" },
                    point,
                    Some(button),
                    &modifiers.unwrap_or_default(),
                );
                event["clickCount"] = clicks.unwrap_or(1).clamp(1, 3).into();
                event
            }
            BrowserInput::Wheel { x, y, dx, dy } => {
                point(x, y)?;
                json!({"type": "mouseWheel", "x": x, "y": y, "deltaX": dx, "deltaY": dy})
            }
            BrowserInput::KeyDown { key, code, modifiers } | BrowserInput::KeyUp { key, code, modifiers } => {
                let key =
                    Key { key, code: code.unwrap_or_default(), modifiers: modifiers.unwrap_or_default() };
                self.keys.retain(|(_, other)| !other.is(&key));
                self.keys.extend(down.then(|| (tab.session.clone(), key.clone())));
                self.keys.drain(..self.keys.len().saturating_sub(MAX_KEYS));
                return Ok(("Input.dispatchKeyEvent", if down { key.down() } else { key.up() }));
            }
            BrowserInput::Text { text } => return Ok(("Input.insertText", json!({"text": text}))),
            _ => return Ok(("Page.reload", json!({}))),
        };
        Ok(("Input.dispatchMouseEvent", event))
    }
}

impl Browser {
    /// Takes who holds the browser now. What the last holder left down comes up before anyone else acts.
    pub fn set_holder(self: &Arc<Self>, holder: Option<Holder>) {
        let last = self.change(|board| {
            let last = std::mem::replace(&mut board.holder, holder.clone())
                .filter(|last| Some(last) != holder.as_ref());
            if let Some(holder) = &holder {
                board.hand_over(holder.conversation);
            }
            board.lifting.extend(last.as_ref().map(|last| last.conversation));
            last
        });
        last.map(|last| tokio::spawn(self.clone().lift(last.conversation)));
    }

    async fn lift(self: Arc<Self>, seat: Seat) {
        let mut pressed = self.hands.lock().await;
        while let Some((session, button)) = pressed.buttons.pop() {
            let event = pressed.pointer("mouseReleased", pressed.point, Some(button), &[]);
            let _ = self.deliver(seat, &mut pressed, session.run("Input.dispatchMouseEvent", event)).await;
        }
        while let Some((session, key)) = pressed.keys.pop() {
            let event = Key { modifiers: Vec::new(), ..key }.up();
            let _ = self.deliver(seat, &mut pressed, session.run("Input.dispatchKeyEvent", event)).await;
        }
        self.change(|board| {
            board.desk(seat).tabs.iter_mut().filter(|tab| tab.size != SIZE).for_each(|tab| tab.resize(SIZE));
            board.lifting.pop_front();
            board.desk(seat).problem = None;
            board.secrets.submit();
            if board.holder.is_none() {
                board.desks.values_mut().for_each(|desk| desk.parked_since = None);
                board.note(seat, "The owner has used the browser, so the page may have changed.");
            }
            board.touch(seat);
        });
    }

    /// Whose tabs a hold drives, while it lasts.
    pub(super) fn seat_of(&self, hold: HoldId) -> Result<Seat> {
        let holder = self.board.borrow().holder.clone().filter(|holder| holder.id == hold);
        Ok(holder.ok_or_else(|| Code::NotHolder.because("This hold has ended."))?.conversation)
    }

    /// Returns once the page has had the input.
    pub async fn apply(self: &Arc<Self>, hold: HoldId, input: BrowserInput) -> Result {
        check(&input)?;
        let mut pressed = self.hands.lock().await;
        let seat = self.seat_of(hold)?;
        let current = self.board.borrow().current(seat).cloned();
        let tab = || current.clone().ok_or_else(|| bad("No page is open. Type an address first."));
        let no_such_tab = || Code::NotFound.because("That tab has closed.");
        match input {
            BrowserInput::Open { url, new_tab } => self.open(seat, &url, new_tab.unwrap_or(false)).await,
            BrowserInput::Back => tab()?.step(-1).await.map(drop),
            BrowserInput::Forward => tab()?.step(1).await.map(drop),
            BrowserInput::Tab { tab } => {
                self.change(|board| board.desk(seat).show(tab)).then_some(()).ok_or_else(no_such_tab)
            }
            BrowserInput::CloseTab { tab } => {
                (self.change(|board| board.desk(seat).close(|it| it.id == tab)) > 0)
                    .then_some(())
                    .ok_or_else(no_such_tab)
            }
            BrowserInput::Resize { width, height } => {
                self.change(|board| {
                    board.size = Some((hold, (width, height)));
                    board.desk(seat).tabs.iter_mut().for_each(|tab| tab.resize((width, height)));
                });
                Ok(())
            }
            BrowserInput::Dialog { accept, text } => {
                let tab = tab()?;
                if let Some((answer, dialog)) = text.as_ref().zip(tab.dialog.as_ref()) {
                    self.change(|board| board.secrets.hear_answer(&dialog.message, answer));
                    self.save_secrets().await;
                }
                tab.answer(accept, text).await
            }
            BrowserInput::SignIn { id, username, password } => {
                let refusal = self.change(|board| board.sign_in(seat, id, username, password).err());
                self.save_secrets().await;
                refusal.map_or(Ok(()), Err)
            }
            BrowserInput::Dismiss { id } => self.dismiss(seat, id).await,
            input => {
                let tab = tab()?;
                // What a page is sent must still be hidden if the host dies a moment later.
                if may_submit(&input) {
                    self.change(|board| board.secrets.submit());
                    self.save_secrets().await;
                }
                let (method, params) = pressed.command(&tab, input)?;
                self.deliver(seat, &mut pressed, tab.session.run(method, params)).await
            }
        }
    }

    /// Cancels or clears whatever has this id. One that has already gone is no failure.
    async fn dismiss(self: &Arc<Self>, seat: Seat, id: Uuid) -> Result {
        let (chooser, download) = self.change(|board| {
            let desk = board.desk(seat);
            desk.problem.take_if(|it| it.id == id);
            desk.tabs.iter_mut().for_each(|tab| tab.cancel_sign_in(Some(id)));
            let place = desk.downloads.iter().position(|it| it.id == id);
            (desk.take_chooser(id), place.and_then(|place| desk.downloads.remove(place)))
        });
        if let Some(chooser) = chooser {
            tokio::spawn(chooser.cancel());
        }
        if download.is_some_and(|it| matches!(it.state, DownloadState::Running { .. })) {
            self.start().await?.post("Browser.cancelDownload", json!({"guid": id}));
        }
        Ok(())
    }

    /// Input stays in order in the browser, so a frozen page need not keep its holder from closing it.
    async fn deliver(
        &self,
        seat: Seat,
        pressed: &mut Pressed,
        input: impl Future<Output = Result>,
    ) -> Result {
        let taken = timeout(TIMEOUT[usize::from(pressed.sluggish)], self.unless_blocked(seat, input)).await;
        pressed.sluggish = taken.is_err();
        taken.unwrap_or(Ok(()))
    }

    /// Returns once the page has been asked for. What becomes of that shows on the board.
    pub(super) async fn open(self: &Arc<Self>, seat: Seat, typed: &str, new_tab: bool) -> Result {
        let url = url_policy::address(typed)?;
        self.admit(&url).await?;
        let current = self.board.borrow().current(seat).cloned().filter(|_| !new_tab);
        let tab = if let Some(tab) = current { tab } else { self.open_tab(seat).await? };
        if tab.sign_in().is_some() {
            // The browser would ignore a second request for the address that is waiting.
            tab.session.run("Page.stopLoading", json!({})).await?;
        }
        self.change(|board| {
            if !board.is_driven(seat) {
                board.secrets.release(url.as_str());
                board.claim(&tab, Acting::Opening);
            } else if let Some(password) = url.password() {
                board.secrets.add(percent_decode_str(password).decode_utf8_lossy().into());
            }
            board.tab(|it| it.id == tab.id).map(|tab| tab.load = Load::Requested)
        });
        let browser = self.clone();
        let navigation = tab.session.send(Navigate::new(url));
        tokio::spawn(async move {
            if let Some(error) = navigation.await.ok().and_then(|it| it.error_text)
                && error != "net::ERR_ABORTED"
            {
                browser.change(|board| board.note(seat, &format!("The page could not be loaded: {error}.")));
            }
        });
        Ok(())
    }

    /// A command that makes a page open a dialog is answered only when that closes, and one that closes its tab never.
    pub(super) async fn unless_blocked(&self, seat: Seat, work: impl Future<Output = Result>) -> Result {
        let before = self.board.borrow().current(seat).map(|tab| tab.id);
        let blocked = self.until(|board| {
            board.tabs().find(|tab| Some(tab.id) == before).is_none_or(Tab::is_blocked).then_some(())
        });
        tokio::select! { biased; done = work => done, () = blocked => Ok(()) }
    }
}

//! Handlers for watching a workspace's browser, and for taking, driving and releasing it.

use std::sync::Arc;

use futures_util::FutureExt;

use serde_json::value::RawValue;
use tokio::sync::watch;

use super::{Answer, Call, Duplex, Feed, Replies, Requests, Result, bad, browser_host::WorkspaceBrowsers};
use crate::{
    actors::Registries,
    drivers::browser::{Browser, BrowserModel},
    events::{
        HoldId, MessageId, StreamId, WorkspaceId, catalogue, conversation,
        hold::{self, Command, Reason},
    },
    protocol::{Code, Failure, browser::*, link::channel::Received, methods::*},
};

/// The most frames that may be sent to a watcher before it acknowledges one.
const MAX_UNACKNOWLEDGED_FRAMES: usize = 2;

pub struct BrowserService {
    pub browsers: WorkspaceBrowsers,
    pub catalogue: watch::Receiver<catalogue::Catalogue>,
    pub actors: Registries,
}

impl BrowserService {
    fn browser(&self, call: &Call, workspace: WorkspaceId) -> Result<Arc<Browser>> {
        call.workspace(workspace).map(|_| self.browsers.get(workspace))
    }
}

fn not_holder() -> Failure {
    Code::NotHolder.because("This connection does not hold the browser. Take it over first.")
}

fn hold_ended(model: &BrowserModel, hold: HoldId) -> Option<()> {
    model.holder.as_ref().is_none_or(|holder| holder.id != hold).then_some(())
}

impl Call {
    fn own_hold(&self, browser: &Browser) -> Option<hold::Holder> {
        browser.model().borrow().holder.clone().filter(|it| self.presence.holds.lock().contains(&it.id))
    }
}

impl Feed<BrowserService> for BrowserStatus {
    async fn feed(
        self,
        call: &Call,
        service: &BrowserService,
        mut replies: Replies<'_, BrowserState>,
    ) -> Result {
        let mut catalogue = service.catalogue.clone();
        let mut changes = service.browser(call, self.workspace)?.model();
        let mut last = None;
        loop {
            let sites = catalogue.borrow_and_update().get(self.workspace)?.sites.iter().cloned().collect();
            let state = {
                let model = changes.borrow_and_update();
                let holder = model.holder.clone().map(|hold::Holder { id, name, conversation, .. }| Holder {
                    hold: id,
                    name,
                    conversation,
                    yours: call.presence.holds.lock().contains(&id),
                });
                BrowserState { phase: model.phase, holder, desks: model.describe(), sites }
            };
            replies.update(&mut last, state).await?;
            tokio::select! { _ = changes.changed() => {}, _ = catalogue.changed() => {} }
        }
    }
}

impl Duplex<BrowserService> for BrowserWatch {
    type Input = WatchInput;

    async fn converse(
        self,
        call: &Call,
        service: &BrowserService,
        mut replies: Replies<'_, WatchEvent>,
        mut requests: Requests<'_, WatchInput>,
    ) -> Result {
        let Self { workspace, conversation } = self;
        let watches = &call.presence.watches;
        let mut frames = service.browser(call, workspace)?.frames(conversation);
        let mut unacknowledged = 0;
        if let Some(id) = conversation
            && call.listing(id).await?.workspace != workspace
        {
            return Err(bad("That conversation is in another workspace."));
        }
        watches.send_modify(|all| all.push((workspace, conversation)));
        let _watching = scopeguard::guard((), |()| {
            watches.send_modify(|all| {
                if let Some(index) = all.iter().position(|it| *it == (workspace, conversation)) {
                    all.swap_remove(index);
                }
            });
        });
        replies.send(&WatchEvent::Watching).await?;
        loop {
            tokio::select! {
                (frame, jpeg) = frames.next(), if unacknowledged < MAX_UNACKNOWLEDGED_FRAMES => {
                    unacknowledged += 1;
                    replies.send(&frame).await?;
                    replies.bytes(jpeg).await?;
                }
                seen = requests.next() => match seen? {
                    Some(_) => unacknowledged = unacknowledged.saturating_sub(1),
                    None => return Ok(()),
                },
            }
        }
    }
}

impl Answer<BrowserService> for BrowserTake {
    async fn answer(self, call: &Call, service: &BrowserService) -> Result {
        let Self { workspace, conversation, resume } = self;
        let id = HoldId(call.id());
        let browser = service.browser(call, workspace)?;
        let mut watches = call.presence.watches.subscribe();
        if !watches.borrow().contains(&(workspace, conversation)) {
            return Err(
                Code::NotWatching.because("Watch these tabs with browser.watch before you take them.")
            );
        }
        let name = call.device_name();
        let holder = hold::Holder { id, device: call.device, name: name.unwrap_or_default(), conversation };
        let resume = call.own_hold(&browser).map(|own| own.id).or(resume);

        // Dropping this guard releases the hold, even if the outcome of taking it is unknown.
        let actor = service.actors.holds.get(StreamId::hold(workspace));
        call.presence.holds.lock().push(id);
        let held = scopeguard::guard((call.caller.clone(), actor.clone()), move |(caller, actor)| {
            caller.presence.holds.lock().retain(|other| *other != id);
            drop(actor.call_as_host(Command::Release { id: Some(id), reason: Reason::Unwatched }));
        });
        if actor.call(Command::Take { holder, resume }, call.cause).await?.repeated {
            return Err(not_holder());
        }
        tokio::spawn(async move {
            tokio::select! {
                _ = watches.wait_for(|all| !all.contains(&(workspace, conversation))) => {}
                () = browser.until(|model| hold_ended(model, id)) => {}
            }
            drop(held);
        });
        Ok(())
    }
}

/// Reads the next input. The inner error is for a malformed one, which is not quoted because it may hold a
/// secret.
async fn next_input(requests: &mut Requests<'_, Box<RawValue>>) -> Result<Option<Result<BrowserInput>>> {
    let malformed = || {
        bad("That is no browser input: its type is unknown, a field is missing, or a number is not finite.")
    };
    Ok(requests.next().await?.map(|received| match received {
        Received::Message(json) => serde_json::from_str(json.get()).map_err(|_| malformed()),
        Received::Bytes(_) => Err(malformed()),
    }))
}

impl Duplex<BrowserService> for BrowserDrive {
    type Input = Box<RawValue>;

    async fn converse(
        self,
        call: &Call,
        service: &BrowserService,
        mut replies: Replies<'_, Handled>,
        mut requests: Requests<'_, Self::Input>,
    ) -> Result {
        let browser = service.browser(call, self.workspace)?;
        let hold = call.own_hold(&browser).ok_or_else(not_holder)?.id;
        let is_move = |input: &Result<_>| matches!(input, Ok(BrowserInput::Move { .. }));
        let drive = async {
            let mut count = 0;
            let mut peeked = None;
            loop {
                let next =
                    if let Some(next) = peeked.take() { next } else { next_input(&mut requests).await? };
                let Some(mut input) = next else { return Ok(()) };
                count += 1;
                // Of consecutive pointer moves that have already arrived, only the last is applied.
                while is_move(&input)
                    && peeked.is_none()
                    && let Some(next) = next_input(&mut requests).now_or_never()
                {
                    match next? {
                        Some(next) if is_move(&next) => {
                            input = next;
                            count += 1;
                        }
                        other => peeked = Some(other),
                    }
                }
                let refused = async { browser.apply(hold, input?).await }.await.err();
                replies.send(&Handled { count, refused }).await?;
            }
        };
        tokio::select! {
            outcome = drive => outcome,
            () = browser.until(|model| hold_ended(model, hold)) => Err(not_holder()),
        }
    }
}

impl Answer<BrowserService> for BrowserFields {
    async fn answer(self, call: &Call, service: &BrowserService) -> Result<Vec<Area>> {
        let browser = service.browser(call, self.workspace)?;
        let hold = call.own_hold(&browser).ok_or_else(not_holder)?.id;
        browser.fields(hold).await
    }
}

impl Duplex<BrowserService> for BrowserUpload {
    type Input = ();

    async fn converse(
        self,
        call: &Call,
        service: &BrowserService,
        mut replies: Replies<'_, BrowserUploadEvent>,
        mut requests: Requests<'_, ()>,
    ) -> Result {
        let browser = service.browser(call, self.workspace)?;
        let hold = call.own_hold(&browser).ok_or_else(not_holder)?.id;
        let receive = async {
            let mut upload = browser.upload(hold, self.chooser, &self.files).await?;
            let pieces = self.spooled.as_deref().unwrap_or_default();
            call.spool().check_whole(call.device, pieces).await?;
            for piece in pieces {
                upload.write(&call.spool().read(call.device, *piece).await?).await?;
            }
            if self.spooled.is_some() && !upload.is_whole() {
                return Err(bad("The spooled pieces have fewer bytes than the files."));
            }
            while !upload.is_whole() {
                let Some(Received::Bytes(bytes)) = requests.next().await? else {
                    return Err(bad("Fewer bytes came than the files have."));
                };
                upload.write(&bytes).await?;
            }
            upload.finish().await
        };
        tokio::select! {
            received = receive => received?,
            () = browser.until(|model| hold_ended(model, hold)) => return Err(not_holder()),
        }
        replies.send(&BrowserUploadEvent::Done).await
    }
}

impl Answer<BrowserService> for BrowserRelease {
    async fn answer(self, call: &Call, service: &BrowserService) -> Result {
        let browser = service.browser(call, self.workspace)?;
        let holder = call.own_hold(&browser).ok_or_else(not_holder)?;
        let hand = browser.model().borrow().help_request(holder.conversation).map(|hand| hand.ask);
        if let Some((id, ask)) = holder.conversation.zip(hand).filter(|_| self.done == Some(true)) {
            let by = call.device;
            let message = MessageId(call.id());
            let option = Some(conversation::DONE.into());
            let answer = conversation::Answer { by, message, option, ..Default::default() };
            match call.command(id, conversation::Command::Answer { ask, answer }).await {
                Err(failure) if failure.code != Code::AskClosed => return Err(failure),
                _ => {}
            }
        }
        let release = Command::Release { id: Some(holder.id), reason: Reason::HandedBack };
        Ok(service
            .actors
            .holds
            .get(StreamId::hold(self.workspace))
            .call(release, call.cause)
            .await
            .map(drop)?)
    }
}

impl Answer<BrowserService> for BrowserForget {
    async fn answer(self, call: &Call, service: &BrowserService) -> Result {
        call.require_access(self.workspace)?;
        let forget = catalogue::Command::ForgetSite { id: self.workspace, site: self.site };
        Ok(service.actors.catalogue.get(StreamId::CATALOGUE).call(forget, call.cause).await.map(drop)?)
    }
}

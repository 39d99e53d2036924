//! The steps and the faults of tunnels.

use super::{INSTANT, World};
use crate::{
    events::{
        CommandId, ConversationId, HoldId, Named,
        hold::{Holder, Reason},
    },
    protocol::{Code, Failure, transcript::json_size},
    simulation::{
        log::name,
        network::{Feed, Reply, Request, Tunnel},
        random::Situation,
    },
    store::projections::transcript::Follower,
};

impl World<'_> {
    pub(super) fn connect(&mut self, who: usize) {
        self.random.log(format!("controller {who} opens tunnel {}", self.now));
        let requests = self.controllers[who].first_requests(&mut self.random);
        self.controllers[who].tunnel = Some(self.now);
        self.tunnels.insert(self.now, Tunnel { controller: who, requests, ..Tunnel::default() });
    }

    pub(super) fn send(&mut self, who: usize, requests: impl IntoIterator<Item = Request>) {
        if let Some(tunnel) = self.controllers[who].tunnel.and_then(|id| self.tunnels.get_mut(&id)) {
            tunnel.requests.extend(requests);
        }
    }

    /// The host takes one request.
    pub(super) fn receive(&mut self, id: usize) {
        let tunnel = self.tunnels.get_mut(&id).expect("it is open");
        let place = self.random.below(tunnel.requests.len());
        let device = self.controllers[tunnel.controller].device;
        let request = tunnel.requests.remove(place);
        self.random.log(format!(
            "tunnel {id} brings {}",
            match &request {
                Request::Change(it) =>
                    format!("{} {} for {}", (it.command)().name(), it.id.0.as_u128(), name(it.stream)),
                other => other.name().into(),
            }
        ));
        match request {
            Request::Change(change) => {
                if place > 0 {
                    self.random.cover(Situation::RequestOvertaken);
                }
                if tunnel.abandoned {
                    self.random.cover(Situation::RequestLate);
                }
                self.host.change(id, device, change.id, change.stream, (change.command)());
            }
            Request::Take { id: hold, resume } => {
                tunnel.holds.push(hold);
                self.host.take(
                    id,
                    self.hold,
                    Holder { id: hold, device, name: String::new(), conversation: None },
                    resume,
                );
            }
            Request::HandBack => {
                let holds = std::mem::take(&mut tunnel.holds);
                self.release(holds, Reason::HandedBack);
            }
            Request::Page { stream, before, at } => {
                let conversation = ConversationId(stream.id);
                let limit = 4 + self.random.below(60);
                let page =
                    self.disk.read(move |view| view.transcript(conversation).page(before, None, limit, at));
                tunnel.replies.push_back(Reply::Page(stream, page));
            }
            Request::Watch { stream, after } => {
                tunnel.feeds.push(Feed {
                    stream,
                    follower: Follower::new(ConversationId(stream.id), after),
                    head: 0,
                });
            }
        }
    }

    pub(super) fn answer(&mut self, tunnel: usize, id: CommandId, result: Result<(), Failure>) {
        let code = result.as_ref().err().map(|failure| failure.code);
        self.random.log(format!(
            "  {} is answered: {}",
            id.0.as_u128(),
            code.map_or("ok".into(), |it| it.to_string())
        ));
        if code == Some(Code::Held) {
            self.random.cover(Situation::HoldRefused);
        }
        match self.tunnels.get_mut(&tunnel) {
            Some(tunnel) => tunnel.replies.push_back(Reply::Answer(id, result)),
            None => self.random.cover(Situation::ReplyLost),
        }
    }

    pub(super) fn feed(&mut self, id: usize, place: usize) {
        let tunnel = self.tunnels.get_mut(&id).expect("it is open");
        let feed = &mut tunnel.feeds[place];
        let mut follower = feed.follower;
        let (event, follower) = self.disk.read(move |view| Ok((follower.advance(view)?, follower)));
        feed.follower = follower;
        feed.head = self.checker.conversation(feed.stream).revision;
        self.random.log(format!("tunnel {id} is fed {} bytes of {}", json_size(&event), name(feed.stream)));
        tunnel.replies.extend(event.map(|event| Reply::Feed(feed.stream, event)));
    }

    /// A controller takes one reply.
    pub(super) fn deliver(&mut self, id: usize) {
        let tunnel = self.tunnels.get_mut(&id).expect("it is open");
        let reply = tunnel.replies.pop_front().expect("one is on its way");
        self.random.log(format!("tunnel {id} delivers a reply"));
        tunnel.requests.extend(self.controllers[tunnel.controller].receive(
            reply,
            &mut self.random,
            &mut self.checker,
        ));
    }

    /// The host sees a tunnel close.
    pub(super) fn close(&mut self, id: usize) {
        let holds = self.lose(id).holds;
        self.release(holds, Reason::Unwatched);
    }

    pub(super) fn lose(&mut self, id: usize) -> Tunnel {
        let tunnel = self.tunnels.remove(&id).expect("it is open");
        self.random.log(format!("tunnel {id} closes"));
        if tunnel.requests.iter().any(|request| matches!(request, Request::Change(_))) {
            self.random.cover(Situation::RequestLost);
        }
        if tunnel.replies.iter().any(|reply| matches!(reply, Reply::Answer(..))) {
            self.random.cover(Situation::ReplyLost);
        }
        if !tunnel.abandoned {
            self.controllers[tunnel.controller].tunnel = None;
        }
        tunnel
    }

    pub(super) fn cut(&mut self) {
        if let Some(&id) = self.random.rng.choice(self.tunnels.keys()) {
            self.close(id);
            self.run_host(INSTANT);
        }
    }

    pub(super) fn stall(&mut self) {
        if let Some((id, tunnel)) = self.random.rng.choice(self.tunnels.iter_mut()) {
            tunnel.stalled_until = self.now + self.random.below(150);
            self.random.log(format!("tunnel {id} stalls until step {}", tunnel.stalled_until));
            self.random.cover(Situation::LinkStalled);
        }
    }

    /// A controller times out and abandons its tunnel. Requests in flight still reach the host later.
    pub(super) fn abandon(&mut self) {
        let who = self.random.below(self.controllers.len());
        if let Some(tunnel) = self.controllers[who].tunnel.take().and_then(|id| self.tunnels.get_mut(&id)) {
            tunnel.abandoned = true;
            tunnel.stalled_until = self.now + self.random.below(150);
            self.random.log(format!("controller {who} gives up its tunnel"));
        }
    }

    /// A controller retries its unanswered commands.
    pub(super) fn repeat(&mut self) {
        let who = self.random.below(self.controllers.len());
        let requests = self.controllers[who].repeat(&mut self.random);
        self.send(who, requests);
    }

    fn release(&mut self, holds: Vec<HoldId>, reason: Reason) {
        for id in holds {
            self.checker.browser.released.insert(id);
            self.host.release(self.hold, id, reason);
        }
    }
}

//! One run of a host: the real runtime on a paused clock, with behaviours that only report their effects.
//! Dropping the host simulates a crash.

use std::{sync::Arc, time::Duration};

use futures_util::future::join_all;
use parking_lot::Mutex;

use super::log::{Disk, SteppedLog};
use crate::{
    actors::{ConversationActor, HoldActor},
    api::Receipts,
    events::{
        CommandId, DeviceId, Digest, HoldId, Kind, Revision, StreamId,
        conversation::{Command, Conversation, Event, Process, Report},
        hold::{self, Hold, Holder},
    },
    protocol::Failure,
    runtime::{Behaviour, Handle, NoSignal, Outcome, Priority, Registry, Rejection},
    store::Cause,
};

/// Something that the host did, as seen from outside.
pub enum HostOutput {
    /// Recovery is over, and tunnels may open.
    Started,
    Effect(StreamId, Revision, Event),
    /// A new driver, started by this revision, looks for the agent that the state has.
    Sought(StreamId, Revision, Box<Conversation>),
    /// The host told the browser who holds it.
    Holder(Option<Holder>),
    /// An actor lost its in-memory state, and with it its agent's driver.
    Gone(StreamId),
    /// An actor panicked. The runtime catches panics, so the simulation has to be told.
    Panicked,
    /// A repeat was answered from the log.
    Recalled,
    Answered {
        tunnel: usize,
        id: CommandId,
        result: Result<(), Failure>,
    },
    Reported {
        stream: StreamId,
        launch: Revision,
        stored: bool,
    },
}

#[derive(Clone, Default)]
pub struct Outputs(Arc<Mutex<Vec<HostOutput>>>);

impl Outputs {
    fn send(&self, output: HostOutput) {
        self.0.lock().push(output);
    }

    fn outcome<B: Behaviour>(&self, outcome: Outcome<B>) -> Result<(), Failure>
    where
        Rejection<B>: Into<Failure>,
    {
        if outcome.as_ref().is_ok_and(|committed| committed.repeated) {
            self.send(HostOutput::Recalled);
        }
        Ok(outcome.map(drop)?)
    }
}

pub struct Host {
    system: actix::SystemRunner,
    pub log: Arc<SteppedLog>,
    pub started: bool,
    conversations: Arc<Registry<Probe<Conversation>>>,
    holds: Arc<Registry<Probe<Hold>>>,
    receipts: Arc<Receipts>,
    outputs: Outputs,
}

impl Host {
    /// Starts a host, and recovers those of `streams` that the store marks unfinished.
    pub fn start(disk: &Disk, streams: &[StreamId]) -> Self {
        let system = actix::System::with_tokio_rt(|| {
            tokio::runtime::Builder::new_current_thread().enable_time().start_paused(true).build().unwrap()
        });
        let log = Arc::new(SteppedLog::new(disk));
        let outputs = Outputs::default();
        let (conversations, holds) = system.block_on(async {
            (Registry::new(log.clone(), outputs.clone()), Registry::new(log.clone(), outputs.clone()))
        });
        let host =
            Self { system, log, started: false, conversations, holds, receipts: Arc::default(), outputs };

        let unfinished = disk.read(|view| view.unfinished());
        let of = |kind| unfinished.iter().filter(move |it| it.kind == kind && streams.contains(it));
        let conversations = join_all(of(Kind::Conversation).map(|&it| host.conversations.get(it).load()));
        let holds = join_all(of(Kind::Hold).map(|&it| host.holds.get(it).load()));
        host.spawn(async move {
            drop((conversations.await, holds.await));
            HostOutput::Started
        });
        host
    }

    /// Runs the host for `time`. A paused clock advances only when no task can run, so all pending work is done.
    pub fn run_for(&self, time: Duration) -> Vec<HostOutput> {
        self.log.clock.advance(time);
        self.system.block_on(async { tokio::time::sleep(time).await });
        std::mem::take(&mut self.outputs.0.lock())
    }

    pub fn change(&self, tunnel: usize, device: DeviceId, id: CommandId, stream: StreamId, command: Command) {
        let actor = self.conversations.get(stream);
        let receipts = self.receipts.clone();
        let outputs = self.outputs.clone();
        self.spawn(async move {
            let change = async { outputs.outcome(actor.call(command, cause(device, id)).await) };
            HostOutput::Answered {
                tunnel,
                id,
                result: receipts.once((id, Digest::default()), change).await.map(drop),
            }
        });
    }

    pub fn take(&self, tunnel: usize, stream: StreamId, holder: Holder, resume: Option<HoldId>) {
        let id = CommandId(holder.id.0);
        let outputs = self.outputs.clone();
        let actor = self.holds.get(stream);
        let cause = cause(holder.device, id);
        let outcome = actor.call(hold::Command::Take { holder, resume }, cause);
        self.spawn(
            async move { HostOutput::Answered { tunnel, id, result: outputs.outcome(outcome.await) } },
        );
    }

    pub fn release(&self, stream: StreamId, id: HoldId, reason: hold::Reason) {
        drop(self.holds.get(stream).call_as_host(hold::Command::Release { id: Some(id), reason }));
    }

    pub fn send_command(&self, stream: StreamId, command: Command) {
        drop(self.conversations.get(stream).call_as_host(command));
    }

    pub fn report(&self, stream: StreamId, launch: Revision, report: Report) {
        let outcome = self.conversations.get(stream).call_as_host(Command::Report { launch, report });
        self.spawn(async move { HostOutput::Reported { stream, launch, stored: outcome.await.is_ok() } });
    }

    fn spawn(&self, work: impl Future<Output = HostOutput> + 'static) {
        let outputs = self.outputs.clone();
        self.system.runtime().spawn(async move { outputs.send(work.await) });
    }
}

fn cause(device: DeviceId, id: CommandId) -> Cause {
    Cause { device: Some(device), command: Some((id, Digest::default())), ..Cause::default() }
}

/// A stand-in for the behaviour of machine `M`. It uses the real behaviour's priorities.
struct Probe<M> {
    stream: StreamId,
    outputs: Outputs,
    state: M,
}

impl Behaviour for Probe<Conversation> {
    type Machine = Conversation;
    type Env = Outputs;
    type Signal = NoSignal;

    fn new(outputs: &Outputs, me: Handle<Self>) -> Self {
        Self { stream: me.stream, outputs: outputs.clone(), state: Conversation::default() }
    }

    fn priority(command: &Command) -> Priority {
        ConversationActor::priority(command)
    }

    fn react(&mut self, event: &Event, revision: Revision, state: &Conversation) {
        self.state.process = state.process.clone();
        self.outputs.send(HostOutput::Effect(self.stream, revision, event.clone()));
        if let Event::AgentSought = event {
            self.outputs.send(HostOutput::Sought(self.stream, revision, Box::new(state.clone())));
        }
    }

    fn is_live(&self) -> bool {
        self.state.process != Process::Off
    }
}

impl Behaviour for Probe<Hold> {
    type Machine = Hold;
    type Env = Outputs;
    type Signal = NoSignal;

    fn new(outputs: &Outputs, me: Handle<Self>) -> Self {
        Self { stream: me.stream, outputs: outputs.clone(), state: Hold::default() }
    }

    fn priority(command: &hold::Command) -> Priority {
        HoldActor::priority(command)
    }

    fn publish(&mut self, state: &Hold) {
        self.state = state.clone();
        self.outputs.send(HostOutput::Holder(state.holder.clone()));
    }

    fn is_live(&self) -> bool {
        self.state.holder.is_some()
    }
}

impl<M> Drop for Probe<M> {
    fn drop(&mut self) {
        self.outputs.send(if std::thread::panicking() {
            HostOutput::Panicked
        } else {
            HostOutput::Gone(self.stream)
        });
    }
}

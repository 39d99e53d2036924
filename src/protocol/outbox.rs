//! The frames that wait for a link's wire. Small ones go first, and from the task that makes them
//! if the wire has room, so that a key or its echo waits for no other task.

use std::{
    collections::VecDeque,
    future::poll_fn,
    task::{Context, Poll, Waker, ready},
};

use parking_lot::Mutex;
use tokio::sync::oneshot;

use super::{Failure, frame::Frame, link::MAX_CHANNELS, noise::Writer};

/// A frame up to this size is sent ahead of larger ones.
pub const SMALL: usize = 2 << 10;
/// Frames that may wait to be sent. Data needs one place a channel, or about 4,000 if it is offered a byte at a time.
const MAX_WAITING: usize = 32 * MAX_CHANNELS;

/// A frame, and who waits for it to be sent.
type Outgoing = (Frame, Option<oneshot::Sender<()>>);

pub struct Outbox(Mutex<State>);

pub enum Refusal {
    Full,
    Stopped,
}

#[derive(Default)]
struct State {
    writer: Option<Writer>,
    small: VecDeque<Outgoing>,
    large: VecDeque<Outgoing>,
    /// The wire has been given this one, and has yet to take all of it.
    unflushed: Option<Outgoing>,
    /// Of the task in [`Outbox::run`], which goes on with whatever others could not send.
    runner: Option<Waker>,
    stopped: bool,
}

impl Outbox {
    pub fn new(writer: Writer) -> Self {
        Self(Mutex::new(State { writer: Some(writer), ..State::default() }))
    }

    /// Returns once the wire has taken it.
    pub async fn send(&self, frame: Frame) -> Result<(), Refusal> {
        let taken = {
            let mut state = self.0.lock();
            let small = !matches!(&frame, Frame::Data(_, payload, _) if payload.len() > SMALL);
            if state.push(frame, small)? {
                return Ok(());
            }
            state.receipt(small)
        };
        taken.await.or(Err(Refusal::Stopped))
    }

    pub fn post(&self, frame: Frame) -> Result<(), Refusal> {
        self.0.lock().push(frame, true).map(drop)
    }

    /// Sends until it is stopped, or the wire fails.
    pub async fn run(&self) {
        poll_fn(|context| {
            let mut state = self.0.lock();
            state.runner.get_or_insert_with(|| context.waker().clone()).clone_from(context.waker());
            let _ = state.advance(context);
            if state.stopped { Poll::Ready(()) } else { Poll::Pending }
        })
        .await
    }

    /// Gives the task in [`Outbox::run`] a turn.
    pub fn rouse(&self) {
        self.0.lock().runner.iter().for_each(Waker::wake_by_ref);
    }

    /// Drops what waits, and takes no more.
    pub fn stop(&self) {
        self.0.lock().stop();
    }

    /// Stops, and gives up the wire for a farewell.
    pub fn take_writer(&self) -> Option<Writer> {
        let mut state = self.0.lock();
        state.stop();
        state.writer.take()
    }
}

impl State {
    /// True if the wire has taken it already.
    fn push(&mut self, frame: Frame, small: bool) -> Result<bool, Refusal> {
        let queue = if small { &mut self.small } else { &mut self.large };
        if self.stopped {
            return Err(Refusal::Stopped);
        } else if queue.len() >= MAX_WAITING {
            return Err(Refusal::Full);
        }
        queue.push_back((frame, None));
        Ok(match self.runner.clone() {
            Some(runner) if self.large.is_empty() => {
                self.advance(&mut Context::from_waker(&runner)).is_ready() && !self.stopped
            }
            runner => {
                runner.into_iter().for_each(Waker::wake);
                false
            }
        })
    }

    /// Tells when the wire has taken the frame that was pushed last.
    fn receipt(&mut self, small: bool) -> oneshot::Receiver<()> {
        let queue = if small { &mut self.small } else { &mut self.large };
        let (sent, taken) = oneshot::channel();
        if let Some((_, waiter)) = queue.back_mut().or(self.unflushed.as_mut()) {
            *waiter = Some(sent);
        }
        taken
    }

    /// Ready once nothing waits.
    fn advance(&mut self, context: &mut Context) -> Poll<()> {
        if ready!(self.write(context)).is_err() {
            self.stop();
        }
        Poll::Ready(())
    }

    fn write(&mut self, context: &mut Context) -> Poll<Result<(), Failure>> {
        while let Some(writer) = &mut self.writer {
            if self.unflushed.is_some() {
                ready!(writer.poll_flush(context))?;
                self.unflushed.take().and_then(|(_, sent)| sent).map(|sent| sent.send(()));
            }
            let queue = if self.small.is_empty() { &mut self.large } else { &mut self.small };
            let Some((frame, _)) = queue.front() else { break };
            ready!(writer.poll_write(context, frame))?;
            self.unflushed = queue.pop_front();
        }
        Poll::Ready(Ok(()))
    }

    fn stop(&mut self) {
        self.runner.take().into_iter().for_each(Waker::wake);
        *self = Self { writer: self.writer.take(), stopped: true, ..Self::default() };
    }
}

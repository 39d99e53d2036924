//! The queue of frames that a link has yet to send. Small frames go first. If the wire has room, the task
//! that queues one also writes it, so that a keystroke or its echo waits for no other task.
//! On a paced link, the other frames also wait for room in the [`Pacer`]'s window.

use std::{
    collections::VecDeque,
    future::poll_fn,
    task::{Context, Poll, Waker, ready},
};

use parking_lot::Mutex;
use tokio::sync::oneshot;

use super::{
    Failure,
    frame::{Frame, MAX_CHANNELS, OVERHEAD},
    noise::Writer,
    pacer::Pacer,
};

/// A frame up to this size is sent ahead of larger ones.
pub const SMALL: usize = 2 << 10;
/// The most frames in one queue. A channel's data needs one slot, or about 4,000 if offered a byte at a time.
const MAX_WAITING: usize = 32 * MAX_CHANNELS;

/// A frame, and the sender to notify once it has been sent.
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
    /// The frame that has been written to the wire but not yet flushed.
    unflushed: Option<Outgoing>,
    /// Wakes the task in [`Outbox::run`], which sends the frames that other tasks could not.
    runner: Option<Waker>,
    stopped: bool,
    pacer: Option<Pacer>,
}

impl Outbox {
    pub fn new(writer: Writer, paced: bool) -> Self {
        Self(Mutex::new(State { writer: Some(writer), pacer: paced.then(Pacer::new), ..State::default() }))
    }

    /// Returns `None` unless the link is paced.
    pub fn with_pacer<T>(&self, read: impl FnOnce(&mut Pacer) -> T) -> Option<T> {
        self.0.lock().pacer.as_mut().map(read)
    }

    pub fn pong_received(&self) {
        if self.with_pacer(Pacer::pong_received).is_some() {
            self.wake_runner();
        }
    }

    /// Queues a frame, and returns once the wire has accepted it.
    pub async fn send(&self, frame: Frame) -> Result<(), Refusal> {
        let taken = {
            let mut state = self.0.lock();
            let small = match &frame {
                Frame::Data(channel, payload, _) => {
                    payload.len() <= SMALL && state.pacer.as_ref().is_none_or(|it| it.admits_small(*channel))
                }
                _ => true,
            };
            if state.push(frame, small)? {
                return Ok(());
            }
            state.notify_when_sent(small)
        };
        taken.await.or(Err(Refusal::Stopped))
    }

    /// Queues a small frame without waiting for it to be sent.
    pub fn post(&self, frame: Frame) -> Result<(), Refusal> {
        self.0.lock().push(frame, true).map(drop)
    }

    /// Sends frames until the outbox is stopped or the wire fails.
    pub async fn run(&self) {
        poll_fn(|context| {
            let mut state = self.0.lock();
            state.runner.get_or_insert_with(|| context.waker().clone()).clone_from(context.waker());
            let _ = state.advance(context);
            if state.stopped { Poll::Ready(()) } else { Poll::Pending }
        })
        .await
    }

    /// Wakes the task in [`Outbox::run`].
    pub fn wake_runner(&self) {
        self.0.lock().runner.iter().for_each(Waker::wake_by_ref);
    }

    /// Drops the queued frames and refuses new ones.
    pub fn stop(&self) {
        self.0.lock().stop();
    }

    /// Stops the outbox and returns the writer, so that the caller can send a final `Bye`.
    pub fn take_writer(&self) -> Option<Writer> {
        let mut state = self.0.lock();
        state.stop();
        state.writer.take()
    }
}

impl State {
    /// Queues a frame and tries to send it. Returns true if the wire has already accepted it.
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

    /// Returns a receiver that completes when the wire has accepted the frame that was pushed last.
    fn notify_when_sent(&mut self, small: bool) -> oneshot::Receiver<()> {
        let queue = if small { &mut self.small } else { &mut self.large };
        let (sent, taken) = oneshot::channel();
        if let Some((_, waiter)) = queue.back_mut().or(self.unflushed.as_mut()) {
            *waiter = Some(sent);
        }
        taken
    }

    /// Writes queued frames. Ready once none is left that may go now.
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
                if let Some((_, Some(sent))) = self.unflushed.take() {
                    let _ = sent.send(());
                }
            }
            if self.pacer.as_ref().is_some_and(Pacer::wants_ping)
                && !matches!(self.small.front(), Some((Frame::Ping, _)))
            {
                self.small.push_front((Frame::Ping, None));
            }
            let has_room = self.pacer.as_ref().is_none_or(Pacer::has_room);
            let queue = if self.small.is_empty() && has_room { &mut self.large } else { &mut self.small };
            let Some((frame, _)) = queue.front() else { break };
            ready!(writer.poll_write(context, frame))?;
            match (&mut self.pacer, frame) {
                (Some(pacer), Frame::Data(channel, payload, _)) => {
                    pacer.data_sent(*channel, payload.len() + OVERHEAD)
                }
                (Some(pacer), Frame::Ping) => pacer.ping_sent(),
                _ => {}
            }
            self.unflushed = queue.pop_front();
        }
        Poll::Ready(Ok(()))
    }

    fn stop(&mut self) {
        self.runner.take().into_iter().for_each(Waker::wake);
        *self = Self { writer: self.writer.take(), stopped: true, ..Self::default() };
    }
}

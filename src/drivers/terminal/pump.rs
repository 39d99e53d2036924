//! Reads one PTY into its output. A flood is read by the terminal's own thread, which may have to wait.
//! A trickle is read on the thread of the tunnels, which spares each key's echo a hand-off.

use std::{
    fs::File,
    future::poll_fn,
    io::{self, ErrorKind, Read},
    path::{Path, PathBuf},
    sync::Arc,
    time::{Duration, Instant},
};

use rustix::{
    event::{PollFd, PollFlags, Timespec, poll},
    process::{self, Pid, WaitOptions},
};
use tokio::io::Interest;

use super::{
    Session,
    escapes::{Modes, RELEASE_INPUT},
    keeper::{self, Handover, SPOOL, TAIL_BYTES},
    output::Writer,
};
use crate::drivers::ready;

const BATCH: usize = 63 << 10;
/// A read of this much means that more is coming, so it is gathered for a moment. An echo never waits.
const BUSY: usize = 1 << 10;
const GATHER: Duration = Duration::from_millis(2);
/// This long after the last busy read, a flood is over.
const CALM: Duration = Duration::from_millis(50);

pub fn start(session: Arc<Session>, dir: PathBuf) {
    let output = session.output.clone();
    let name = "terminal".to_owned();
    let work = move || {
        let mut writer = session.output.writer();
        take_spool(&dir, &mut writer);
        if let Some(handover) = session.handover.clone() {
            let pump = Pump { handover, writer, modes: session.output.snapshot().modes, grabber: None };
            // The tunnels' thread goes only when the host does, and the terminal is then the next host's.
            let Some(()) = pump.run(&session) else { return };
        }
        session.output.end(keeper::exit_code(&dir));
        // The keeper is this process's child, unless an earlier host started it.
        session
            .handover
            .as_ref()
            .and_then(|it| it.pid)
            .map(|keeper| process::waitpid(Some(keeper), WaitOptions::empty()));
    };
    if let Err(error) = std::thread::Builder::new().name(name).spawn(work) {
        tracing::error!("cannot read a terminal: {error}");
        output.end(None);
    }
}

fn take_spool(dir: &Path, writer: &mut Writer) {
    let (Ok(mut spool), mut buffer) = (File::open(dir.join(SPOOL)), vec![0; BATCH]) else { return };
    let _ = std::fs::remove_file(dir.join(SPOOL));
    while let Ok(read @ 1..) = spool.read(&mut buffer) {
        writer.write(&buffer[..read]);
        writer.make_room();
    }
}

struct Pump {
    handover: Arc<Handover>,
    writer: Writer,
    modes: Modes,
    /// The process group that has the mouse or the keyboard in a special mode, and how many such modes it found on.
    /// A shell may keep the keypad for itself while a program takes more.
    grabber: Option<(Pid, usize)>,
}

impl Pump {
    /// Until the keeper has gone and the PTY is empty.
    fn run(mut self, session: &Session) -> Option<()> {
        let handover = self.handover.clone();
        let mut buffer = vec![0; BATCH];
        let mut busy_until = Instant::now();
        self.note_grabber(0);
        // A PTY whose program has closed it is always ready, with an error.
        let mut open = true;
        loop {
            let mut waits =
                [PollFd::new(&handover.keeper, PollFlags::IN), PollFd::new(&handover.pty, PollFlags::IN)];
            let _ = poll(&mut waits[..1 + usize::from(open)], None);
            if !waits[0].revents().is_empty() {
                break;
            }
            let read = self.pass_on(&mut buffer);
            open = read.is_some();
            if read >= Some(BUSY) {
                busy_until = Instant::now() + CALM;
            } else if let Some(tunnels) =
                session.tunnels.get().filter(|_| open && Instant::now() > busy_until)
            {
                let (done, back) = std::sync::mpsc::channel();
                tunnels.spawn(async move {
                    let _ = self.trickle().await;
                    let _ = done.send(self);
                });
                self = back.recv().ok()?;
            }
        }
        let mut left = TAIL_BYTES as usize;
        while let Some(read @ 1..) = self.pass_on(&mut buffer).filter(|_| left > 0) {
            left = left.saturating_sub(read);
        }
        Some(())
    }

    /// McpTokens on small reads, without ever waiting for room, until there is anything else to do.
    async fn trickle(&mut self) -> io::Result<()> {
        let pty = ready::watch(&self.handover.pty, Interest::READABLE)?;
        let keeper = ready::watch(&self.handover.keeper, Interest::READABLE)?;
        let mut buffer = [0; BUSY];
        let mut total = 0;
        while total < BATCH {
            let mut ready = tokio::select! {
                biased;
                ready = poll_fn(|context| pty.poll_read_ready(context)) => ready?,
                _ = poll_fn(|context| keeper.poll_read_ready(context)) => break,
            };
            let Ok(read) = ready.try_io(|_| (&self.handover.pty).read(&mut buffer)) else { continue };
            let read = read?;
            self.track_modes(&buffer[..read]);
            self.writer.echo(&buffer[..read]).await;
            total += read;
            if !(1..BUSY).contains(&read) {
                break;
            }
            // A short read has emptied it, which spares a read that finds nothing.
            ready.clear_ready();
        }
        Ok(())
    }

    /// McpTokens on what there is to read, and says how much. `None` if nothing has the PTY open.
    fn pass_on(&mut self, buffer: &mut [u8]) -> Option<usize> {
        let mut pty = &self.handover.pty;
        let began = Instant::now();
        let mut filled = 0;
        let open = loop {
            match pty.read(&mut buffer[filled..]) {
                Ok(read @ 1..) => filled += read,
                Err(error) if matches!(error.kind(), ErrorKind::WouldBlock | ErrorKind::Interrupted) => {
                    let wait = Timespec::try_from(GATHER.saturating_sub(began.elapsed())).unwrap_or_default();
                    if filled < BUSY || poll(&mut [PollFd::new(pty, PollFlags::IN)], Some(&wait)) == Ok(0) {
                        break true;
                    }
                }
                _ => break false,
            }
            if filled < BUSY || filled == buffer.len() || began.elapsed() > GATHER {
                break true;
            }
        };
        if filled > 0 {
            self.track_modes(&buffer[..filled]);
            self.writer.write(&buffer[..filled]);
            self.writer.make_room();
        }
        (open || filled > 0).then_some(filled)
    }

    /// A program that is killed cannot turn its modes off, and the shell would get mouse reports as typing.
    fn track_modes(&mut self, bytes: &[u8]) {
        let dead = self
            .grabber
            .take_if(|(group, _)| process::test_kill_process_group(*group) == Err(rustix::io::Errno::SRCH));
        let mut before = self.modes.grabs();
        self.modes.scan(bytes);
        if dead.is_some_and(|(_, found)| self.modes.grabs() > found) {
            self.writer.write(RELEASE_INPUT.as_bytes());
            self.modes.scan(RELEASE_INPUT.as_bytes());
            self.modes.scan(bytes);
            before = 0;
        }
        self.note_grabber(before);
    }

    fn note_grabber(&mut self, before: usize) {
        let grabs = self.modes.grabs();
        self.grabber.take_if(|(_, found)| grabs <= *found);
        if grabs > before
            && let Ok(group) = rustix::termios::tcgetpgrp(&self.handover.pty)
        {
            self.grabber = self.grabber.filter(|(grabber, _)| *grabber == group).or(Some((group, before)));
        }
    }
}

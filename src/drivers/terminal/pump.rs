//! Copies a PTY's output to its storage. Heavy output is read on the terminal's own thread, which may block.
//! Light output is read on the tunnels' thread, which saves a thread switch for each key's echo.

use std::{
    borrow::Cow,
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
    handover::{self, Handover},
    keeper::{SPOOL, TAIL_BYTES},
    output::Writer,
};
use crate::drivers::ready;

const BATCH: usize = 63 << 10;
/// A read of this size suggests that more is coming, so it is batched briefly. An echo is never delayed.
const LARGE_READ: usize = 1 << 10;
const BATCH_WAIT: Duration = Duration::from_millis(2);
/// Output counts as light again this long after the last large read.
const QUIET_PERIOD: Duration = Duration::from_millis(50);

pub fn start(session: Arc<Session>, dir: PathBuf) {
    let output = session.output.clone();
    let name = "terminal".to_owned();
    let work = move || {
        let mut writer = session.output.writer();
        take_spool(&dir, &mut writer);
        if let Some(handover) = session.handover.clone() {
            let pump = Pump { handover, writer, modes: session.output.snapshot().modes, mode_owner: None };
            // The tunnels' thread ends only with the host, and the next host then takes over the terminal.
            let Some(()) = pump.run(&session) else { return };
        }
        session.output.end(handover::exit_code(&dir));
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
    let Ok(mut spool) = File::open(dir.join(SPOOL)) else { return };
    let mut buffer = vec![0; BATCH];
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
    /// The process group that enabled special input modes, and how many were on before it did. A shell may
    /// keep the keypad mode on for itself while a program enables more.
    mode_owner: Option<(Pid, usize)>,
}

impl Pump {
    /// Runs until the keeper has exited and the PTY is empty.
    fn run(mut self, session: &Session) -> Option<()> {
        let handover = self.handover.clone();
        let mut buffer = vec![0; BATCH];
        let mut busy_until = Instant::now();
        self.track_mode_owner(0);
        // A PTY whose program has closed it is always ready, with an error.
        let mut open = true;
        loop {
            let mut waits =
                [PollFd::new(&handover.keeper, PollFlags::IN), PollFd::new(&handover.pty, PollFlags::IN)];
            let _ = poll(&mut waits[..1 + usize::from(open)], None);
            if !waits[0].revents().is_empty() {
                break;
            }
            let read = self.forward_batch(&mut buffer);
            open = read.is_some();
            if read >= Some(LARGE_READ) {
                busy_until = Instant::now() + QUIET_PERIOD;
            } else if let Some(tunnels) =
                session.tunnels.get().filter(|_| open && Instant::now() > busy_until)
            {
                let (done, back) = std::sync::mpsc::channel();
                tunnels.spawn(async move {
                    let _ = self.forward_small_reads().await;
                    let _ = done.send(self);
                });
                self = back.recv().ok()?;
            }
        }
        let mut left = TAIL_BYTES as usize;
        while let Some(read @ 1..) = self.forward_batch(&mut buffer).filter(|_| left > 0) {
            left = left.saturating_sub(read);
        }
        Some(())
    }

    /// Forwards small reads without back-pressure, until the output gets heavy or the keeper exits.
    async fn forward_small_reads(&mut self) -> io::Result<()> {
        let pty = ready::watch(&self.handover.pty, Interest::READABLE)?;
        let keeper = ready::watch(&self.handover.keeper, Interest::READABLE)?;
        let mut buffer = [0; LARGE_READ];
        let mut total = 0;
        while total < BATCH {
            let mut ready = tokio::select! {
                biased;
                ready = poll_fn(|context| pty.poll_read_ready(context)) => ready?,
                _ = poll_fn(|context| keeper.poll_read_ready(context)) => break,
            };
            let Ok(read) = ready.try_io(|_| (&self.handover.pty).read(&mut buffer)) else { continue };
            let read = read?;
            let bytes = self.track_modes(&buffer[..read]);
            self.writer.echo(&bytes).await;
            total += read;
            if !(1..LARGE_READ).contains(&read) {
                break;
            }
            // A short read has emptied the PTY, so skip the read that would find nothing.
            ready.clear_ready();
        }
        Ok(())
    }

    /// Forwards the available output, and returns its size. Returns `None` if nothing has the PTY open.
    fn forward_batch(&mut self, buffer: &mut [u8]) -> Option<usize> {
        let mut pty = &self.handover.pty;
        let began = Instant::now();
        let mut filled = 0;
        let open = loop {
            match pty.read(&mut buffer[filled..]) {
                Ok(read @ 1..) => filled += read,
                Err(error) if matches!(error.kind(), ErrorKind::WouldBlock | ErrorKind::Interrupted) => {
                    let wait =
                        Timespec::try_from(BATCH_WAIT.saturating_sub(began.elapsed())).unwrap_or_default();
                    if filled < LARGE_READ
                        || poll(&mut [PollFd::new(pty, PollFlags::IN)], Some(&wait)) == Ok(0)
                    {
                        break true;
                    }
                }
                _ => break false,
            }
            if filled < LARGE_READ || filled == buffer.len() || began.elapsed() > BATCH_WAIT {
                break true;
            }
        };
        if filled > 0 {
            let bytes = self.track_modes(&buffer[..filled]);
            self.writer.write(&bytes);
            self.writer.make_room();
        }
        (open || filled > 0).then_some(filled)
    }

    /// Resets the input modes that a killed program left on, or the shell would get mouse reports as typing.
    /// Returns the output to forward, which begins with `read`.
    fn track_modes<'a>(&mut self, read: &'a [u8]) -> Cow<'a, [u8]> {
        let dead = self
            .mode_owner
            .take_if(|(group, _)| process::test_kill_process_group(*group) == Err(rustix::io::Errno::SRCH));
        let mut bytes = Cow::Borrowed(read);
        if dead.is_some() {
            // The program may have turned its modes off and exited since `read` was taken.
            let _ = (&self.handover.pty).take((BATCH - read.len()) as u64).read_to_end(bytes.to_mut());
        }
        let mut before = self.modes.input_mode_count();
        self.modes.scan(&bytes);
        if dead.is_some_and(|(_, found)| self.modes.input_mode_count() > found) {
            self.writer.write(RELEASE_INPUT.as_bytes());
            self.modes.scan(RELEASE_INPUT.as_bytes());
            self.modes.scan(&bytes);
            before = 0;
        }
        self.track_mode_owner(before);
        bytes
    }

    fn track_mode_owner(&mut self, before: usize) {
        let input_mode_count = self.modes.input_mode_count();
        self.mode_owner.take_if(|(_, found)| input_mode_count <= *found);
        if input_mode_count > before
            && let Ok(group) = rustix::termios::tcgetpgrp(&self.handover.pty)
        {
            self.mode_owner =
                self.mode_owner.filter(|(mode_owner, _)| *mode_owner == group).or(Some((group, before)));
        }
    }
}

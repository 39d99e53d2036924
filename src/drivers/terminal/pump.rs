//! The thread that reads one PTY into its output.

use std::{
    fs::File,
    io::{ErrorKind, Read},
    path::{Path, PathBuf},
    sync::Arc,
    time::{Duration, Instant},
};

use rustix::{
    event::{PollFd, PollFlags, Timespec, poll},
    process::{self, Pid, WaitOptions},
};

use super::{
    Session,
    escapes::{Modes, RELEASE_INPUT},
    keeper::{self, Handover, LAST_WORDS, SPOOL},
    output::Writer,
};

const BATCH: usize = 64 << 10;
/// A read of this much means that more is coming, so it is gathered for a moment. An echo never waits.
const BUSY: usize = 1 << 10;
const GATHER: Duration = Duration::from_millis(2);

pub fn start(session: Arc<Session>, dir: PathBuf, handover: Option<Handover>) {
    let (output, name) = (session.output.clone(), "terminal".to_owned());
    let work = move || {
        let mut writer = session.output.writer();
        take_spool(&dir, &mut writer);
        if let Some(handover) = &handover {
            let modes = session.output.snapshot().modes;
            Pump { handover, writer, modes, grabber: None }.run();
        }
        session.output.end(keeper::exit_code(&dir));
        // The keeper is this process's child, unless an earlier host started it.
        handover.and_then(|it| it.pid).map(|keeper| process::waitpid(Some(keeper), WaitOptions::empty()));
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
    }
}

struct Pump<'a> {
    handover: &'a Handover,
    writer: Writer,
    modes: Modes,
    /// The process group that has the mouse or the keyboard in a special mode.
    grabber: Option<Pid>,
}

impl Pump<'_> {
    fn run(mut self) {
        let (Handover { pty, keeper, .. }, mut buffer) = (self.handover, vec![0; BATCH]);
        self.note_grabber();
        // A PTY whose program has closed it is always ready, with an error.
        let mut open = true;
        loop {
            let mut waits = [PollFd::new(keeper, PollFlags::IN), PollFd::new(pty, PollFlags::IN)];
            let _ = poll(&mut waits[..1 + usize::from(open)], None);
            if !waits[0].revents().is_empty() {
                break;
            }
            open = self.pass_on(&mut buffer).is_some();
        }
        let mut left = LAST_WORDS as usize;
        while let Some(read @ 1..) = self.pass_on(&mut buffer).filter(|_| left > 0) {
            left = left.saturating_sub(read);
        }
    }

    /// Passes on what there is to read, and says how much. `None` if nothing has the PTY open.
    fn pass_on(&mut self, buffer: &mut [u8]) -> Option<usize> {
        let (mut pty, began, mut filled) = (&self.handover.pty, Instant::now(), 0);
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
            self.publish(&buffer[..filled]);
        }
        (open || filled > 0).then_some(filled)
    }

    /// A program that is killed cannot turn its modes off, and the shell would get mouse reports as typing.
    fn publish(&mut self, bytes: &[u8]) {
        let dead = self
            .grabber
            .take_if(|group| process::test_kill_process_group(*group) == Err(rustix::io::Errno::SRCH));
        self.modes.scan(bytes);
        if dead.is_some() && self.modes.grab_input() {
            self.writer.write(RELEASE_INPUT.as_bytes());
            self.modes.scan(RELEASE_INPUT.as_bytes());
            self.modes.scan(bytes);
        }
        self.note_grabber();
        self.writer.write(bytes);
    }

    fn note_grabber(&mut self) {
        let foreground = || rustix::termios::tcgetpgrp(&self.handover.pty).ok();
        self.grabber = if self.modes.grab_input() { self.grabber.or_else(foreground) } else { None };
    }
}

//! A line on standard error that says how far a long operation has come. A short one shows nothing.

use std::{
    io::{IsTerminal, stderr},
    time::{Duration, Instant},
};

use crate::protocol::log::Progress;

const REDRAW: Duration = Duration::from_millis(200);
/// Where standard error is no terminal, each report is a line of its own.
const REPORT: Duration = Duration::from_secs(5);

pub struct Meter {
    doing: &'static str,
    terminal: bool,
    since: Instant,
    drawn: bool,
}

impl Meter {
    pub fn new(doing: &'static str) -> Self {
        Self { doing, terminal: stderr().is_terminal(), since: Instant::now(), drawn: false }
    }

    pub fn show(&mut self, Progress { done, total }: Progress) {
        if self.since.elapsed() >= if self.terminal { REDRAW } else { REPORT } {
            let line =
                format!("{}: {}%", self.doing, (u128::from(done) * 100 / u128::from(total.max(1))).min(100));
            if self.terminal {
                eprint!("\r{line}\x1b[K")
            } else {
                eprintln!("{line}")
            }
            (self.since, self.drawn) = (Instant::now(), self.terminal);
        }
    }
}

impl Drop for Meter {
    fn drop(&mut self) {
        if self.drawn {
            eprint!("\r\x1b[K");
        }
    }
}

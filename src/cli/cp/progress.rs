//! A line on standard error that says how far a copy has come, and how fast.

use std::{
    io::{IsTerminal, stderr},
    time::{Duration, Instant},
};

const REDRAW: Duration = Duration::from_millis(200);
const MIB: f64 = (1 << 20) as f64;

pub struct Progress {
    pub total: u64,
    /// When this attempt began, and from where.
    start: (Instant, u64),
    drawn: Option<Instant>,
}

impl Progress {
    pub fn new() -> Self {
        Self { total: 0, start: (Instant::now(), 0), drawn: None }
    }

    pub fn begin(&mut self, offset: u64, total: u64) {
        (self.start, self.total) = ((Instant::now(), offset), total);
    }

    pub fn reach(&mut self, offset: u64) {
        if (offset == self.total || self.drawn.is_none_or(|drawn| drawn.elapsed() > REDRAW))
            && stderr().is_terminal()
        {
            let percent = offset * 100 / self.total.max(1);
            let rate = offset.saturating_sub(self.start.1) as f64 / self.start.0.elapsed().as_secs_f64();
            eprint!(
                "\r{percent:3}%  {:.1} of {:.1} MiB  {:.1} MiB/s\x1b[K",
                offset as f64 / MIB,
                self.total as f64 / MIB,
                rate / MIB
            );
            self.drawn = Some(Instant::now());
        }
    }
}

impl Drop for Progress {
    fn drop(&mut self) {
        self.drawn.inspect(|_| eprintln!());
    }
}

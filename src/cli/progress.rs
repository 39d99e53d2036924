//! Shows the progress of long operations and of copies on standard error.

use std::{
    fmt::Write,
    time::{Duration, Instant},
};

use indicatif::{ProgressBar, ProgressDrawTarget, ProgressState, ProgressStyle};

use crate::protocol::log::Progress;

const REDRAWS_PER_SECOND: u8 = 5;
/// An operation that ends sooner than this shows no progress.
const SHOW_AFTER: Duration = Duration::from_millis(200);
/// The interval between lines when standard error cannot be redrawn, such as on a pipe.
const LINE_EVERY: Duration = Duration::from_secs(5);
const MIB: f64 = (1 << 20) as f64;

/// The percentage of a long operation. In a terminal it is one line, which is erased on drop.
pub struct Meter {
    bar: ProgressBar,
    last_line: Instant,
}

impl Meter {
    /// An empty label hides the progress.
    pub fn new(label: &'static str) -> Self {
        let bar = new_bar().with_style(style("{prefix}: {percent}%")).with_prefix(label);
        Self { bar, last_line: Instant::now() }
    }

    pub fn show(&mut self, Progress { done, total }: Progress) {
        if self.bar.elapsed() < SHOW_AFTER || self.bar.prefix().is_empty() {
            return;
        }
        self.bar.update(|state| {
            state.set_len(total.max(1));
            state.set_pos(done);
        });
        if self.bar.is_hidden() && self.last_line.elapsed() >= LINE_EVERY {
            let percent = (u128::from(done) * 100 / u128::from(total.max(1))).min(100);
            eprintln!("{}: {percent}%", self.bar.prefix());
            self.last_line = Instant::now();
        }
    }
}

/// The size and rate of a copy. It is shown only in a terminal, where its last line stays.
#[derive(Default)]
pub struct CopyProgress {
    /// Created by the first attempt, so that a copy which is refused prints only its error.
    bar: Option<ProgressBar>,
}

impl CopyProgress {
    /// Starts an attempt at `offset`. The rate counts only the bytes of this attempt.
    pub fn begin(&mut self, offset: u64, total: u64) {
        let amounts = move |state: &ProgressState, line: &mut dyn Write| {
            let done = state.pos() as f64 / MIB;
            let total = total as f64 / MIB;
            let copied = state.pos().saturating_sub(offset) as f64 / MIB;
            let rate = copied / state.elapsed().as_secs_f64().max(f64::EPSILON);
            let _ = write!(line, "{done:.1} of {total:.1} MiB  {rate:.1} MiB/s");
        };
        let bar = self.bar.get_or_insert_with(new_bar);
        bar.set_style(style("{percent:>3}%  {amounts}").with_key("amounts", amounts));
        bar.reset_elapsed();
        bar.update(|state| {
            state.set_len(total);
            state.set_pos(offset);
        });
    }

    pub fn advance_to(&self, offset: u64) {
        if let Some(bar) = &self.bar {
            bar.set_position(offset);
        }
    }

    /// The size of the file, or 0 if no attempt has begun.
    pub fn total(&self) -> u64 {
        self.bar.as_ref().and_then(ProgressBar::length).unwrap_or(0)
    }
}

impl Drop for CopyProgress {
    fn drop(&mut self) {
        if let Some(bar) = self.bar.take().filter(|bar| !bar.is_hidden()) {
            // Unlike `finish`, this keeps the position, so a failed copy does not show 100%.
            bar.abandon();
            eprintln!();
        }
    }
}

fn new_bar() -> ProgressBar {
    ProgressBar::with_draw_target(None, ProgressDrawTarget::stderr_with_hz(REDRAWS_PER_SECOND))
}

fn style(template: &'static str) -> ProgressStyle {
    ProgressStyle::with_template(template).expect("the template is valid")
}

//! The receive window of a channel: tracks how much credit the reader must return to the writer.

use std::time::Duration;

use tokio::time::Instant;

/// The credit that each end of a new channel starts with.
pub const WINDOW: usize = 256 << 10;
/// The most unused credit that a writer may hold.
pub const MAX_WINDOW: usize = 1 << 20;
/// A growing window is sized to what is read in this time. On a slow link, a keystroke therefore never
/// waits longer than this behind bulk data.
const TARGET_DELAY: Duration = Duration::from_millis(100);

pub struct Window {
    size: usize,
    /// Credit not yet returned. It is negative while the window shrinks.
    owed: isize,
    /// Set if the window may grow: the bytes read in the current measurement, and when it started.
    pace: Option<(usize, Instant)>,
}

impl Window {
    pub fn new() -> Self {
        Self { size: WINDOW, owed: 0, pace: None }
    }

    pub fn widen(&mut self) {
        self.pace = Some((0, Instant::now()));
    }

    /// Counts a piece as read. Returns the credit to send back, once an eighth of the window is owed.
    pub fn release(&mut self, cost: usize) -> Option<usize> {
        self.owed += cost as isize;
        self.pace.iter_mut().for_each(|(read, _)| *read += cost);
        if let Some((read, since)) = self.pace.filter(|(read, _)| *read >= self.size) {
            let read_in_target_delay = read as f64 * TARGET_DELAY.div_duration_f64(since.elapsed());
            let size = (read_in_target_delay as usize).clamp(WINDOW, MAX_WINDOW);
            self.owed += size as isize - self.size as isize;
            self.size = size;
            self.pace = Some((0, Instant::now()));
        }
        (self.owed >= self.size as isize / 8).then(|| std::mem::take(&mut self.owed) as usize)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test(start_paused = true)]
    async fn it_widens_on_a_fast_link_narrows_on_a_slow_one_and_never_starves_its_writer() {
        const PIECE: usize = 64 << 10;
        let mut window = Window::new();
        let mut credit = WINDOW;
        window.widen();
        for (millis, size) in [(0, MAX_WINDOW), (500, WINDOW), (1, MAX_WINDOW)] {
            for _ in 0..100 {
                tokio::time::advance(Duration::from_millis(millis)).await;
                credit = credit.checked_sub(PIECE).unwrap() + window.release(PIECE).unwrap_or(0);
                assert!(credit <= MAX_WINDOW);
            }
            assert!((size - size / 8..=size).contains(&credit), "{credit} at {millis} ms a piece");
        }
    }
}

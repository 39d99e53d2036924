//! Limits the bytes that a link has on their way, so that the network's buffers stay nearly empty.
//!
//! Nothing overtakes in those buffers, so a small frame is prompt only if little is ahead of it. The pacer
//! follows data with pings. A pong shows that everything before its ping has arrived, and its delay shows how
//! full the buffers are. The web client's `pacer.ts` has the same rules.

use std::{collections::VecDeque, time::Duration};

use tokio::time::Instant;

use super::frame::ChannelId;

/// The window is sized so that data waits about this long in the network's buffers.
const TARGET_DELAY: Duration = Duration::from_millis(250);
const MIN_WINDOW: u64 = 16 << 10;
const FIRST_WINDOW: u64 = 32 << 10;
const MAX_WINDOW: u64 = 8 << 20;
const MAX_GROWTH: u64 = 4;
const MIN_PIECE: u64 = 4 << 10;
/// A channel with less than this on its way may send a small frame although the window is full.
const URGENT_ALLOWANCE: u64 = 4 << 10;
/// After this long without sending, the network may have changed, so the window starts again.
const IDLE: Duration = Duration::from_secs(2);
/// After this long, a slower round trip may replace the shortest, because the route may have changed.
const SHORTEST_EXPIRY: Duration = Duration::from_secs(10);
const MAX_RECENT: usize = 256;
/// Bounds the memory for a peer that never answers.
const MAX_PINGS: usize = 1024;

pub struct Pacer {
    window: u64,
    /// The bytes sent so far, those that a ping has followed, and those that have arrived.
    sent: u64,
    pinged: u64,
    arrived: u64,
    pings: VecDeque<Ping>,
    /// The latest frames: the channel and size of each, and `sent` after it.
    recent: VecDeque<(ChannelId, u64, u64)>,
    /// The round trip through empty buffers, and when it was measured.
    shortest: Option<(Duration, Instant)>,
    pub round_trip: Duration,
    last_sent: Instant,
}

struct Ping {
    at: Instant,
    sent: u64,
    in_flight: u64,
}

impl Pacer {
    pub fn new() -> Self {
        Self {
            window: FIRST_WINDOW,
            sent: 0,
            pinged: 0,
            arrived: 0,
            pings: VecDeque::new(),
            recent: VecDeque::new(),
            shortest: None,
            round_trip: Duration::ZERO,
            last_sent: Instant::now(),
        }
    }

    /// About what the link carries in a round trip and a quarter of a second.
    pub fn window(&mut self) -> usize {
        if self.pings.is_empty() && self.last_sent.elapsed() > IDLE {
            self.window = self.window.min(FIRST_WINDOW);
            self.pinged = self.sent;
            self.arrived = self.sent;
        }
        self.window as usize
    }

    /// The largest payload for a frame, and the bytes between two pings.
    pub fn piece(window: usize) -> usize {
        (window / 8).max(MIN_PIECE as usize)
    }

    pub fn has_room(&self) -> bool {
        self.sent - self.arrived < self.window
    }

    /// Whether a small frame of this channel may go now. A flood of small frames waits like bulk data.
    pub fn admits_small(&self, channel: ChannelId) -> bool {
        let own = self.recent.iter().filter(|&&(id, _, end)| id == channel && end > self.arrived);
        self.has_room() || own.map(|&(_, size, _)| size).sum::<u64>() < URGENT_ALLOWANCE
    }

    pub fn wants_ping(&self) -> bool {
        self.sent - self.pinged >= Self::piece(self.window as usize) as u64 && self.pings.len() < MAX_PINGS
    }

    pub fn data_sent(&mut self, channel: ChannelId, size: usize) {
        self.sent += size as u64;
        self.last_sent = Instant::now();
        if self.recent.len() == MAX_RECENT {
            self.recent.pop_front();
        }
        self.recent.push_back((channel, size as u64, self.sent));
    }

    pub fn ping_sent(&mut self) {
        self.pinged = self.sent;
        self.pings.push_back(Ping {
            at: Instant::now(),
            sent: self.sent,
            in_flight: self.sent - self.arrived,
        });
    }

    pub fn pong_received(&mut self) {
        let Some(Ping { at, sent, in_flight }) = self.pings.pop_front() else { return };
        self.arrived = sent;
        self.round_trip = at.elapsed().max(Duration::from_micros(1));
        let nearly_empty = in_flight <= MIN_WINDOW + MIN_PIECE;
        let kept = self.shortest.filter(|&(shortest, measured)| {
            shortest <= self.round_trip && !(nearly_empty && measured.elapsed() > SHORTEST_EXPIRY)
        });
        let (shortest, _) = *self.shortest.insert(kept.unwrap_or((self.round_trip, Instant::now())));

        let target = shortest + TARGET_DELAY;
        let fitting = (in_flight as f64 * target.div_duration_f64(self.round_trip)) as u64;
        // A prompt pong with little in flight says nothing about what the link could carry.
        let floor = if self.round_trip <= target { self.window } else { MIN_WINDOW };
        self.window = fitting.min(in_flight * MAX_GROWTH).clamp(floor, MAX_WINDOW);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Sends flat out for 30 seconds. Returns the share of the link used, and the last wait in its buffer.
    async fn flood(pacer: &mut Pacer, bytes_per_second: f64, round_trip: Duration) -> (f64, Duration) {
        let began = Instant::now();
        let before = pacer.sent;
        let mut drained = began;
        let mut pongs = VecDeque::new();
        while began.elapsed().as_secs() < 30 || !pongs.is_empty() {
            while pacer.has_room() && began.elapsed().as_secs() < 30 {
                let piece = Pacer::piece(pacer.window());
                drained =
                    drained.max(Instant::now()) + Duration::from_secs_f64(piece as f64 / bytes_per_second);
                pacer.data_sent(1, piece);
                assert!(pacer.wants_ping());
                pacer.ping_sent();
                pongs.push_back(drained + round_trip);
            }
            tokio::time::sleep_until(pongs.pop_front().unwrap()).await;
            pacer.pong_received();
        }
        let used = (pacer.sent - before) as f64 / bytes_per_second / began.elapsed().as_secs_f64();
        (used, pacer.round_trip - round_trip)
    }

    #[tokio::test(start_paused = true)]
    async fn it_fills_the_link_and_not_its_buffers_as_the_network_changes() {
        let mut pacer = Pacer::new();
        for (rate, millis) in [(50e3, 300), (5e6, 40), (50e3, 300), (500e3, 600)] {
            tokio::time::advance(SHORTEST_EXPIRY).await;
            let (used, waited) = flood(&mut pacer, rate, Duration::from_millis(millis)).await;
            assert!(used > 0.75 && waited.as_millis() < 600, "{used} and {waited:?} at {rate}");
        }
    }

    #[test]
    fn a_full_window_admits_small_frames_only_from_quiet_channels() {
        let mut pacer = Pacer::new();
        pacer.data_sent(2, 4095);
        while pacer.has_room() {
            pacer.data_sent(1, 1000);
        }
        assert_eq!([1, 2, 3].map(|channel| pacer.admits_small(channel)), [false, true, true]);
        pacer.data_sent(2, 1);
        assert!(!pacer.admits_small(2));
    }
}

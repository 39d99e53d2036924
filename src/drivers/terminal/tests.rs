//! Tests of a terminal's output storage, without a PTY.

use std::{sync::atomic::Ordering, time::Duration};

use futures_util::FutureExt;

use super::{Size, output::Output, screen::Screen};
use crate::store::output::SEGMENT;

const SIZE: Size = Size { cols: 80, rows: 24 };

#[test]
fn the_screen_after_a_flood_is_the_same_wherever_its_segments_end() {
    let lines = |count| String::from_iter((0..count).map(|n| format!("\x1b[32m{n}\x1b[m {:é<90}\r\n", "")));
    for (shift, middle) in ["", "\x1b[?1002h", "\x1b[5;9r", "\x1b[?1049h"].into_iter().enumerate() {
        // The last segment is too short to fill the history.
        let text =
            ["x".repeat(shift), lines(6000), middle.into(), lines(10_300), "\x1b[1mend".into()].concat();
        assert!((1..100_000).contains(&(text.len() - 3 * SEGMENT as usize)));
        let dir = tempfile::tempdir().unwrap();
        let output = Output::open(dir.path().into(), 16 * SEGMENT, None);
        output.writer().write(text.as_bytes());
        assert!(output.snapshot().screen == Screen::new(SIZE, &text).dump(), "{middle:?}");
    }
}

#[tokio::test]
async fn only_an_echo_is_shown_before_it_is_stored_and_a_reader_waits_for_it() {
    for (pressed, size, stored) in [(true, 16, 0), (true, 17, 17), (false, 1, 1)] {
        let dir = tempfile::tempdir().unwrap();
        let bytes = vec![b'k'; size as usize];
        let output = Output::open(dir.path().into(), 16 * SEGMENT, Some(SIZE));
        output.pressed.store(pressed, Ordering::Relaxed);
        let mut writer = output.writer();
        let mut echo = writer.echo(&bytes).boxed();
        (&mut echo).now_or_never();
        assert_eq!((output.state.lock().kept.end, output.segments.kept().end), (size, stored));
        let reader = std::thread::spawn(move || output.read(0..size).unwrap());
        std::thread::sleep(Duration::from_millis(20));
        drop(echo);
        assert_eq!(reader.join().unwrap(), bytes);
    }
}

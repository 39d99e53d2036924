//! A terminal's output at the limits of `docs/limits.md`, and one past them.

use std::time::{Duration, Instant};

use super::{output::Output, screen::Screen, viewer::Pace, *};
use crate::config::Config;

const MIB: u64 = 1 << 20;
const SIZE: Size = Size { cols: 80, rows: 24 };

#[test]
fn output_kept() {
    let dir = tempfile::tempdir().unwrap();
    let output =
        Output::open(dir.path().into(), u64::from(Config::default().terminal_window_mib) * MIB, None);
    let mut writer = output.writer();
    let half = format!("{:62}\r\n", "line").repeat(8 << 10);
    (0..31).for_each(|_| writer.write(half.as_bytes()));
    // Nothing goes before the screen has been worked out from it.
    output.snapshot();
    writer.make_room();
    assert_eq!(output.segments.kept(), 0..31 * MIB / 2);
    writer.write(b"x");
    writer.make_room();
    assert_eq!(output.segments.kept(), MIB..31 * MIB / 2 + 1);
}

#[test]
fn history_with_a_screen() {
    for over in [0, 1] {
        let lines = Vec::from_iter((0..1024 + over).map(|number| format!("<{number}>")));
        let dump = Screen::new(SIZE, &lines.join("\r\n")).dump();
        assert_eq!((dump.contains("<0>"), dump.contains("<1>")), (over == 0, true));
    }
}

#[test]
fn a_viewer_holds_the_program_for_a_while() {
    let mut pace = Pace::default();
    let before = Instant::now();
    pace.review(MIB);
    let head = MIB + 1;
    let after = Instant::now();
    assert_eq!([MIB, head].map(|head| pace.holds(head, before).is_some()), [false, true]);
    let moments = [before + Duration::from_millis(799), after + Duration::from_millis(800)];
    assert_eq!(moments.map(|now| pace.holds(head, now).is_some()), [true, false]);
}

//! Tests the limits in `docs/limits.md` on a terminal's output, at each limit and just past it.

use std::time::{Duration, Instant};

use super::{output::Output, pace::Pace, screen::Screen, *};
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
    // Output is deleted only once a checkpoint of the screen covers it.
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
    pace.update_goal(MIB);
    let head = MIB + 1;
    let after = Instant::now();
    assert_eq!([MIB, head].map(|head| pace.blocks_until(head, before).is_some()), [false, true]);
    let moments = [before + Duration::from_millis(799), after + Duration::from_millis(800)];
    assert_eq!(moments.map(|now| pace.blocks_until(head, now).is_some()), [true, false]);
}

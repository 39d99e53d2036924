//! Models a terminal's screen with avt, and dumps it as text that redraws it on another terminal. The model
//! is built only on demand, so an idle terminal keeps just that text.

use std::{fmt::Write, ops::Range, sync::LazyLock};

use avt::{Color, Pen, Row, Terminal};
use regex::{Captures, Regex};

use super::escapes::{Modes, RESTORE, skippable};
use crate::events::terminal::Size;

/// The number of scrollback lines that are sent with a screen.
const HISTORY: usize = 1000;
/// avt keeps every line until the end of a feed, so it is fed a little at a time.
const FEED_CHUNK: usize = 1 << 10;

/// How avt places the cursor, which xterm.js and most other terminals ignore.
static CURSOR_REPORT: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"\x{90}(1\$t([0-9]+);([0-9]+);[^\x{9c}]*)\x{9c}").expect("the pattern is valid")
});

/// avt leaves out the colour space, and xterm.js then reads the red as one.
static COLOUR: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"\x1b\[[0-9:;]*:2:[0-9:;]*m").expect("the pattern is valid"));

pub struct Screen {
    terminal: Terminal,
    pub modes: Modes,
}

impl Screen {
    pub fn new(size: Size, dump: &str) -> Self {
        let (cols, rows) = (size.cols.max(1).into(), size.rows.max(1).into());
        let terminal = Terminal::with_scrollback(cols, rows, Some(HISTORY)).expect("the size is not zero");
        let mut screen = Self { terminal, modes: Modes::default() };
        screen.feed(dump.as_bytes());
        screen
    }

    /// `bytes` must not end within a character or a sequence.
    pub fn feed(&mut self, bytes: &[u8]) {
        let bytes = &bytes[self.skippable_len(bytes)..];
        self.modes.scan(bytes);
        let text = String::from_utf8_lossy(bytes);
        let mut rest = &*text;
        while !rest.is_empty() {
            let (piece, after) = rest.split_at(rest.floor_char_boundary(FEED_CHUNK));
            self.terminal.feed(piece);
            rest = after;
        }
    }

    /// Returns how many leading bytes can be skipped, because they are plain or coloured text that would
    /// scroll out of the history. That covers most heavy output, and skipping it saves CPU time.
    pub fn skippable_len(&self, bytes: &[u8]) -> usize {
        let kept = HISTORY + 2 * self.terminal.size().1;
        let mut ends = memchr::memrchr_iter(b'\r', bytes).filter(|at| bytes.get(at + 1) == Some(&b'\n'));
        skippable(&bytes[..ends.nth(kept).unwrap_or(0)])
    }

    pub fn resize(&mut self, size: Size) {
        self.terminal.resize(size.cols.into(), size.rows.into());
    }

    #[cfg(test)]
    pub fn dump(&self) -> String {
        self.dump_with_history().0
    }

    /// Returns text that clears a terminal of the same size and draws the history and the screen, and where
    /// the lines of history are in that text. Any of those lines can be left out.
    pub fn dump_with_history(&self) -> (String, Range<usize>) {
        let primary = self.terminal.primary_screen();
        let mut dump = format!("{RESTORE}\x1b[H\x1b[2J\x1b[3J");
        let rows = self.terminal.size().1;
        let history = primary.all_rows().count().saturating_sub(rows);
        let start = dump.len();
        for (index, row) in primary.all_rows().take(history).enumerate() {
            draw(&mut dump, row, row.wraps_to_next() && index + 1 < history);
        }
        let lines = start..dump.len();
        if history > 0 {
            dump += &format!("{}\x1b[H", "\n".repeat(rows - 1));
        }
        let place = |found: &Captures| format!("\x1b[{};{}H\x1bP{}\x1b\\", &found[2], &found[3], &found[1]);
        let screen = CURSOR_REPORT.replace_all(&self.terminal.dump(), place).replace('\u{9b}', "\x1b[");
        dump += self.modes.dump().as_str();
        dump += &COLOUR.replace_all(&screen, |found: &Captures| found[0].replace(':', ";"));
        (dump, lines)
    }
}

fn draw(dump: &mut String, row: &Row, wraps: bool) {
    let cells = row.cells();
    let end = if wraps {
        cells.len()
    } else {
        cells
            .iter()
            .rposition(|cell| cell.char() != ' ' || !cell.pen().is_default())
            .map_or(0, |last| last + 1)
    };
    for run in cells[..end].chunk_by(|a, b| a.pen() == b.pen()) {
        let text: String = run.iter().filter(|cell| cell.width() > 0).map(|cell| cell.char()).collect();
        let _ = if run[0].pen().is_default() {
            write!(dump, "{text}")
        } else {
            write!(dump, "\x1b[0{}m{text}\x1b[m", style(run[0].pen()))
        };
    }
    if !wraps {
        *dump += "\r\n";
    }
}

fn style(pen: &Pen) -> String {
    let flags = [
        pen.is_bold(),
        pen.is_faint(),
        pen.is_italic(),
        pen.is_underline(),
        pen.is_blink(),
        pen.is_inverse(),
        pen.is_strikethrough(),
    ];
    let flags = flags
        .into_iter()
        .zip([1, 2, 3, 4, 5, 7, 9])
        .filter(|(on, _)| *on)
        .map(|(_, code)| format!(";{code}"));
    let colours =
        [(38, pen.foreground()), (48, pen.background())].into_iter().filter_map(|(code, colour)| {
            colour.map(|colour| match colour {
                Color::Indexed(index) => format!(";{code};5;{index}"),
                Color::RGB(rgb) => format!(";{code};2;{};{};{}", rgb.r, rgb.g, rgb.b),
            })
        });
    flags.chain(colours).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    const SIZE: Size = Size { cols: 12, rows: 4 };

    fn look(screen: &Screen) -> impl PartialEq + std::fmt::Debug {
        let rows = |it: avt::Screen| {
            it.all_rows()
                .map(|row| row.cells().iter().map(|cell| (cell.char(), *cell.pen())).collect::<Vec<_>>())
                .collect::<Vec<_>>()
        };
        (
            rows(screen.terminal.primary_screen()),
            rows(screen.terminal.screen()),
            screen.terminal.cursor(),
            screen.modes.dump(),
        )
    }

    #[test]
    fn a_dump_draws_the_same_screen_and_history() {
        let pieces = [
            "word ",
            "界",
            "\r\n",
            "\r\n",
            "\x1b[1;31m",
            "\x1b[38;2;1;2;3m",
            "\x1b[m",
            "\x1b[2;3H",
            "\x1b[K",
            "\x1b[?1049h",
            "\x1b[?1049l",
            "\x1b[?1002h",
        ];
        let mut random = fastrand::Rng::with_seed(3);
        for _ in 0..500 {
            let output: String =
                (0..random.usize(..60)).map(|_| pieces[random.usize(..pieces.len())]).collect();
            let original = Screen::new(SIZE, &output);
            assert_eq!(look(&Screen::new(SIZE, &original.dump())), look(&original), "{output:?}");
        }
    }

    #[test]
    fn skipping_the_middle_of_a_flood_changes_nothing() {
        for (start, each) in [
            ("", ""),
            ("", "\x1b[32m*\x1b[m\x1b[K"),
            ("\x1b[m\x1b[1m", "\x1b[32m"),
            ("\x1b[1m", ""),
            ("\x1b[?25l", "\x1b[m"),
        ] {
            let lines: Vec<_> = [start.into()]
                .into_iter()
                .chain((0..3000).map(|n| format!("{each}line {n} wraps round\r\n")))
                .collect();
            let mut slowly = Screen::new(SIZE, "");
            lines.iter().for_each(|line| slowly.feed(line.as_bytes()));
            assert!(look(&Screen::new(SIZE, &lines.concat())) == look(&slowly), "{start:?} {each:?}");
        }
    }

    #[test]
    fn a_dump_has_only_sequences_that_other_terminals_know() {
        let dump = Screen::new(SIZE, "\x1b[38;2;1;2;3mrgb\x1b[2;5H").dump();
        assert!(dump.is_ascii() && dump.contains("\x1b[2;5H") && !dump.contains("38:2:1"), "{dump:?}");
    }
}

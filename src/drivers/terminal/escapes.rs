//! Handles the escape sequences that the screen model does not: input modes and queries.

use std::{collections::BTreeSet, sync::LazyLock};

use regex::bytes::Regex;

macro_rules! release_input {
    () => {
        "\x1b[?9;1000;1002;1003;1004;1005;1006;1015;1016l\x1b[?1l\x1b>\x1b[>4;0m\x1b[<99u"
    };
}

/// Turns off every mode that changes what the mouse and the keyboard send.
pub const RELEASE_INPUT: &str = release_input!();
/// Puts a terminal's modes back to their defaults, and leaves its text and cursor where they are.
pub const RESTORE: &str = concat!(
    release_input!(),
    "\x1b[?1047;2004;2026l\x1b7\x1b[r\x1b8\x1b[?7;25h\x1b[4l\x1b[0 q\x1b(B\x0f\x1b[m"
);

/// The modes that make a terminal report mouse or focus events.
const REPORTS: [u16; 5] = [9, 1000, 1002, 1003, 1004];
const ENCODINGS: [u16; 4] = [1005, 1006, 1015, 1016];

static MODE: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"\x1b(?:[=>c]|\[\?[0-9;]*[hl]|\[>4(?:;[0-9])?m|\[[<>=][0-9;]*u|\[[0-9] q)"));
static QUERY: LazyLock<Regex> = LazyLock::new(|| {
    let control =
        r"\[(?:[>=]?0?c|\??[0-9]+n|\??[0-9]+\$p|>0?q|\?u|\?[0-9;]*[mS]|(?:1[13-689]|2[01])(?:;[0-9]+)?t)";
    pattern(&format!(
        r"\x1b(?:Z|{control}|\][0-9]+;(?:[0-9a-z?]*;)*\?(?:\x07|\x1b\\)|P[$+]q[^\x1b]{{0,256}}\x1b\\)"
    ))
});

fn pattern(source: &str) -> Regex {
    Regex::new(&format!("(?-u){source}")).expect("the patterns above are valid")
}

/// Overwrites each query with NULs, which terminals ignore, so that byte offsets stay the same.
pub fn blank_queries(bytes: &mut [u8]) {
    // Repeat, because removing one query can complete another around it.
    while let queries @ [_, ..] = &QUERY.find_iter(bytes).map(|query| query.range()).collect::<Vec<_>>()[..] {
        queries.iter().for_each(|query| bytes[query.clone()].fill(0));
    }
}

/// Returns the length of the prefix of `bytes` that affects only the lines that it is written on.
pub fn skippable(bytes: &[u8]) -> usize {
    if memchr::memchr3(0x07, 0x0e, 0x0f, bytes).is_some() {
        return 0;
    }
    // Where the colours were last reset, and whether they were touched at all.
    let mut reset = 0;
    let mut coloured = false;
    for at in memchr::memchr_iter(0x1b, bytes) {
        let [b'[', rest @ ..] = &bytes[at + 1..] else { return 0 };
        match rest.split_at(rest.iter().take_while(|byte| (b'0'..=b';').contains(byte)).count()) {
            ([] | [b'0'] | [b'0', b'0'], [b'm', ..]) => {
                reset = at;
                coloured = true;
            }
            (_, [b'm', ..]) => coloured = true,
            (_, [b'K', ..]) => {}
            _ => return 0,
        }
    }
    if coloured { reset } else { bytes.len() }
}

/// Returns the length of `bytes` without any incomplete character or escape sequence at the end.
pub fn complete_len(bytes: &[u8]) -> usize {
    let near = bytes.len().saturating_sub(64);
    let unfinished = |sequence: &[u8]| match sequence {
        [b'[', rest @ ..] => rest.iter().all(|byte| (0x20..0x40).contains(byte)),
        [b']', rest @ ..] => !rest.contains(&7),
        other => other.is_empty(),
    };
    let escape =
        memchr::memrchr(0x1b, &bytes[near..]).map(|at| near + at).filter(|at| unfinished(&bytes[at + 1..]));
    let lead = (bytes.len().saturating_sub(3)..bytes.len()).rfind(|&at| bytes[at] >= 0xc0);
    escape
        .or(lead.filter(|&at| str::from_utf8(&bytes[at..]).is_err_and(|error| error.error_len().is_none())))
        .unwrap_or(bytes.len())
}

#[derive(Clone, Default, PartialEq)]
pub struct Modes {
    private: BTreeSet<u16>,
    /// This field and the next three hold the sequence that set the mode, or `None` for the default.
    keypad: Option<String>,
    other_keys: Option<String>,
    kitty_keys: Option<String>,
    cursor_style: Option<String>,
}

impl Modes {
    pub fn scan(&mut self, bytes: &[u8]) {
        // Most sequences in heavy output are colours, and this skips them faster than the regex does.
        let plain = |at: usize| {
            matches!(
                bytes[at + 1..],
                [b'[', b'm' | b'K', ..] | [b'[', b'0'..=b'9', b'0'..=b'9' | b';' | b'm', ..]
            )
        };
        let Some(first) = memchr::memchr_iter(0x1b, bytes).find(|at| !plain(*at)) else { return };
        for found in MODE.find_iter(&bytes[first..]) {
            let sequence = String::from_utf8_lossy(found.as_bytes());
            let unless = |defaults: &[&str]| {
                (!defaults.iter().any(|it| sequence[1..].starts_with(it))).then(|| sequence.to_string())
            };
            match found.as_bytes() {
                [_, b'c'] => *self = Self::default(),
                [_, _] => self.keypad = unless(&[">"]),
                [.., b'm'] => self.other_keys = unless(&["[>4m", "[>4;0"]),
                [.., b'u'] => self.kitty_keys = unless(&["[<", "[=0", "[>0", "[>u", "[=u"]),
                [.., b'q'] => self.cursor_style = unless(&["[0"]),
                _ => {
                    let modes =
                        sequence[3..sequence.len() - 1].split(';').filter_map(|mode| mode.parse().ok());
                    for mode in modes.filter(|mode| REPORTS.contains(mode) || ENCODINGS.contains(mode)) {
                        self.switch(mode, sequence.ends_with('h'));
                    }
                }
            }
        }
    }

    /// Sets a mode. Mouse tracking modes are mutually exclusive, and turning any of them off ends tracking.
    fn switch(&mut self, mode: u16, on: bool) {
        let tracking = &REPORTS[..4];
        self.private
            .retain(|other| *other != mode && !(tracking.contains(&mode) && tracking.contains(other)));
        self.private.extend(on.then_some(mode));
    }

    /// Counts the active modes that change mouse or keyboard input. The keypad covers application
    /// cursor keys.
    pub fn input_mode_count(&self) -> usize {
        let keys = [&self.keypad, &self.other_keys, &self.kitty_keys].into_iter().flatten();
        keys.count() + self.private.iter().filter(|mode| REPORTS.contains(mode)).count()
    }

    /// Returns the sequences that set these modes on a terminal with default modes.
    pub fn dump(&self) -> String {
        let others = [&self.keypad, &self.other_keys, &self.kitty_keys, &self.cursor_style]
            .into_iter()
            .flatten()
            .cloned();
        self.private.iter().map(|mode| format!("\x1b[?{mode}h")).chain(others).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn queries_are_muted_and_nothing_else_is() {
        for query in [
            "[c",
            "[>c",
            "[6n",
            "[?2004$p",
            "[>q",
            "[?u",
            "[18t",
            "]11;?\x07",
            "]4;1;?\x1b\\",
            "]52;c;?\x07",
            "P+q544e\x1b\\",
            "P+q54\x1b[6n\x1b\\",
        ] {
            let mut bytes = format!("a\x1b{query}b").into_bytes();
            blank_queries(&mut bytes);
            assert_eq!(bytes, format!("a{}b", "\0".repeat(query.len() + 1)).into_bytes(), "{query:?}");
        }
        let painting = b"\x1b[31m\x1b[2J\x1bc\x1b]0;why?\x07\x1b[22;2t\x1b[?25l\x1b[2 q";
        let mut bytes = *painting;
        blank_queries(&mut bytes);
        assert_eq!(&bytes, painting);
    }

    #[test]
    fn releasing_input_undoes_every_grab() {
        for grab in ["\x1b[?1006;1000h", "\x1b[?1004h", "\x1b[>4;2m", "\x1b[>1u"] {
            let mut modes = Modes::default();
            modes.scan(format!("\x1b={grab}").as_bytes());
            assert_eq!(modes.input_mode_count(), 2);
            modes.scan(RELEASE_INPUT.as_bytes());
            assert_eq!(modes.dump(), "");
        }
    }

    #[test]
    fn a_mode_is_found_among_colours() {
        for mode in ["\x1b=", "\x1b[?1004h", "\x1b[>4;2m", "\x1b[>1u", "\x1b[2 q"] {
            let mut modes = Modes::default();
            modes.scan(format!("\x1b[1;31ma\x1b[32mb\x1b[0m\x1b[K{mode}\x1b[m\x1b[3").as_bytes());
            assert_eq!(modes.dump(), mode);
        }
    }

    #[test]
    fn fuzz_output() {
        let sample = crate::fuzz::lines(
            "\x1b[?1006;1000h\n\x1b=\x1b[>4;2m\n\x1b[>1u\x1b[2 q\n\x1b[31mcafé\x1b[m\n\x1b[6n\x1b]11;?\x07\n\x1bP+q54\x1b\\",
        );
        crate::fuzz::Fuzz { cases: 3000, memory: 8 << 20, samples: vec![sample] }.run(|input| {
            let mut bytes = input.concat();
            let mut modes = Modes::default();
            let mut restored = Modes::default();
            assert!(input.iter().all(|piece| skippable(piece).max(complete_len(piece)) <= piece.len()));
            modes.scan(&bytes);
            restored.scan(modes.dump().as_bytes());
            assert!(restored == modes, "a dump restores other modes");
            restored.scan(RESTORE.as_bytes());
            assert_eq!(restored.dump(), "");
            blank_queries(&mut bytes);
            assert!(!QUERY.is_match(&bytes), "a query is left");
            complete_len(&bytes) == bytes.len()
        });
    }
}

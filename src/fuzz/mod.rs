//! Seeded mutation fuzzing. Each target is a test beside its parser, and `docs/faults.md` lists them.

mod memory;
mod mutate;

use std::panic::{AssertUnwindSafe, catch_unwind};

use mutate::Mutator;

/// Lines, frames or events, in order.
pub type Input = Vec<Vec<u8>>;

/// A target stops after this many failures.
const MAX_FAILURES: usize = 5;

pub struct Fuzz {
    /// The number of cases in an ordinary run. `DAYMARK_FUZZ` multiplies it.
    pub cases: u64,
    /// The most bytes that one case may hold at once, on the test's thread.
    pub memory: usize,
    /// Valid inputs.
    pub samples: Vec<Input>,
}

impl Fuzz {
    /// `target` panics if something is wrong, and says whether the input was accepted.
    pub fn run(self, mut target: impl FnMut(&Input) -> bool) {
        let times =
            std::env::var("DAYMARK_FUZZ").map_or(1, |it| it.parse().expect("DAYMARK_FUZZ is a number"));
        self.samples
            .iter()
            .for_each(|sample| assert!(target(sample), "a sample is refused:\n{}", show(sample)));
        let mut outcomes = [0; 2];
        let mut failures = Vec::new();
        let mut most = 0;
        for case in 0..self.cases * times {
            let input = Mutator::new(case, &self.samples).input();
            let outcome = catch_unwind(AssertUnwindSafe(|| {
                let (accepted, held) = memory::peak(|| target(&input));
                assert!(held <= self.memory, "it held {held} bytes");
                most = most.max(held);
                accepted
            }));
            match outcome {
                Ok(accepted) => outcomes[usize::from(accepted)] += 1,
                Err(_) if failures.len() == MAX_FAILURES => break,
                Err(_) => {
                    eprintln!("That was case {case}:\n{}", show(&input));
                    failures.push(case);
                }
            }
        }
        let [refused, accepted] = outcomes;
        println!("{accepted} accepted and {refused} refused, in at most {most} bytes");
        assert!(failures.is_empty(), "these cases failed: {failures:?}");
        assert!(accepted > 0 && refused > 0, "the cases all took one way");
    }
}

pub fn lines(text: &str) -> Input {
    text.lines().map(Into::into).collect()
}

/// Makes each piece an input of its own, for a parser that takes one piece at a time.
pub fn each<P: Into<Vec<u8>>>(pieces: impl IntoIterator<Item = P>) -> Vec<Input> {
    pieces.into_iter().map(|piece| vec![piece.into()]).collect()
}

fn show(input: &Input) -> String {
    input.iter().map(|piece| format!("  {:.2000}\n", piece.escape_ascii().to_string())).collect()
}

#[test]
#[should_panic = "these cases failed"]
fn a_parser_that_trusts_a_length_is_caught() {
    Fuzz { cases: 200, memory: 1 << 20, samples: each([[0, 0, 1]]) }.run(|input| {
        let length = input.concat().iter().take(3).fold(0, |length, &byte| length << 8 | usize::from(byte));
        std::hint::black_box(Vec::<u8>::with_capacity(length)).capacity() > 0
    });
}

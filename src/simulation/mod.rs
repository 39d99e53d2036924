//! A host, its agents and several controllers on one thread, where a seed decides what happens next and
//! what goes wrong. `docs/faults.md` says which parts are real.

mod agent;
mod checker;
mod controller;
mod deadline_tests;
mod host;
mod keeper;
mod log;
mod network;
mod random;
mod world;

use std::ops::Range;

use strum::VariantArray;

use log::Disk;
use random::{Coverage, Situation};
use world::World;

const SEEDS: Range<u64> = 0..200;
/// The number of steps during which faults are injected. The simulation then runs until it is idle.
const STEPS: usize = 250;

/// Returns the trace, and prints it if an invariant breaks.
fn run(
    disk: &mut Disk,
    seed: u64,
    coverage: &mut Coverage,
    scenario: impl FnOnce(&mut World),
) -> Vec<String> {
    disk.begin_run();
    let mut world = scopeguard::guard_on_unwind(World::new(disk, seed), |world| {
        eprintln!("{}\n\nThe trace of seed {seed} ends here.", world.random.trace.join("\n"));
    });
    world.begin();
    scenario(&mut world);
    world.end();
    world
        .random
        .covered
        .iter()
        .for_each(|(&situation, times)| *coverage.entry(situation).or_default() += times);
    std::mem::take(&mut world.random.trace)
}

fn seeds() -> Range<u64> {
    let Ok(range) = std::env::var("DAYMARK_SEEDS") else { return SEEDS };
    let parse = |(first, end): (&str, &str)| Some(first.parse().ok()?..end.parse().ok()?);
    let seeds = range.split_once("..").and_then(parse).filter(|seeds| !seeds.is_empty());
    seeds.expect("DAYMARK_SEEDS is a range, such as 0..1000000")
}

#[test]
fn the_invariants_hold_for_every_seed() {
    let mut disk = Disk::new();
    let mut coverage = Coverage::new();
    for seed in seeds() {
        let _rerun = scopeguard::guard_on_unwind((), |()| {
            eprintln!("To run it again: DAYMARK_SEEDS={seed}..{} cargo test --lib every_seed", seed + 1);
        });
        run(&mut disk, seed, &mut coverage, |world| world.run_with_faults(STEPS));
    }
    println!("{coverage:#?}");
    if seeds().count() >= SEEDS.count() {
        let rare = |situation: &&Situation| coverage.get(situation).is_none_or(|&times| times < 5);
        let rare: Vec<_> = Situation::VARIANTS.iter().filter(rare).collect();
        assert!(rare.is_empty(), "the runs hardly met {rare:?}");
    }
}

#[test]
fn the_invariants_hold_for_a_crash_at_every_step() {
    use Situation::*;
    let mut disk = Disk::new();
    let mut coverage = Coverage::new();
    for steps in 0..80 {
        run(&mut disk, 1, &mut coverage, |world| {
            world.work(steps);
            world.crash();
        });
    }
    for situation in [CrashBeforeCommit, CrashBeforeEffect, CrashInTurn, TurnCompleted] {
        assert!(coverage.contains_key(&situation), "the runs never met {situation:?}");
    }
}

#[test]
fn one_seed_gives_one_trace() {
    let mut disk = Disk::new();
    let mut traces = || {
        [0, 1, 2, 3].map(|seed| run(&mut disk, seed, &mut Coverage::new(), |it| it.run_with_faults(STEPS)))
    };
    let first = traces();
    assert!(first[0].len() > STEPS && first[0] != first[1]);
    assert_eq!(first, traces());
}

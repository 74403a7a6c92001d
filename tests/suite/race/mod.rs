//! The `race` method.

mod plans;
mod questions;
mod rounds;

use crate::partition::bench::Bench;

const RECORD: &str = "race-record.md";
/// The build fails on a file called `broken`. The test needs the build's output and a file called `code`.
const COMMANDS: [&str; 4] = [
    "--build",
    "test ! -e broken && mkdir -p out && touch out/built litter",
    "--test",
    "test -f out/built && test -f code",
];

fn race_with(arguments: &[&str], limits: &str, cases: &str) -> Bench {
    Bench::new(cases).set_up(
        "race",
        &[&["--objective", "Write the code."], &COMMANDS[..], arguments].concat(),
        limits,
    )
}

fn race(cases: &str) -> Bench {
    race_with(&[], "", cases)
}

fn one_round(cases: &str) -> Bench {
    race_with(&["--rounds", "1"], "", cases)
}

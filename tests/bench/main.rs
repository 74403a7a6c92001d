//! Times the built program beside its peers, and prints Markdown tables.
//!
//! `cargo bench -- commands screen methods churn pager launch freeze` runs the named parts, and all by default.
//! Naming columns, as in `cargo bench -- commands 300 odd`, leaves the other runs out.
//! `LEDGER_SNIPPET` may name a program that runs the procedure's shell ledger in the current directory.
#![allow(clippy::unwrap_used)]

mod commands;
mod launching;
mod methods;
mod runs;
mod screen;
#[allow(dead_code)]
#[path = "../suite/support.rs"]
mod support;
#[allow(dead_code)]
#[path = "../suite/screen/terminal.rs"]
mod terminal;

use std::process::{Command, Stdio};
use std::time::Instant;

use runs::Shape;
use support::Scratch;

/// The parts that make their own inputs.
const ALONE: [(&str, fn()); 5] = [
    ("methods", methods::each),
    ("churn", screen::churn),
    ("pager", screen::pager),
    ("launch", launching::launch),
    ("freeze", launching::freeze),
];

fn main() {
    let words: Vec<String> = std::env::args().skip(1).filter(|word| !word.starts_with('-')).collect();
    let (shapes, parts): (Vec<_>, Vec<_>) =
        words.iter().partition(|word| Shape::ALL.iter().any(|(name, _)| name == word));
    let is_in = |named: &[&String], word: &str| named.is_empty() || named.iter().any(|named| *named == word);
    let wants = |part: &str| is_in(&parts, part);
    let known = Vec::from_iter(["commands", "screen"].into_iter().chain(ALONE.map(|(part, _)| part)));
    if let Some(word) = parts.iter().find(|word| !known.contains(&word.as_str())) {
        let columns = Shape::ALL.map(|(name, _)| name);
        eprintln!("{word} is no part ({}) and no column ({})", known.join(" "), columns.join(" "));
        std::process::exit(2);
    }
    let (mut commands, mut screens) = (Vec::new(), Vec::new());
    for (name, shape) in Shape::ALL {
        if is_in(&shapes, name) && (wants("commands") || wants("screen")) {
            let run = shape.make();
            // Or the kernel writes it out while the first figures are taken.
            time(&mut Command::new("sync"));
            commands.extend(wants("commands").then(|| (name, commands::each(shape, &run))));
            screens.extend(wants("screen").then(|| (name, screen::dashboard(shape, &run))));
        }
    }
    table("command, ms", &commands);
    table("dashboard", &screens);
    ALONE.iter().filter(|(part, _)| wants(part)).for_each(|(_, time)| time());
}

/// The samples of each row, in the order in which the rows were first measured.
#[derive(Default)]
struct Column(Vec<(String, Vec<f64>)>);

impl Column {
    fn add(&mut self, row: &str, sample: Option<f64>) {
        match self.0.iter_mut().find(|(name, _)| name == row) {
            Some((_, samples)) => samples.extend(sample),
            None => self.0.push((row.to_owned(), Vec::from_iter(sample))),
        }
    }
}

/// Prints the medians of columns that have the same rows.
fn table(corner: &str, columns: &[(&str, Column)]) {
    let Some((_, first)) = columns.first() else { return };
    heading(&Vec::from_iter([corner].into_iter().chain(columns.iter().map(|(name, _)| *name))));
    for (n, (name, _)) in first.0.iter().enumerate() {
        let samples = columns.iter().map(|(_, column)| column.0[n].1.clone());
        row(name, samples.map(|samples| (!samples.is_empty()).then(|| median(samples))));
    }
}

fn milliseconds(work: impl FnOnce()) -> f64 {
    let began = Instant::now();
    work();
    began.elapsed().as_secs_f64() * 1000.0
}

fn median(mut samples: Vec<f64>) -> f64 {
    samples.sort_by(f64::total_cmp);
    samples[samples.len() / 2]
}

/// The time of a command that has to succeed.
fn time(command: &mut Command) -> f64 {
    time_to(0, command)
}

/// The time of a command that has to exit with `code`.
fn time_to(code: i32, command: &mut Command) -> f64 {
    command.stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::piped());
    milliseconds(|| {
        let output = command.output().unwrap();
        assert_eq!(output.status.code(), Some(code), "{command:?}: {}", output.stderr.escape_ascii());
    })
}

/// A peer in the run directory, if it is installed.
fn peer(run: &Scratch, line: &[&str]) -> Option<Command> {
    let on_path =
        || std::env::split_paths(&std::env::var_os("PATH")?).find(|folder| folder.join(line[0]).is_file());
    on_path()?;
    let mut command = terminal::isolated(line[0], &run.home);
    command.args(&line[1..]).current_dir(&run.run);
    Some(command)
}

fn heading(cells: &[&str]) {
    println!("\n| {} |\n|{}", cells.join(" | "), "---|".repeat(cells.len()));
}

fn row(name: &str, figures: impl IntoIterator<Item = Option<f64>>) {
    let cell =
        |figure: Option<f64>| figure.map_or(String::new(), |n| format!("{n:.*}", usize::from(n < 100.0)));
    println!("| {name} | {} |", figures.into_iter().map(cell).collect::<Vec<_>>().join(" | "));
}

//! Times the built program beside its peers, and prints Markdown tables.
//!
//! `cargo bench -- commands screen churn pager launch freeze` runs the named parts, and all of them by default.
//! `LEDGER_SNIPPET` may name a program that runs the procedure's shell ledger in the current directory.
#![allow(clippy::unwrap_used)]

mod commands;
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

fn main() {
    let parts: Vec<String> = std::env::args().skip(1).filter(|word| !word.starts_with('-')).collect();
    let wants = |part: &str| parts.is_empty() || parts.iter().any(|named| named == part);
    if wants("commands") || wants("screen") {
        let runs = Shape::ALL.map(|shape| (shape, shape.make()));
        // Or the kernel writes them out while the first figures are taken.
        time(&mut Command::new("sync"));
        if wants("commands") {
            commands::each(&runs);
        }
        if wants("screen") {
            screen::dashboard(&runs);
        }
    }
    let alone: [(&str, fn()); 4] = [
        ("churn", screen::churn),
        ("pager", screen::pager),
        ("launch", commands::launch),
        ("freeze", commands::freeze),
    ];
    alone.iter().filter(|(part, _)| wants(part)).for_each(|(_, time)| time());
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
    command.stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::null());
    milliseconds(|| assert!(command.status().unwrap().success(), "{command:?} failed"))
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

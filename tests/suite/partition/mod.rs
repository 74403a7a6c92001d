//! The `partition` method.

pub mod bench;
mod clean;
mod scopes;
mod setup;

use bench::Bench;

const MAP: &str = "actual-work-map.md";

/// A `[[scope]]` table. `more` is further keys.
fn scope(name: &str, files: &str, more: &str) -> String {
    format!(
        "[[scope]]\nname = '{name}'\ngoal = 'Improve {name}.'\ndone = 'It is better.'\nfiles = ['{files}']\n{more}\n"
    )
}

fn partition(scopes: &[String], cases: &str) -> Bench {
    let bench = Bench::new(cases);
    bench.put("scopes.toml", &scopes.concat());
    bench.set_up("partition", &["--scopes", "scopes.toml"], "")
}

/// The scopes `a` and `b`, each a folder.
fn two(cases: &str) -> Bench {
    partition(&[scope("a", "a", ""), scope("b", "b/", "")], cases)
}

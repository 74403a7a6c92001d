//! Reading the repository's generated indexes first, and confirming them against the files that they cite.

use std::path::Path;

use foldhash::HashMap;

use super::Ask;
use super::lookup::Lookup;
use crate::rules::investigate::children;
use crate::rules::investigate::contract::{Basis, Claim};
use crate::rundir::batch::entry::citations;
use crate::rundir::investigate::evidence::EvidenceClass;
use crate::rundir::{AtPath, Error, Place, Result, files, text};

/// How many confirmed entries of an index, and how many stale ones, become claims. The rest are counted.
const MOST_LISTED: usize = 10;

/// A cited file as it is now.
struct Opened {
    lines: usize,
    /// Whether it mentions each term.
    mentions: Vec<bool>,
}

fn open(path: &Path, terms: &[&str]) -> Option<Opened> {
    let bytes = files::read(path).ok()?;
    let mentions = terms.iter().map(|term| memchr::memmem::find(&bytes, term.as_bytes()).is_some());
    Some(Opened { lines: bytes.split_inclusive(|&byte| byte == b'\n').count(), mentions: mentions.collect() })
}

/// `order.total` looks like a file and is not one. Nor is a route, a package, or the name that opens a tag's line.
fn is_surely_a_path(place: &Place, line: &str) -> bool {
    let has_folder = place.file.contains('/') && !place.file.starts_with(['/', '@']);
    let is_tagged = line.split('\t').nth(1) == Some(&place.file);
    (has_folder || is_tagged || place.line.is_some()) && !line.starts_with("!_TAG")
}

/// What the indexes say of the question's names, and each entry that no longer holds. All of it is code reading.
pub(super) fn read(ask: &Ask) -> Result<Vec<Claim>> {
    let (lookup, terms) = (Lookup::in_repository(&ask.repo), children::terms(&ask.plan));
    let mut claims = Vec::new();
    for index in &ask.plan.indexes {
        let unusable = |why| {
            Error::refused(format!("the index {index} {why}"), "Give its path from the repository's top")
        };
        let (path, _) = lookup.path(index).map_err(unusable)?;
        let bytes = files::read(&path).at_path(index)?;
        let mut opened: HashMap<String, Option<Opened>> = HashMap::default();
        let (mut confirmed, mut stale, mut entries) = (Vec::new(), Vec::new(), 0);
        for (line, number) in text::decode(index, &bytes)?.lines().zip(1..) {
            // A tags file ends each entry with a search pattern, which is source and cites nothing.
            let line = line.split("\t/^").next().unwrap_or(line);
            let places = citations(line);
            let named: Vec<usize> = (0..terms.len()).filter(|&term| line.contains(terms[term])).collect();
            for place in &places {
                let file = opened.entry(place.file.clone()).or_insert_with(|| {
                    let beside = Path::new(index).with_file_name(&place.file);
                    let found = lookup.path(&place.file).or_else(|_| lookup.path(&beside.to_string_lossy()));
                    open(&found.ok()?.0, &terms)
                });
                if file.is_none() && !is_surely_a_path(place, line) {
                    continue;
                }
                entries += 1;
                let at = Place::line(index, number);
                let mentioned =
                    file.as_ref().and_then(|file| named.iter().find(|&&term| file.mentions[term]));
                let (list, how) = match (&file, mentioned, named.first()) {
                    (None, ..) => (&mut stale, "which does not exist".to_owned()),
                    (Some(file), ..) if place.line.is_some_and(|line| line > file.lines) => {
                        (&mut stale, format!("and that file has {}", text::count(file.lines, "line")))
                    }
                    (_, Some(&term), _) => {
                        (&mut confirmed, format!("and that file does mention {}", terms[term]))
                    }
                    (_, _, Some(&term)) if places.len() == 1 => {
                        (&mut stale, format!("which does not mention {}", terms[term]))
                    }
                    _ => continue,
                };
                list.push((named.is_empty(), at, format!("cites {place}, {how}")));
            }
        }
        let claim = |statement, evidence| Claim {
            classes: [EvidenceClass::Code].into(),
            sources: [path.display().to_string()].into(),
            ..Claim::new(statement, Basis::Measured, evidence)
        };
        let tally = format!(
            "{index} cites {}: {} confirmed for this question's names, {} stale",
            text::count(entries, "place"),
            confirmed.len(),
            stale.len()
        );
        claims.push(claim(tally, index.clone()));
        // Those that bear on the question come first.
        stale.sort();
        for (list, opening) in [(confirmed, ""), (stale, "Stale: ")] {
            let listed = list.into_iter().take(MOST_LISTED);
            claims
                .extend(listed.map(|(_, at, words)| claim(format!("{opening}{at} {words}"), at.to_string())));
        }
    }
    Ok(claims)
}

//! What can be checked of the brief without judging it.

use super::checked::Checked;
use super::{drafts, words};
use crate::rundir::layout::BRIEF;
use crate::rundir::specs::WorkList;
use crate::rundir::{Error, Place};

/// Opens each blank in a new brief.
pub const BLANK: &str = "<<fill in";

const SECTIONS: [&str; 6] = ["FRAME", "EVIDENCE", "TOOLS", "METHOD", "CLASSIFY", "OUTPUT"];
/// What the readers of reports look for, letter for letter.
const LITERALS: [&str; 4] = ["VERDICT:", "EVIDENCE:", "OPEN:", "STOPPED:"];
const LONG: usize = 200;

/// The section that `line` opens, and the text that follows on the line.
fn opening(line: &str) -> Option<(usize, &str)> {
    let bare = line.trim_start_matches(|c: char| "#*_ .".contains(c) || c.is_ascii_digit());
    let (word, rest) = bare.split_at(bare.find(|c: char| !c.is_alphabetic()).unwrap_or(bare.len()));
    let rest = rest.trim_matches([' ', '\t', ':', '*', '_']);
    let is_heading = line.starts_with('#') || rest.is_empty();
    let fits = |name: &&str| word == *name || (is_heading && word.eq_ignore_ascii_case(name));
    Some((SECTIONS.iter().position(fits)?, rest))
}

/// `inputs` are the names directly under `mechanical/`.
pub fn check(text: &str, work: &WorkList, inputs: &[String]) -> Checked {
    let mut checked = Checked::default();
    let whole = |problem: String, remedy: &str| Error::refused(problem, remedy).in_file(BRIEF);
    let mut filled = [None; SECTIONS.len()];
    let mut section = None;
    for (line, number) in text.lines().zip(1..) {
        let here =
            |problem: String, remedy: &str| Error::refused(problem, remedy).at(Place::line(BRIEF, number));
        // OUTPUT names the report's own EVIDENCE: section, which is not the brief's.
        let opened = opening(line)
            .filter(|&(at, _)| filled[at].is_none() && !(at == 1 && section == Some(SECTIONS.len() - 1)));
        section = opened.map(|(at, _)| at).or(section);
        if let Some(at) = section {
            let has_text = !opened.map_or(line, |(_, rest)| rest).trim().is_empty();
            filled[at] = Some(has_text || filled[at] == Some(true));
        }
        if line.contains(BLANK) {
            checked
                .faults
                .push(here("this blank is not filled in".to_owned(), "Replace it with your own words"));
        }
        let is_unit =
            |word: &&str| word.contains(|c: char| !c.is_alphabetic()) && work.number(word).is_some();
        if let Some(id) = words::ids_in(line).find(is_unit) {
            checked
                .notes
                .push(here(format!("this names the unit {id}"), "Keep to what holds for every unit"));
        }
    }
    for (name, _) in SECTIONS.iter().zip(filled).filter(|(_, filled)| *filled != Some(true)) {
        checked.faults.push(whole(format!("the {name} section is missing or empty"), "Write it"));
    }
    for word in LITERALS.iter().filter(|word| !text.contains(**word)) {
        let problem = format!("agents are never told to write {word}");
        checked.faults.push(whole(problem, "Ask for it under OUTPUT, in those letters"));
    }
    let is_named =
        |name: &&String| text.contains(*name) || (name.starts_with("issue-") && text.contains("issue-"));
    let unnamed = drafts::listing(inputs.iter().filter(|name| !is_named(name)));
    if !unnamed.is_empty() {
        checked.notes.push(whole(
            format!("these inputs are not described: {unnamed}"),
            "Give each a line under EVIDENCE",
        ));
    }
    if text.lines().count() > LONG {
        let problem = format!("it is over {LONG} lines, and every agent reads it");
        checked.notes.push(whole(problem, "Move what bears on one kind into that kind's template"));
    }
    checked
}

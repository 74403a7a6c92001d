//! What can be checked of the owner's batch without judging it.

use foldhash::HashMap;

use super::checked::Checked;
use super::questions::{Question, Questions};
use super::standing;
use crate::rundir::receipts::{Effect, Subject};
use crate::rundir::{Error, Run, text};

/// `lines_of` gives the number of lines of a cited file, if it exists. Only open entries are held to a form.
pub fn check(run: &Run, questions: &Questions, mut lines_of: impl FnMut(&str) -> Option<usize>) -> Checked {
    let mut checked =
        Checked { faults: Vec::from_iter(run.batch.error.clone()), notes: run.batch.notes.clone() };
    let mut entries: HashMap<&Subject, usize> = HashMap::default();
    for (at, question) in questions.all.iter().enumerate() {
        let id = &question.id;
        let mut fault = |problem: String, remedy: &str| {
            checked.faults.push(Error::refused(problem, remedy).at(question.place.clone()));
        };
        let Some(entry) = run.batch.entries.get(at).filter(|_| question.has_entry) else {
            if question.needs_owner() || matches!(question.subject, Subject::Stop { .. }) {
                fault(format!("{id} has no entry"), "Run `unitboard batch`");
            }
            continue;
        };
        let seen = entries.entry(&question.subject).or_default();
        *seen += 1;
        let rounds = standing::rounds(&run.log, &question.subject).len();
        if *seen > rounds.max(1) {
            fault(format!("{id} asks what an earlier entry asks"), "Keep one of them");
        } else if id.contains('#') {
            fault("an earlier entry has this number".to_owned(), "Renumber it");
        } else if rounds == 0 && question.subject.unit().is_some() {
            fault(format!("the log has no line for what {id} asks about"), "Log it, or correct the title");
        }
        if !question.needs_owner() {
            continue;
        }
        // A method words its own decisions, and may have nothing to cite or to recommend.
        if !matches!(question.subject, Subject::Decision { .. }) {
            let parts = [
                ("evidence", entry.evidence.is_empty()),
                ("options", entry.options.is_empty()),
                ("recommendation", entry.recommendation.is_none()),
            ];
            for (part, _) in parts.into_iter().filter(|(_, is_missing)| *is_missing) {
                fault(format!("{id} gives no {part}"), "Add that line");
            }
        }
        for place in &entry.evidence {
            match lines_of(&place.file) {
                None => fault(format!("{id} cites {}, which does not exist", place.file), "Correct the path"),
                Some(lines) if place.line.is_some_and(|line| line == 0 || line > lines) => {
                    let problem =
                        format!("{id} cites {place}, and that file has {}", text::count(lines, "line"));
                    fault(problem, "Correct the number");
                }
                Some(_) => {}
            }
        }
        if matches!(question.subject, Subject::Stop { .. }) && !recommends_hold(question) {
            fault(format!("{id} is about a stop and does not recommend hold"), "Recommend hold");
        }
        for other in &entry.depends_on {
            match questions.named(other) {
                Some(other) if other.has_entry && other.place > question.place => {
                    fault(format!("{id} comes before {}, on which it depends", other.id), "Move it down");
                }
                None if other.starts_with('B') => {
                    fault(format!("{id} depends on {other}, which is no question"), "Correct the number");
                }
                _ => {}
            }
        }
        let (shown, set) =
            (text::one_line(&entry.text), question.subject.gaps_tag().and_then(|tag| run.gaps.get(tag)));
        for gap in question.gaps.iter().filter_map(|gap| set?.get(gap)) {
            if !shown.contains(&text::one_line(&gap.question).replace("<!--", "<\\!--")) {
                fault(
                    format!("{id} does not give the question of {} in full", gap.id),
                    "Quote it as recorded",
                );
            }
        }
    }
    checked
}

fn recommends_hold(question: &Question) -> bool {
    let is_hold = |text: &str| {
        let text = text.to_lowercase();
        ["hold", "keep", "leave"].iter().any(|word| text.trim_start_matches('*').starts_with(word))
    };
    match question.recommended() {
        Some(option) => option.effect == Effect::None && is_hold(&option.text),
        None => question.recommendation.as_deref().is_none_or(is_hold),
    }
}

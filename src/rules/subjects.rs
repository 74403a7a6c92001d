//! What an entry is about, from its title. A title that does not open with its subject is of no known kind.

use crate::rundir::batch::Entry;
use crate::rundir::batch::line::topic_in_head;
use crate::rundir::ids::{is_safe_char, number};
use crate::rundir::log::Kind;
use crate::rundir::receipts::Subject;
use crate::rundir::{Id, Reason, Run, StopNo, Tag};

fn words(text: &str) -> Vec<&str> {
    text.split(|c| !is_safe_char(c))
        .map(|word| word.trim_matches(['.', '-']))
        .filter(|word| !word.is_empty())
        .collect()
}

fn after<'a>(words: &[&'a str], word: &str) -> Option<&'a str> {
    words.array_windows().rfind(|[before, _]| before.eq_ignore_ascii_case(word)).map(|[_, after]| *after)
}

fn stop_number(words: &[&str]) -> Option<StopNo> {
    let joined =
        words.iter().find_map(|word| StopNo::read(word.to_ascii_uppercase().trim_start_matches("OVERLAPS-")));
    joined.or_else(|| after(words, "stop").and_then(number).map(StopNo))
}

pub fn of(entry: &Entry, run: &Run) -> Option<Subject> {
    if let Some((key, _)) = entry.title.strip_prefix("Decision ").and_then(|rest| rest.split_once(": "))
        && crate::rundir::ids::is_safe(key)
    {
        return Some(Subject::Decision { key: key.to_owned() });
    }
    let words = words(&entry.title);
    let is_logged = |word: &str| run.log.of(word).next().is_some();
    let logged = words.iter().copied().find(|word| is_logged(word));
    let unit = after(&words, "unit")
        .filter(|word| is_logged(word) || logged.is_none() && run.work.get(word).is_some());
    let unit = unit.or(logged).map(Id::new);
    let is_filler = |word: &&&str| {
        ["unit", "verifier", "critic", "the", "owner", "overlap", "is", "was", "has", "returned"]
            .contains(&&*word.to_ascii_lowercase())
            || Some(**word) == unit.as_deref()
    };
    let mut opening = words.iter().skip_while(is_filler).map(|word| word.to_ascii_lowercase());
    let (first, second) = (opening.next()?, opening.next().unwrap_or_default());
    match (&*first, &*second) {
        ("noresult" | "no-result", _) | ("no", "result") => Some(Subject::NoResult { unit: unit? }),
        ("held" | "hold", _) => held(&words, unit?, run),
        ("gap" | "gaps", _) => gaps(entry, &words, run),
        ("re-run" | "rerun", _) => rerun(&words, run),
        (first, _) if first.strip_prefix("rerun-").and_then(number::<u64>).is_some() => rerun(&words, run),
        (first, _)
            if ["stop", "stopped"].contains(&first) || StopNo::read(&first.to_uppercase()).is_some() =>
        {
            let n = stop_number(&words).or_else(|| run.log.stop_of(unit.as_ref()?)?.stop())?;
            let unit = unit.or_else(|| {
                run.log.stops().find(|(stop, _)| *stop == n).map(|(_, event)| event.id.clone())
            })?;
            Some(Subject::Stop { n, unit })
        }
        _ => None,
    }
}

fn held(words: &[&str], unit: Id, run: &Run) -> Option<Subject> {
    let mut reasons: Vec<&Reason> = run
        .log
        .of(&unit)
        .filter_map(|event| if let Kind::Held(reason) = &event.kind { Some(reason) } else { None })
        .collect();
    reasons.sort();
    reasons.dedup();
    let named = reasons.iter().find(|reason| words.iter().any(|word| word.eq_ignore_ascii_case(reason)));
    let reason = match (stop_number(words), named, &reasons[..]) {
        (Some(stop), ..) => Reason::overlap(stop),
        (_, Some(&reason), _) | (_, _, &[reason]) => reason.clone(),
        _ => words.contains(&"owner").then(Reason::owner)?,
    };
    Some(Subject::Held { unit, reason })
}

fn rerun(words: &[&str], run: &Run) -> Option<Subject> {
    let is_known = |word: &str| run.gaps.contains_key(word) || run.journals.contains_key(word);
    let tag = after(words, "run").or_else(|| words.iter().copied().find(|word| is_known(word)))?;
    (is_known(tag) || tag.contains(|c: char| c.is_ascii_digit() || c.is_ascii_uppercase()))
        .then(|| Subject::Rerun { tag: Tag::new(tag) })
}

fn gaps(entry: &Entry, title_words: &[&str], run: &Run) -> Option<Subject> {
    let by_gap_id = || {
        let ids = words(&entry.text).into_iter().filter_map(|word| word.strip_prefix("G-")?.rsplit_once('-'));
        ids.filter_map(|(tag, _)| run.gaps.get(tag)).next()
    };
    let named = after(title_words, "run").and_then(|tag| run.gaps.get(tag));
    let set = named.or_else(|| title_words.iter().find_map(|word| run.gaps.get(*word))).or_else(by_gap_id)?;
    let title = entry.title.to_lowercase().replace('"', "'");
    let is_apart = ["stopped", "held", "marked", "flagged"].iter().any(|word| words(&title).contains(word));
    let named_in = title.split_once("topic").map(|(_, rest)| rest).or((!is_apart).then_some(&title));
    let stands_in = |text: &str, topic: &str| {
        let is_edge = |c: Option<char>| !c.is_some_and(|c| c.is_alphanumeric() || c == '-');
        text.match_indices(topic).any(|(at, _)| {
            is_edge(text[..at].chars().next_back()) && is_edge(text[at + topic.len()..].chars().next())
        })
    };
    let fitting = set.topics().into_iter().filter(|topic| {
        named_in.is_some_and(|text| stands_in(text, &topic_in_head(topic).to_lowercase().replace("**", "*")))
    });
    let is_exact =
        |topic: &str| entry.title.contains(&format!("topic {} (", crate::rundir::text::one_line(topic)));
    match fitting.max_by_key(|topic| (is_exact(topic), topic.len())) {
        Some(topic) => Some(Subject::GapTopic { tag: set.tag.clone(), topic: topic.to_owned() }),
        None => is_apart.then(|| Subject::GapsApart { tag: set.tag.clone() }),
    }
}

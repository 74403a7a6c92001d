//! What an option does. Its letter means nothing: it has an effect only if its text plainly opens that way.

use crate::rundir::receipts::{Effect, Subject};

/// The options that unitboard itself offers.
pub fn standard_options(subject: &Subject) -> &'static [&'static str] {
    match subject {
        Subject::Stop { .. } => &["you name a different scope for this unit", "you do the work", "hold"],
        Subject::NoResult { .. } => &["release it for one unchanged re-run", "count it as a stop", "hold"],
        Subject::Held { reason, .. } if reason.stop().is_some() => &["no overlap, so release it", "hold"],
        Subject::Held { .. } => &["release it", "hold"],
        Subject::Rerun { .. } => {
            &["re-run the reported units you name", "keep the reports as they are", "hold"]
        }
        Subject::GapTopic { .. } => &["approve the topic", "approve named ids", "hold"],
        Subject::GapsApart { .. } => &["approve by id", "hold"],
        Subject::Decision { .. } | Subject::Other { .. } => &[],
    }
}

/// The effects that an answer on this subject can have.
pub fn possible(subject: &Subject) -> &'static [Effect] {
    match subject {
        Subject::Stop { .. } => &[Effect::None, Effect::Rescope],
        Subject::NoResult { .. } => &[Effect::None, Effect::Release, Effect::CountAsStop],
        Subject::Held { .. } => &[Effect::None, Effect::Release],
        Subject::Rerun { .. } => &[Effect::None, Effect::Rerun],
        Subject::GapTopic { .. } => &[Effect::None, Effect::ApproveTopic, Effect::ApproveIds],
        Subject::GapsApart { .. } => &[Effect::None, Effect::ApproveIds],
        Subject::Decision { .. } => &[Effect::None, Effect::Choose],
        Subject::Other { .. } => &[Effect::None],
    }
}

/// Words that deny an option's opening, or put it off.
const DOUBTS: &str = "no not t never nothing none denied refused declined hold \
                      if unless after before until when later provided pending assuming";
/// Words that make a release something other than an unchanged run.
const CHANGES: &str = "different narrower scope another other others reworded model";

pub fn of_option(subject: &Subject, text: &str) -> Effect {
    let lower = text.to_lowercase().replace("re-", "re");
    let mut words: Vec<&str> =
        lower.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty()).collect();
    words.retain(|word| !["you", "the", "owner", "a", "it", "this", "so"].contains(word));
    let has = |set: &str| set.split(' ').any(|word| words.contains(&word));
    // "Once" is a count in "run it once more", and a condition in "once B1 is decided".
    let is_put_off = words
        .array_windows()
        .any(|&[word, next]| word == "once" && !["more", "again", "unchanged", "as", "with"].contains(&next));
    let effect = match (subject, &words[..]) {
        (Subject::Decision { .. }, _) => return Effect::Choose,
        (Subject::Held { .. }, ["no", "overlap", "release", rest @ ..] | ["release", "hold", rest @ ..]) => {
            return of_option(subject, &format!("release {}", rest.join(" ")));
        }
        _ if has(DOUBTS) || is_put_off => Effect::None,
        (Subject::Stop { .. }, ["rescope", ..]) => Effect::Rescope,
        (Subject::Stop { .. }, [verb, "different" | "another" | "new", "scope", ..]) => {
            let is_naming = ["name", "give", "set"].contains(&verb.trim_end_matches('s'));
            if is_naming { Effect::Rescope } else { Effect::None }
        }
        (Subject::NoResult { .. }, ["count" | "treat", "as", "stop" | "stopped", ..]) => Effect::CountAsStop,
        (Subject::NoResult { .. }, ["release" | "rerun", ..]) | (Subject::Held { .. }, ["release", ..]) => {
            Effect::Release
        }
        (Subject::Rerun { .. }, ["rerun", ..]) => Effect::Rerun,
        (Subject::Rerun { .. }, ["name", ..]) if has("again rerun") => Effect::Rerun,
        (Subject::GapTopic { .. }, ["approve"] | ["approve", "topic" | "all" | "whole", ..])
            if !has("except but") =>
        {
            Effect::ApproveTopic
        }
        (Subject::GapsApart { .. }, ["approve", ..]) => Effect::ApproveIds,
        (Subject::GapTopic { .. } | Subject::GapsApart { .. }, ["approve" | "name", ..])
            if has("id ids g") =>
        {
            Effect::ApproveIds
        }
        _ => Effect::None,
    };
    if effect == Effect::Release && has(CHANGES) { Effect::None } else { effect }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::rundir::{Id, Reason, StopNo, Tag};

    #[test]
    fn the_standard_options_have_their_effects() {
        let (unit, tag) = (Id::new("U1"), Tag::new("R1"));
        for (subject, effects) in [
            (Subject::Stop { n: StopNo(1), unit: unit.clone() }, "re-scope"),
            (Subject::NoResult { unit: unit.clone() }, "release, count as a stop"),
            (Subject::Held { unit: unit.clone(), reason: Reason::owner() }, "release"),
            (Subject::Held { unit, reason: Reason::overlap(StopNo(1)) }, "release"),
            (Subject::Rerun { tag: tag.clone() }, "re-run"),
            (Subject::GapTopic { tag: tag.clone(), topic: "api".into() }, "approve the topic, approve by id"),
            (Subject::GapsApart { tag }, "approve by id"),
        ] {
            let found = standard_options(&subject).iter().map(|text| of_option(&subject, text));
            assert_eq!(
                found.filter(|&e| e != Effect::None).map(Effect::label).collect::<Vec<_>>().join(", "),
                effects
            );
        }
    }

    #[test]
    fn an_option_that_hedges_releases_nothing() {
        let subject = Subject::NoResult { unit: Id::new("U1") };
        for text in [
            "Don't re-run it",
            "release nothing",
            "hold, then release",
            "re-run with a narrower scope",
            "release after B1",
            "release it once B1 is decided",
            "release it, provided the hook is fixed",
            "release denied",
        ] {
            assert_eq!(of_option(&subject, text), Effect::None, "{text}");
        }
        assert_eq!(of_option(&subject, "Release it: re-run it once, unchanged"), Effect::Release);
        let held = Subject::Held { unit: Id::new("U1"), reason: Reason::owner() };
        assert_eq!(of_option(&held, "release the hold"), Effect::Release);
        assert_eq!(of_option(&held, "release the hold only if B1 is answered"), Effect::None);
    }
}

//! Adding a hook to a harness's JSON settings. The text is spliced, so every other byte stays as it was.

use std::ops::Range;

use serde::de::{DeserializeOwned, IgnoredAny};
use serde_json::{Value, json};

use crate::rundir::{Error, Result, files};

/// What marks a hook's command as unitboard's.
pub const MARK: &str = " gate --harness ";

/// One hook, under the event that calls it.
pub struct Hook {
    pub event: &'static str,
    /// What goes in the event's list: the handler itself, or a group that holds it.
    pub entry: Value,
}

fn value_at<T: DeserializeOwned>(text: &str, from: usize) -> Option<(T, Range<usize>)> {
    let start = text.len() - text[from..].trim_start_matches([' ', '\t', '\r', '\n', ',', ':']).len();
    let mut stream = serde_json::Deserializer::from_str(&text[start..]).into_iter();
    Some((stream.next()?.ok()?, start..start + stream.byte_offset()))
}

/// The members of the object or array at `span`, each with its key if it has one.
fn members(text: &str, span: &Range<usize>) -> Vec<(String, Range<usize>)> {
    let (is_object, inside) = (text[span.clone()].starts_with('{'), &text[..span.end - 1]);
    let mut at = span.start + 1;
    let member = || {
        let (key, before) = if is_object { value_at(inside, at)? } else { (String::new(), at..at) };
        let (IgnoredAny, value) = value_at(inside, before.end)?;
        at = value.end;
        Some((key, value))
    };
    if text[span.clone()].starts_with(['{', '[']) { std::iter::from_fn(member).collect() } else { Vec::new() }
}

/// Of two members with one key, the last counts.
fn member(text: &str, span: &Range<usize>, key: &str) -> Option<Range<usize>> {
    members(text, span).into_iter().rfind(|(found, _)| found == key).map(|(_, span)| span)
}

/// Adds `label` and `value` as the last member of `span`, which lies `depth` levels down.
fn append(text: &mut String, span: &Range<usize>, depth: usize, label: &str, value: &Value) {
    let line_end = if text.contains("\r\n") { "\r\n" } else { "\n" };
    let indent = |depth| format!("{line_end}{}", "  ".repeat(depth));
    let added =
        format!("{}{label}{}", indent(depth + 1), format!("{value:#}").replace('\n', &indent(depth + 1)));
    match members(text, span).last() {
        Some((_, last)) => text.insert_str(last.end, &format!(",{added}")),
        None => text.insert_str(span.start + 1, &format!("{added}{}", indent(depth))),
    }
}

/// The command of unitboard's handler in an event's list, at whatever depth.
fn own_command(text: &str, span: &Range<usize>) -> Option<Range<usize>> {
    members(text, span).into_iter().find_map(|(key, inner)| match key.as_str() {
        "command" => text[inner.clone()].contains(MARK).then_some(inner),
        _ => own_command(text, &inner),
    })
}

/// `text`, the settings file called `name`, with `hooks` in it and with each of `defaults` that it lacks.
pub fn with_hooks(
    name: &str,
    text: &str,
    defaults: &[(&str, Value)],
    hooks: &[Hook],
    command: &str,
) -> Result<String> {
    let mut text = if text.trim().is_empty() { "{}\n".to_owned() } else { text.to_owned() };
    let remedy = "Make it plain JSON, or add the adapter by hand";
    serde_json::from_str::<Value>(&text).map_err(|error| files::json_error(name, &error, remedy))?;
    // Finds the container at `path`, adding what is missing on the way.
    let reach = |text: &mut String, path: &[(&str, Value)]| {
        let mut span = text.len() - text.trim_start().len()..text.trim_end().len();
        for (depth, (key, empty)) in path.iter().enumerate() {
            if !text[span.clone()].starts_with('{') {
                return None;
            } else if member(text, &span, key).is_none() {
                let before = text.len();
                append(text, &span, depth, &format!("\"{key}\": "), empty);
                span.end += text.len() - before;
            }
            span = member(text, &span, key)?;
        }
        Some(span)
    };
    let misshapen = || Error::refused("its hooks are not an object of lists", remedy).in_file(name);
    for default in defaults {
        reach(&mut text, std::slice::from_ref(default)).ok_or_else(misshapen)?;
    }
    for hook in hooks {
        let list = reach(&mut text, &[("hooks", json!({})), (hook.event, json!([]))]);
        let list = list.filter(|list| text[list.clone()].starts_with('[')).ok_or_else(misshapen)?;
        match own_command(&text, &list) {
            Some(old) => text.replace_range(old, &json!(command).to_string()),
            None => append(&mut text, &list, 2, "", &hook.entry),
        }
    }
    Ok(text)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn install(text: &str, command: &str) -> Result<String> {
        let hook = Hook { event: "Pre", entry: json!({"hooks": [{"command": command}]}) };
        with_hooks("s.json", text, &[("version", json!(1))], &[hook], command)
    }

    #[test]
    fn every_byte_stays_in_order_and_a_second_install_changes_only_the_command() {
        for before in [
            "",
            "{}",
            r#"{"z":1.50,"a":123456789012345678901234567890}"#,
            "{\r\n\t\"hooks\" : { \"Pre\": [ {\"hooks\":[{\"command\":\"a ] }\"}]} ], \"Post\": [] },\r\n\"version\":2}\r\n",
            r#"{"hooks":{"Pre":[]},"hooks":{"é":null}}"#,
        ] {
            let after = install(before, "u gate --harness x").unwrap();
            let mut rest = after.chars();
            assert!(before.chars().all(|kept| rest.any(|c| c == kept)), "{after}");
            let parsed: Value = serde_json::from_str(&after).unwrap();
            assert_eq!(
                parsed["hooks"]["Pre"].as_array().unwrap().last().unwrap()["hooks"][0]["command"],
                "u gate --harness x"
            );
            assert_eq!(
                install(&after, "u gate --harness y").unwrap(),
                after.replace("harness x", "harness y")
            );
        }
    }

    #[test]
    fn settings_of_another_shape_are_refused() {
        for text in ["[]", "{\"hooks\":[]}", "{\"hooks\":{\"Pre\":{}}}", "{ // mine\n}", "7"] {
            assert!(install(text, "u gate --harness x").is_err(), "{text}");
        }
    }
}

//! Text with `{{name}}` placeholders.

use super::{Error, Place, Result, text};

/// Fills in the template called `name`. It takes one pass, so a value is never expanded in its turn.
///
/// Braces around anything but a single word are ordinary text.
pub fn fill<V: AsRef<str>>(name: &str, template: &str, values: &[(&str, V)]) -> Result<String> {
    let mut filled = String::with_capacity(template.len() * 2);
    let mut rest = template;
    while let Some(start) = rest.find("{{") {
        let inside = rest[start + 2..].trim_start_matches(' ');
        let end = inside.find(|c: char| !c.is_alphanumeric() && !"_-.".contains(c)).unwrap_or(inside.len());
        let (word, after) = inside.split_at(end);
        let Some(after) = after.trim_start_matches(' ').strip_prefix("}}").filter(|_| !word.is_empty())
        else {
            filled.push_str(&rest[..=start]);
            rest = &rest[start + 1..];
            continue;
        };
        let Some((_, value)) = values.iter().find(|(known, _)| *known == word) else {
            let line = template[..template.len() - after.len()].matches('\n').count() + 1;
            let known = text::join(values.iter().map(|(known, _)| known), ", ");
            let problem = format!("there is no placeholder {{{{{word}}}}} here");
            return Err(Error::refused(problem, format!("Use one of: {known}")).at(Place::line(name, line)));
        };
        filled.push_str(&rest[..start]);
        filled.push_str(value.as_ref());
        rest = after;
    }
    Ok(filled + rest)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_value_is_not_expanded_and_other_braces_stay() {
        let filled = fill("t", r#"{{a}} {{ b }} {"x":{}} {{}} {{{b}}}"#, &[("a", "{{b}}"), ("b", "2")]);
        assert_eq!(filled.unwrap(), r#"{{b}} 2 {"x":{}} {{}} {2}"#);
    }

    #[test]
    fn an_unknown_placeholder_is_placed() {
        assert_eq!(fill("t", "x\n{{c}}", &[("a", "")]).unwrap_err().place, Some(Place::line("t", 2)));
    }
}

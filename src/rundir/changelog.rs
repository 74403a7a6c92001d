//! A changelog's entries, whichever way it marks its releases. Every line is an entry, part of one, or named.

use std::sync::LazyLock;

use compact_str::CompactString;
use regex::Regex;

/// The release of whatever is listed ahead of the first heading that names one.
const PREAMBLE: &str = "preamble";
const RELEASE_CHARS: usize = 60;
/// A code block or comment that is still open after this many lines is taken for one never closed.
const LONGEST_BLOCK: usize = 500;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Entry {
    /// Its first line.
    pub line: u32,
    pub release: CompactString,
    /// False for a paragraph, or a heading that is all there is to its release.
    pub is_bullet: bool,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Changelog {
    pub entries: Vec<Entry>,
    /// Each release with the line that opens it.
    pub releases: Vec<(String, u32)>,
    /// The lines that are in no entry: prose ahead of the first release, headings, and links, rules and comments.
    pub introduction: Vec<u32>,
    pub headings: Vec<u32>,
    pub markup: Vec<u32>,
    /// Lines that look like bullets and are inside a code block, so part of the entry that holds it.
    pub in_code: Vec<u32>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Line<'a> {
    Blank,
    /// Levels past 6 are for lines that only act as headings, such as `**1.2.0**`.
    Heading(usize, &'a str),
    Bullet(&'a str),
    Prose,
    Code,
    Markup,
}

fn pattern(text: &str) -> Regex {
    Regex::new(text).expect("the pattern is fixed")
}

/// Up to the first character of the bullet's text. It has no group, because capturing takes ten times as long.
static BULLET: LazyLock<Regex> = LazyLock::new(|| pattern(r"^[\s>]*(?:[-*+•]|[0-9]{1,3}[.)])\s+\S"));
static MARKUP: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r"^\s*(?:\[[^\]]+\]:\s*(?:<|#|\.{0,2}/|\w+://)\S*(?:\s+[\x22'(].*)?|(?:</?\w[^>]*>\s*)+|<!--.*-->|[-*_=~^# ]+)$",
    )
});
/// What is not a heading's own text: tags, link targets and emphasis.
static DRESSING: LazyLock<Regex> = LazyLock::new(|| pattern(r"<[^>]*>|\]\([^)]*\)|[\[\]*`]"));
static VERSION: LazyLock<Regex> = LazyLock::new(|| {
    pattern(concat!(
        r"(?i)^[^\pL\pN]*(?<before>(?:\S+\s+){0,3}?(?:[\pL][\w-]*[-@/])?)\(?v?",
        r"(?<version>[0-9]+(?:\.(?:[0-9]+|x))+(?:[-+.]?[a-z0-9]+)*)(?<after>.*)"
    ))
});
static UNNUMBERED: LazyLock<Regex> = LazyLock::new(|| {
    pattern(concat!(
        r"(?i)^[^\pL\pN]*(?:(unreleased|upcoming)\b|(next|master|main|trunk|head)(?: release| version)?\W*$",
        r"|([0-9]{4}-[0-9]{2}-[0-9]{2})\b|(?:v|version |release )([0-9]+)\b)"
    ))
});

/// A heading that names a release.
struct Named {
    release: String,
    /// Nothing but a word such as "Version" stands ahead of the name.
    leads: bool,
    /// How many words follow it.
    words: usize,
}

fn named(heading: &str) -> Option<Named> {
    let heading = DRESSING.replace_all(super::text::cut(heading, 400), "");
    let words =
        |text: &str| text.split_whitespace().filter(|word| word.contains(char::is_alphabetic)).count();
    let Some(found) = VERSION.captures(&heading) else {
        let name = UNNUMBERED.captures(&heading)?.iter().skip(1).flatten().next()?;
        return Some(Named {
            release: name.as_str().to_owned(),
            leads: true,
            words: words(&heading[name.end()..]),
        });
    };
    let before = found["before"].to_lowercase();
    let leads = before.split_whitespace().all(|word| ["version", "release", "ver."].contains(&word));
    Some(Named { release: found["version"].to_owned(), leads, words: words(&found["after"]) })
}

fn is_underline(line: &str) -> Option<usize> {
    let level = ['=', '-', '~', '^'].iter().position(|mark| line.trim_end().chars().all(|c| c == *mark))?;
    (line.trim_end().len() >= 3).then_some(level + 1)
}

/// How many lines the code block or comment that opens `lines` takes, if it is ever closed.
fn hidden_lines(lines: &[&str]) -> Option<(usize, Line<'static>)> {
    let (first, rest) = lines.split_first()?;
    let (bare, mut rest) = (first.trim(), rest.iter().take(LONGEST_BLOCK));
    if bare.starts_with("<!--") && !bare.contains("-->") {
        return Some((rest.position(|line| line.contains("-->"))? + 2, Line::Markup));
    }
    let mark = bare.chars().next().filter(|mark| "`~".contains(*mark))?;
    let (fence, info) = bare.split_at(bare.len() - bare.trim_start_matches(mark).len());
    if fence.len() < 3 || info.contains(mark) {
        return None;
    }
    let closes = |line: &str| line.trim().starts_with(fence) && line.trim().chars().all(|c| c == mark);
    // A fence that its writer forgot to close must not swallow the entries and releases after it.
    let is_outside = |line: &str| {
        (line.starts_with("## ") && named(line).is_some_and(|found| found.leads))
            || (first.starts_with(' ') && line.starts_with(['-', '*']) && BULLET.is_match(line))
    };
    let (at, line) = rest.enumerate().find(|(_, line)| closes(line) || is_outside(line))?;
    closes(line).then_some((at + 2, Line::Code))
}

fn classify<'a>(lines: &[&'a str]) -> Vec<Line<'a>> {
    let mut classes = Vec::with_capacity(lines.len());
    let mut at = 0;
    while let Some(&line) = lines.get(at) {
        let bare = line.trim();
        let underlines = matches!(classes.last(), Some(Line::Heading(..))) && is_underline(line).is_some();
        if let Some((length, class)) = hidden_lines(&lines[at..]).filter(|_| !underlines) {
            at += length;
            classes.resize(at, class);
            continue;
        }
        let hashes = bare.len() - bare.trim_start_matches('#').len();
        let indent = line.len() - line.trim_start().len();
        let is_heading = (1..=6).contains(&hashes)
            && indent < 4
            && (hashes > 1
                || bare[1..].starts_with([' ', '\t'])
                || VERSION.captures(bare).is_some_and(|found| found["before"].is_empty()));
        let starts_block = matches!(classes.last(), None | Some(Line::Blank | Line::Markup));
        let underline = lines.get(at + 1).and_then(|next| is_underline(next)).filter(|_| starts_block);
        classes.push(match (BULLET.find(line), underline) {
            _ if bare.is_empty() => Line::Blank,
            _ if MARKUP.is_match(line) => Line::Markup,
            _ if is_heading => Line::Heading(hashes, bare[hashes..].trim()),
            (Some(mark), _) => {
                Line::Bullet(&line[mark.as_str().trim_end_matches(|c: char| !c.is_whitespace()).len()..])
            }
            (_, Some(level)) => Line::Heading(level, bare),
            _ => Line::Prose,
        });
        at += 1;
    }
    classes
}

pub fn parse(text: &str) -> Changelog {
    let lines: Vec<&str> = text.lines().collect();
    let mut classes = classify(&lines);
    let is_release = |class: &Line| matches!(class, Line::Heading(_, text) if named(text).is_some());
    let has_headed_releases = classes.iter().any(is_release);
    if !has_headed_releases {
        for (class, line) in classes.iter_mut().zip(&lines).filter(|(_, line)| !line.starts_with([' ', '\t']))
        {
            if *class == Line::Prose && named(line).is_some_and(|found| found.leads) {
                *class = Line::Heading(7, line);
            }
        }
    }
    let listed = |class: &Line| match class {
        Line::Bullet(text) if !has_headed_releases => named(text).filter(|found| found.leads),
        _ => None,
    };
    let has_releases = classes.iter().any(|class| is_release(class) || listed(class).is_some());
    let mut log = Changelog::default();
    let (mut release, mut level) = ((!has_releases).then(|| PREAMBLE.to_owned()), 0);
    // Whether the lines since the last heading or rule have begun an entry.
    let mut is_in_entry = false;
    for (at, (&class, line)) in classes.iter().zip(&lines).enumerate() {
        let number = at as u32 + 1;
        let opened = match class {
            Line::Heading(depth, text) => match named(text) {
                Some(found) if found.leads || release.is_none() || depth <= level => {
                    Some((found.release, depth))
                }
                // Outranking the releases, it ends the last of them.
                None if !has_releases || (depth < level && level < 7) => {
                    Some((DRESSING.replace_all(text, "").trim().to_owned(), level))
                }
                _ => None,
            },
            _ => listed(&class).map(|found| (found.release, 7)),
        };
        if let Some((name, depth)) = opened {
            let name = super::text::cut(&name, RELEASE_CHARS).to_owned();
            log.releases.push((name.clone(), number));
            (release, level) = (Some(name), depth);
        }
        log.in_code.extend((class == Line::Code && BULLET.is_match(line)).then_some(number));
        let is_indented = line.starts_with([' ', '\t']);
        let follows_blank = at > 0 && classes[at - 1] == Line::Blank;
        let mut entry = |is_bullet| {
            let release = release.as_deref().unwrap_or(PREAMBLE).into();
            log.entries.push(Entry { line: number, release, is_bullet });
        };
        match class {
            Line::Blank => {}
            Line::Markup => log.markup.push(number),
            Line::Bullet(_) => entry(true),
            Line::Heading(depth, text) => {
                let next =
                    classes[at + 1..].iter().find(|class| !matches!(class, Line::Blank | Line::Markup));
                let is_bare =
                    next.is_none_or(|next| matches!(next, Line::Heading(other, _) if *other <= depth));
                let words = named(text)
                    .map_or(text.split_whitespace().count().saturating_sub(1), |found| found.words);
                // A line that only acts as a heading often goes straight on to say what changed.
                if release.is_some()
                    && words
                        >= if is_bare {
                            2
                        } else if depth > 6 {
                            4
                        } else {
                            usize::MAX
                        }
                {
                    entry(false);
                } else {
                    log.headings.push(number);
                }
            }
            Line::Prose | Line::Code
                if is_in_entry && (is_indented || !follows_blank || class == Line::Code) => {}
            Line::Prose | Line::Code if release.is_some() => entry(false),
            Line::Prose | Line::Code => log.introduction.push(number),
        }
        is_in_entry =
            log.entries.last().is_some_and(|last| last.line == number && !matches!(class, Line::Heading(..)))
                || (is_in_entry && !matches!(class, Line::Heading(..)));
    }
    log
}

#[cfg(test)]
mod tests {
    use super::*;

    fn entries(text: &str) -> String {
        let entries = parse(text).entries;
        crate::rundir::text::join(
            entries.iter().map(|entry| format!("{}:{}", entry.release, entry.line)),
            " ",
        )
    }

    #[test]
    fn every_heading_style_names_its_release() {
        for heading in [
            "\n## [1.2.0] - 2024-01-01",
            "\n# v1.2.0",
            "\n### Version 1.2.0 (May 3, 2024)",
            "\n## [`tool` 1.2.0](https://example.com/compare/1.1.0...1.2.0)",
            "\n## tool-v1.2.0",
            "\n## 2024-01-01, Version 1.2.0",
            "<a name=\"1.2.0\"></a>\n##1.2.0",
            "1.2.0 (2024-01-01)\n==================",
            "\n**1.2.0**",
            "\nRelease 1.2.0:",
        ] {
            assert_eq!(
                entries(&format!("{heading}\n- one\n  goes on\n  * two\n")),
                "1.2.0:3 1.2.0:5",
                "{heading}"
            );
        }
    }

    #[test]
    fn a_version_in_a_subheading_or_in_code_opens_no_release() {
        let text = "## 2.0.0\n### Moving from 1.0\nRead this.\n```\n# 0.5\n- no entry\n```\n1. numbered\n";
        assert_eq!(entries(text), "2.0.0:3 2.0.0:8");
    }

    #[test]
    fn an_unclosed_fence_hides_nothing() {
        assert_eq!(entries("## 2.0\n- a\n```\n## 1.0\n- b\n```\ncode\n```\n"), "2.0:2 1.0:5");
    }

    #[test]
    fn releases_may_be_bullets_or_bare_headings() {
        assert_eq!(entries("# Log\n- 0.2.0\n  - a\n- 0.1.0 First\n"), "0.2.0:2 0.2.0:3 0.1.0:4");
        assert_eq!(entries("## Unreleased\n## 0.2.0 Fix the parser\n## 0.1.0\n"), "0.2.0:2");
    }

    #[test]
    fn what_is_left_out_is_named() {
        let log = parse("# Log\nAll changes.\n- early\n\n## 1.0\n- a\n\n[1.0]: https://example.com\n");
        assert_eq!((log.headings, log.introduction, log.markup), (vec![1, 5], vec![2], vec![8]));
        assert_eq!(log.entries[0], Entry { line: 3, release: PREAMBLE.into(), is_bullet: true });
    }
}

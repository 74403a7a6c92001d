//! A changelog's entries, whichever way it marks its releases. Every line is an entry, part of one, or named.

use std::sync::LazyLock;

use regex::Regex;

/// The release of whatever is listed ahead of the first heading that names one.
const PREAMBLE: &str = "preamble";
const LEADING: [&str; 3] = ["version", "release", "ver."];
const RELEASE_CHARS: usize = 60;
/// A code block or comment that is still open after this many lines is taken for one never closed.
const LONGEST_BLOCK: usize = 500;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Entry {
    /// Its first line.
    pub line: u32,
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

impl Changelog {
    /// The entries, a release at a time.
    pub fn by_release(&self) -> impl Iterator<Item = (&str, &[Entry])> {
        let names = [PREAMBLE].into_iter().chain(self.releases.iter().map(|(name, _)| name.as_str()));
        let ends = self.releases.iter().map(|&(_, line)| line).chain([u32::MAX]);
        let mut start = 0;
        let release = move |(name, end)| {
            let end = self.entries.partition_point(|entry| entry.line < end);
            (name, &self.entries[std::mem::replace(&mut start, end)..end])
        };
        names.zip(ends).map(release).filter(|(_, entries)| !entries.is_empty())
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Line {
    Blank,
    /// Levels past 6 are for lines that only act as headings, such as `**1.2.0**`.
    Heading(u8),
    Bullet,
    Prose,
    Code,
    Markup,
}

/// The patterns keep to ASCII classes, since Unicode's take longer to compile than a small job takes to check.
fn pattern(text: &str) -> Regex {
    Regex::new(text).expect("the pattern is fixed")
}

/// A link's definition, tags, or a comment.
static MARKUP: LazyLock<Regex> = LazyLock::new(|| {
    pattern(concat!(
        r"^(?:\[[^\]]+\]:\s*(?:<|#|\.{0,2}/|[[:word:]]+://)\S*(?:\s+[\x22'(].*)?",
        r"|(?:</?[[:word:]][^>]*>\s*)+|<!--.*-->)$"
    ))
});
/// What is not a heading's own text: tags, link targets and emphasis.
static DRESSING: LazyLock<Regex> = LazyLock::new(|| pattern(r"<[^>]*>|\]\([^)]*\)|[\[\]*`]"));
/// What stands before a version, and the version.
static VERSION: LazyLock<Regex> = LazyLock::new(|| {
    pattern(concat!(
        r"^((?:\S+\s+){0,3}?(?:[[:alpha:]\u{c0}-\u{1fff}\u{3040}-\u{d7ff}][-[:word:]\u{c0}-\u{1fff}\u{3040}-\u{d7ff}]*[-@/])?)",
        r"\(?[vV]?([0-9]+(?:\.(?:[0-9]+|[xX]))+(?:[-+.]?[[:alnum:]]+)*)"
    ))
});
static UNNUMBERED: LazyLock<Regex> = LazyLock::new(|| {
    pattern(concat!(
        r"(?i-u)^(?:(unreleased|upcoming)\b|(next|master|main|trunk|head)(?: release| version)?\b",
        r"|([0-9]{4}-[0-9]{2}-[0-9]{2})\b|(?:v|version |release )([0-9]+)\b)"
    ))
});

/// The text of a bullet, if `line` is one.
fn bullet(line: &str) -> Option<&str> {
    let rest = line.trim_start_matches(|c: char| c.is_whitespace() || c == '>');
    let after = match rest.bytes().take_while(u8::is_ascii_digit).count() {
        0 => rest.strip_prefix(['-', '*', '+', '•'])?,
        digits @ 1..=3 => rest[digits..].strip_prefix(['.', ')'])?,
        _ => return None,
    };
    Some(after.trim_start()).filter(|text| (1..after.len()).contains(&text.len()))
}

fn is_markup(bare: &str) -> bool {
    bare.bytes().all(|byte| b"-*_=~^# ".contains(&byte))
        || (bare.starts_with(['[', '<']) && MARKUP.is_match(bare))
}

fn heading_text(line: &str) -> &str {
    line.trim().trim_start_matches('#').trim()
}

fn from_first_word(text: &str) -> &str {
    text.trim_start_matches(|c: char| !c.is_alphanumeric())
}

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
    let heading = from_first_word(&heading);
    let words =
        |text: &str| text.split_whitespace().filter(|word| word.contains(char::is_alphabetic)).count();
    let Some(found) = VERSION.captures(heading) else {
        let found = UNNUMBERED.captures(heading)?;
        let name = found.iter().skip(1).flatten().next()?;
        // A branch's name is an ordinary word too, so it counts only where nothing follows it.
        let stands =
            found.get(2).is_none() || from_first_word(&heading[found.get_match().end()..]).is_empty();
        let release = name.as_str().to_owned();
        return stands.then(|| Named { release, leads: true, words: words(&heading[name.end()..]) });
    };
    let leads = found[1].to_lowercase().split_whitespace().all(|word| LEADING.contains(&word));
    Some(Named { release: found[2].to_owned(), leads, words: words(&heading[found.get_match().end()..]) })
}

/// The release that a line or a bullet opens with. Most can be told from their first letters to open with none.
fn leading(text: &str) -> Option<Named> {
    const OPENINGS: [&[u8]; 9] = [b"v", b"rel", b"unr", b"upc", b"nex", b"ma", b"tru", b"hea", b"<"];
    let first = text.trim_start_matches(|c: char| !c.is_alphanumeric() && c != '<').as_bytes();
    let opens = |word: &&[u8]| first.get(..word.len()).is_some_and(|start| start.eq_ignore_ascii_case(word));
    let may_be = first.first()?.is_ascii_digit() || OPENINGS.iter().any(opens);
    may_be.then(|| named(text))?.filter(|found| found.leads)
}

fn is_underline(line: &str) -> Option<u8> {
    let marks = line.trim_end().as_bytes();
    let (_, level) = b"=-~^".iter().zip(1..).find(|(mark, _)| marks.iter().all(|byte| byte == *mark))?;
    (marks.len() >= 3).then_some(level)
}

/// How many lines the code block or comment that opens `lines` takes, if it is ever closed.
fn hidden_lines(lines: &[&str]) -> Option<(usize, Line)> {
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
            || (first.starts_with(' ') && line.starts_with(['-', '*']) && bullet(line).is_some())
    };
    let (at, line) = rest.enumerate().find(|(_, line)| closes(line) || is_outside(line))?;
    closes(line).then_some((at + 2, Line::Code))
}

fn classify(lines: &[&str]) -> Vec<Line> {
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
                || VERSION.captures(from_first_word(bare)).is_some_and(|found| found[1].is_empty()));
        let starts_block = matches!(classes.last(), None | Some(Line::Blank | Line::Markup));
        let underline = || lines.get(at + 1).filter(|_| starts_block).and_then(|next| is_underline(next));
        classes.push(match () {
            _ if bare.is_empty() => Line::Blank,
            _ if is_markup(bare) => Line::Markup,
            _ if is_heading => Line::Heading(hashes as u8),
            _ if bullet(line).is_some() => Line::Bullet,
            _ => underline().map_or(Line::Prose, Line::Heading),
        });
        at += 1;
    }
    classes
}

pub fn parse(text: &str) -> Changelog {
    let lines: Vec<&str> = text.lines().collect();
    let mut classes = classify(&lines);
    let is_release =
        |(class, line): (&Line, &&str)| matches!(class, Line::Heading(_)) && named(line).is_some();
    let has_headed_releases = classes.iter().zip(&lines).any(is_release);
    if !has_headed_releases {
        for (class, line) in classes.iter_mut().zip(&lines).filter(|(_, line)| !line.starts_with([' ', '\t']))
        {
            if *class == Line::Prose && leading(line).is_some() {
                *class = Line::Heading(7);
            }
        }
    }
    let listed = |class: Line, line| {
        (class == Line::Bullet && !has_headed_releases).then(|| leading(bullet(line)?))?
    };
    let has_releases = classes
        .iter()
        .zip(&lines)
        .any(|(class, line)| is_release((class, line)) || listed(*class, line).is_some());
    let mut log = Changelog::default();
    let (mut is_in_release, mut level) = (!has_releases, 0);
    // Whether the lines since the last heading or rule have begun an entry.
    let mut is_in_entry = false;
    for (at, (&class, line)) in classes.iter().zip(&lines).enumerate() {
        let number = at as u32 + 1;
        let heading = matches!(class, Line::Heading(_)).then(|| named(line)).flatten();
        let opened = match class {
            Line::Heading(depth) => match &heading {
                Some(found) if found.leads || !is_in_release || depth <= level => {
                    Some((found.release.clone(), depth))
                }
                // Outranking the releases, it ends the last of them.
                None if !has_releases || (depth < level && level < 7) => {
                    Some((DRESSING.replace_all(heading_text(line), "").trim().to_owned(), level))
                }
                _ => None,
            },
            _ if !has_releases => None,
            _ => listed(class, line).map(|found| (found.release, 7)),
        };
        if let Some((name, depth)) = opened {
            log.releases.push((super::text::cut(&name, RELEASE_CHARS).to_owned(), number));
            (is_in_release, level) = (true, depth);
        }
        log.in_code.extend((class == Line::Code && bullet(line).is_some()).then_some(number));
        let is_indented = line.starts_with([' ', '\t']);
        let follows_blank = at > 0 && classes[at - 1] == Line::Blank;
        let mut entry = |is_bullet| log.entries.push(Entry { line: number, is_bullet });
        match class {
            Line::Blank => {}
            Line::Markup => log.markup.push(number),
            Line::Bullet => entry(true),
            Line::Heading(depth) => {
                let next =
                    classes[at + 1..].iter().find(|class| !matches!(class, Line::Blank | Line::Markup));
                let is_bare = next.is_none_or(|next| matches!(next, Line::Heading(other) if *other <= depth));
                let own_words = || heading_text(line).split_whitespace().count().saturating_sub(1);
                let words = heading.map_or_else(own_words, |found| found.words);
                // A line that only acts as a heading often goes straight on to say what changed.
                let says_something = (is_bare && words >= 2) || (depth > 6 && words >= 4);
                if is_in_release && says_something {
                    entry(false);
                } else {
                    log.headings.push(number);
                }
            }
            Line::Prose | Line::Code
                if is_in_entry && (is_indented || !follows_blank || class == Line::Code) => {}
            Line::Prose | Line::Code if is_in_release => entry(false),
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
        let log = parse(text);
        let entries =
            log.by_release().flat_map(|(release, entries)| entries.iter().map(move |entry| (release, entry)));
        crate::rundir::text::join(entries.map(|(release, entry)| format!("{release}:{}", entry.line)), " ")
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
        assert_eq!(log.by_release().next(), Some((PREAMBLE, &[Entry { line: 3, is_bullet: true }][..])));
        assert_eq!((log.headings, log.introduction, log.markup), (vec![1, 5], vec![2], vec![8]));
    }
}

//! Globs that can be compared with each other as well as with paths, which the glob crates cannot do.
//!
//! A path is a row of segments and a segment a row of letters. `**` is to the first what `*` is to the second, so
//! one comparison serves both.

const MOST_ALTERNATIVES: usize = 256;
const LONGEST: usize = 1024;

#[derive(Clone, Debug)]
enum Token<T> {
    /// Any number of anything.
    Run,
    One(T),
}

use Token::{One, Run};

#[derive(Clone, Debug)]
enum Letter {
    Is(char),
    Among(Box<Class>),
}

#[derive(Clone, Debug)]
struct Class {
    ranges: Vec<(char, char)>,
    is_negated: bool,
}

type Segment = Vec<Token<Letter>>;

/// A set of paths, relative to the top of the repository.
#[derive(Clone, Debug)]
pub struct Pattern {
    segments: Vec<Token<Segment>>,
    /// What each of its paths starts with.
    opening: String,
}

impl Pattern {
    /// The patterns of one entry, or what is wrong with it. `tracked` is the repository's files in byte order: an
    /// entry that names one of them, or a folder of them, means just that, whatever its characters.
    pub fn of_entry(entry: &str, tracked: &[String]) -> Result<Vec<Self>, &'static str> {
        let entry = entry.strip_prefix("./").filter(|rest| !rest.is_empty()).unwrap_or(entry);
        if entry.len() > LONGEST {
            return Err("is over 1,024 bytes");
        } else if let Some(known) = Self::known(entry, tracked) {
            return Ok(vec![known]);
        } else if entry.starts_with('!') {
            return Err("is an exclusion, and a list holds only what it covers");
        }
        let parse = |glob: &String| Self::known(glob, tracked).map_or_else(|| Self::glob(glob), Ok);
        alternatives(entry)?.iter().map(parse).collect()
    }

    /// This path and no other.
    pub fn path(path: &str) -> Self {
        let literal = |name: &str| One(name.chars().map(|c| One(Letter::Is(c))).collect());
        Self { segments: path.split('/').map(literal).collect(), opening: path.to_owned() }
    }

    fn known(entry: &str, tracked: &[String]) -> Option<Self> {
        let folder = entry.strip_suffix("/**").or(entry.strip_suffix('/')).unwrap_or(entry);
        let opening = format!("{folder}/");
        if !starting_with(tracked, &opening).is_empty() {
            let segments = [Self::path(folder).segments, vec![Run, One(vec![Run])]].concat();
            return Some(Self { segments, opening });
        }
        tracked.binary_search_by(|file| file.as_str().cmp(entry)).is_ok().then(|| Self::path(entry))
    }

    fn glob(glob: &str) -> Result<Self, &'static str> {
        let glob = match glob {
            "." | "./" => "**".to_owned(),
            folder if folder.ends_with('/') => format!("{folder}**"),
            _ => glob.to_owned(),
        };
        let segment = |name| match name {
            "" | "." | ".." | ".git" => Err("is not a path inside the repository, relative to its top"),
            "**" => Ok(Run),
            name => letters(name).map(One),
        };
        let mut segments = glob.split('/').map(segment).collect::<Result<Vec<_>, _>>()?;
        // A folder is not itself a file.
        segments.extend(matches!(segments.last(), Some(Run)).then(|| One(vec![Run])));
        let opening = glob.split(['*', '?', '[', '\\']).next().unwrap_or_default().to_owned();
        Ok(Self { segments, opening })
    }

    pub fn opening(&self) -> &str {
        &self.opening
    }

    /// Whether some path, existing or not, fits both.
    pub fn meets(&self, other: &Self) -> bool {
        meet(&self.segments, &other.segments, &segments_meet)
    }

    /// A path that fits both, given that they meet.
    pub fn example(&self, other: &Self) -> String {
        let name = |(a, b): (&Segment, &Segment)| {
            let name: String =
                align(a, b, &letters_meet).into_iter().filter_map(|(a, b)| a.shared(b)).collect();
            // `x.rs` says more than `.rs`.
            let is_open = |segment: &Segment| matches!(segment.first(), Some(Run));
            if is_open(a) && is_open(b) && name.chars().next().is_none_or(|c| c == '.') {
                format!("x{name}")
            } else {
                name
            }
        };
        let names: Vec<_> =
            align(&self.segments, &other.segments, &segments_meet).into_iter().map(name).collect();
        names.join("/")
    }
}

pub fn covers(patterns: &[Pattern], path: &str) -> bool {
    let exact = Pattern::path(path);
    patterns.iter().any(|pattern| pattern.meets(&exact))
}

/// The part of `sorted` that starts with `opening`.
pub fn starting_with<'a>(sorted: &'a [String], opening: &str) -> &'a [String] {
    let rest = &sorted[sorted.partition_point(|file| file.as_str() < opening)..];
    &rest[..rest.partition_point(|file| file.starts_with(opening))]
}

/// `a{b,c}` as `ab` and `ac`.
fn alternatives(entry: &str) -> Result<Vec<String>, &'static str> {
    let (mut whole, mut pending) = (Vec::new(), vec![entry.to_owned()]);
    while let Some(glob) = pending.pop() {
        let is_unescaped = |&at: &usize| !glob[..at].ends_with('\\');
        // The last brace to open has none inside it.
        let Some(open) = glob.rmatch_indices('{').map(|(at, _)| at).find(is_unescaped) else {
            whole.push(glob);
            continue;
        };
        let (choices, rest) = glob[open + 1..].split_once('}').ok_or("has a { with no }")?;
        pending.extend(choices.split(',').map(|choice| format!("{}{choice}{rest}", &glob[..open])));
        if whole.len() + pending.len() > MOST_ALTERNATIVES {
            return Err("has over 256 alternatives");
        }
    }
    Ok(whole)
}

fn letters(name: &str) -> Result<Segment, &'static str> {
    let (mut chars, mut segment) = (name.chars(), Vec::new());
    let among = |ranges, is_negated| One(Letter::Among(Box::new(Class { ranges, is_negated })));
    while let Some(c) = chars.next() {
        segment.push(match c {
            '*' => Run,
            '?' => among(Vec::new(), true),
            '\\' => One(Letter::Is(
                chars
                    .next()
                    .filter(char::is_ascii_punctuation)
                    .ok_or("has a backslash, and folders are parted by /")?,
            )),
            '[' => {
                let (inside, rest) = chars.as_str().split_once(']').ok_or("has a [ with no ]")?;
                chars = rest.chars();
                let negated = inside.strip_prefix(['!', '^']);
                among(ranges(negated.unwrap_or(inside))?, negated.is_some())
            }
            c => One(Letter::Is(c)),
        });
    }
    Ok(segment)
}

fn ranges(inside: &str) -> Result<Vec<(char, char)>, &'static str> {
    let chars: Vec<char> = inside.chars().collect();
    let (mut rest, mut ranges) = (&chars[..], Vec::new());
    while let [low, '-', high, later @ ..] | [low @ high, later @ ..] = rest {
        ranges.push((*low, *high));
        rest = later;
    }
    let is_sound = !ranges.is_empty() && ranges.iter().all(|(low, high)| low <= high);
    if is_sound { Ok(ranges) } else { Err("has an empty or backward range") }
}

impl Letter {
    fn admits(&self, c: char) -> bool {
        match self {
            Self::Is(letter) => *letter == c,
            Self::Among(class) => {
                class.ranges.iter().any(|&(low, high)| (low..=high).contains(&c)) != class.is_negated
            }
        }
    }

    fn shared(&self, other: &Self) -> Option<char> {
        match (self, other) {
            (Self::Is(c), other) | (other, Self::Is(c)) => other.admits(*c).then_some(*c),
            (Self::Among(a), Self::Among(b)) => {
                // What two sets share begins or ends at the edge of a range.
                let ranges =
                    a.ranges.iter().chain(&b.ranges).map(|&(low, high)| (u32::from(low), u32::from(high)));
                let edges = ranges.flat_map(|(low, high)| [low, high, high + 1, low.saturating_sub(1)]);
                let mut candidates = ['x'].into_iter().chain(edges.filter_map(char::from_u32));
                candidates.find(|&c| c != '/' && self.admits(c) && other.admits(c))
            }
        }
    }
}

fn letters_meet(a: &Letter, b: &Letter) -> bool {
    match (a, b) {
        (Letter::Is(a), Letter::Is(b)) => a == b,
        _ => a.shared(b).is_some(),
    }
}

fn segments_meet(a: &Segment, b: &Segment) -> bool {
    meet(a, b, &letters_meet)
}

fn meet<T>(mut a: &[Token<T>], mut b: &[Token<T>], fit: &impl Fn(&T, &T) -> bool) -> bool {
    while let ([One(x), rest_a @ ..], [One(y), rest_b @ ..]) = (a, b) {
        if !fit(x, y) {
            return false;
        }
        (a, b) = (rest_a, rest_b);
    }
    while let ([rest_a @ .., One(x)], [rest_b @ .., One(y)]) = (a, b) {
        if !fit(x, y) {
            return false;
        }
        (a, b) = (rest_a, rest_b);
    }
    let is_run = |token: &Token<T>| matches!(token, Run);
    let (open, mut fixed) = match (a.iter().any(is_run), b.iter().any(is_run)) {
        // The ends agree, and each one's run takes in the other's middle.
        (true, true) => return true,
        (false, false) => return a.len() == b.len(),
        (true, false) => (a, b),
        (false, true) => (b, a),
    };
    open.split(is_run).filter(|piece| !piece.is_empty()).all(|piece| {
        let found = fixed.windows(piece.len()).position(|window| meet(piece, window, fit));
        found.map(|at| fixed = &fixed[at + piece.len()..]).is_some()
    })
}

/// For each place in a row that fits both, the two things that it has to fit.
fn align<'a, T>(
    mut a: &'a [Token<T>],
    mut b: &'a [Token<T>],
    fit: &impl Fn(&T, &T) -> bool,
) -> Vec<(&'a T, &'a T)> {
    let mut pairs = Vec::new();
    loop {
        let pair;
        (a, b, pair) = match (a, b) {
            ([Run, rest @ ..], _) if meet(rest, b, fit) => (rest, b, None),
            (_, [Run, rest @ ..]) if meet(a, rest, fit) => (a, rest, None),
            ([Run, ..], [One(y), rest @ ..]) => (a, rest, Some((y, y))),
            ([One(x), rest @ ..], [Run, ..]) => (rest, b, Some((x, x))),
            ([One(x), rest_a @ ..], [One(y), rest_b @ ..]) => (rest_a, rest_b, Some((x, y))),
            _ => return pairs,
        };
        pairs.extend(pair);
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn of(entry: &str) -> Vec<Pattern> {
        Pattern::of_entry(entry, &["app/[id]/page.ts".to_owned(), "src/lib.rs".to_owned()]).unwrap()
    }

    #[test]
    fn globs_meet_over_files_that_do_not_exist() {
        for (a, b, example) in [
            ("src", "src/new.rs", Some("src/new.rs")),
            ("**/*.rs", "docs/", Some("docs/x.rs")),
            ("a/test_*", "a/*.py", Some("a/test_.py")),
            ("[a-m]*", "[!a-l]?", Some("mx")),
            ("{a,b}/{c,d}", "b/d", Some("b/d")),
            ("app/[id]/**", "app/*/x", Some("app/[id]/x")),
            ("app/[id]/**", "app/i/x", None),
            ("**/*.rs", "**/*.md", None),
            ("**/*.rs", "README.md", None),
            ("src/*", "src/a/b", None),
            ("src", "src2/", None),
            ("[a-m]*", "[n-z]*", None),
        ] {
            let (of_a, of_b) = (of(a), of(b));
            let found = of_a.iter().find(|a| a.meets(&of_b[0])).map(|a| a.example(&of_b[0]));
            assert_eq!(found.as_deref(), example, "{a} and {b}");
        }
    }

    #[test]
    fn entries_that_cannot_mean_what_they_say_are_refused() {
        let many = "{a,b}".repeat(9);
        for entry in ["", "/etc", "../a", "a//b", ".git/", "!a", "src\\a", "[a", "[z-a]", "{a", &many] {
            assert!(Pattern::of_entry(entry, &[]).is_err(), "{entry}");
        }
    }

    const GLOB: &str = r"(\*\*/)?([ab?]|\*[ab]|\[ab\]|\[!a\]){1,2}\*?(/(\*\*|\*|[ab]\*?)){0,2}";

    proptest! {
        #![proptest_config(crate::rundir::seeded())]

        #[test]
        fn matching_and_meeting_agree_with_globset(a in GLOB, b in GLOB, paths in prop::collection::vec("[abc]{1,2}(/[ab]{1,2}){0,2}", 60)) {
            // globset lets a negated class match the separator.
            let matcher = |glob: &str| {
                globset::GlobBuilder::new(&glob.replace("[!", "[!/")).literal_separator(true).build().unwrap().compile_matcher()
            };
            let (their_a, their_b, our_a, our_b) = (matcher(&a), matcher(&b), of(&a), of(&b));
            let meets = our_a[0].meets(&our_b[0]);
            for path in &paths {
                prop_assert_eq!(covers(&our_a, path), their_a.is_match(path), "{}", path);
                prop_assert!(meets || !(their_a.is_match(path) && their_b.is_match(path)), "{}", path);
            }
            let example = our_a[0].example(&our_b[0]);
            prop_assert!(!meets || (their_a.is_match(&example) && their_b.is_match(&example)), "{}", example);
        }
    }
}

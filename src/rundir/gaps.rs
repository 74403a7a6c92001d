//! A run's gaps file, and the four files under `owner/` that decide what becomes of each gap.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::files::json_error;
use super::layout::{GAPS, OWNER};
use super::{Error, Id, Place, Result, RunDir, Tag};

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Gap {
    pub id: Id,
    #[serde(default)]
    pub title: String,
    pub topic: String,
    #[serde(default)]
    pub question: String,
    #[serde(default)]
    pub priority: i64,
    /// The critic's own flag: the gap is over stopped or held pointers.
    pub covers_held: bool,
    #[serde(default)]
    pub dropped: Vec<Dropped>,
}

/// A copy of a gap that was merged into another of the same title.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Dropped {
    pub question: String,
    #[serde(default)]
    pub covers_held: bool,
}

/// What the independent second read says of a gap and the held pointers.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "UPPERCASE")]
pub enum Reading {
    Covers,
    Borderline,
    Clear,
}

impl Reading {
    pub fn word(self) -> &'static str {
        match self {
            Self::Covers => "COVERS",
            Self::Borderline => "BORDERLINE",
            Self::Clear => "CLEAR",
        }
    }

    pub fn named(word: &str) -> Option<Self> {
        [Self::Covers, Self::Borderline, Self::Clear]
            .into_iter()
            .find(|r| r.word().eq_ignore_ascii_case(word))
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum GapFile {
    Gaps,
    Marked,
    SecondRead,
    /// The held list as the second read saw it, one id a line. Only unitboard writes this one.
    HeldAtSecondRead,
    ApprovedTopics,
    ApprovedGaps,
}

impl GapFile {
    pub const ALL: [Self; 6] = [
        Self::Gaps,
        Self::Marked,
        Self::SecondRead,
        Self::HeldAtSecondRead,
        Self::ApprovedTopics,
        Self::ApprovedGaps,
    ];

    pub fn name(self, tag: &Tag) -> String {
        let ending = match self {
            Self::Gaps => return format!("{GAPS}/{tag}.json"),
            Self::Marked => "marked-gaps.txt",
            Self::SecondRead => "second-read.tsv",
            Self::HeldAtSecondRead => "second-read-held.txt",
            Self::ApprovedTopics => "approved-topics.txt",
            Self::ApprovedGaps => "approved-gaps.txt",
        };
        format!("{OWNER}/{tag}-{ending}")
    }
}

/// Everything on disk about one run's gaps. `None` is a file that does not exist.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct GapSet {
    pub tag: Tag,
    pub gaps: Vec<Gap>,
    pub marked: Option<Vec<Id>>,
    pub second_read: Option<BTreeMap<Id, Reading>>,
    pub held_at_second_read: Option<Vec<Id>>,
    pub approved_topics: Option<Vec<String>>,
    pub approved_gaps: Option<Vec<Id>>,
    /// While there are any, no gap of the run is approved or derived.
    pub errors: Vec<Error>,
}

pub fn parse_gaps(name: &str, text: &str) -> Result<Vec<Gap>> {
    let remedy = "Make the file one JSON array of gaps, each with an id, a topic and covers_held";
    let gaps: Vec<Gap> = serde_json::from_str(text).map_err(|error| json_error(name, &error, remedy))?;
    let mut seen = foldhash::HashSet::default();
    for (gap, n) in gaps.iter().zip(1usize..) {
        if !gap.id.starts_with("G-") || !super::ids::is_safe(&gap.id) || !seen.insert(&gap.id) {
            let problem = format!("entry {n} has the id {:?}", gap.id.as_str());
            return Err(Error::refused(problem, "Give each gap its own id, G-<tag>-<n>").in_file(name));
        }
    }
    Ok(gaps)
}

/// The trimmed lines of a list that are not blank, with their numbers.
fn items(text: &str) -> impl Iterator<Item = (&str, usize)> {
    text.lines().map(str::trim).zip(1..).filter(|(line, _)| !line.is_empty())
}

impl GapSet {
    pub fn read(dir: &RunDir, tag: &Tag) -> Self {
        let mut errors = Vec::new();
        let [gaps, marked, second_read, held, topics, approved] = GapFile::ALL
            .map(|file| dir.read_text(&file.name(tag)).map_err(|error| errors.push(error)).ok().flatten());
        let gaps = gaps.map_or(Ok(Vec::new()), |text| parse_gaps(&GapFile::Gaps.name(tag), &text));
        let is_parsed = gaps.is_ok() && errors.is_empty();
        let gaps = gaps.map_err(|error| errors.push(error)).unwrap_or_default();
        let mut check = Check { tag, gaps: &gaps, errors: Vec::new() };
        let set = Self {
            tag: tag.clone(),
            marked: marked.map(|text| check.ids(GapFile::Marked, &text)),
            second_read: second_read.map(|text| check.second_read(&text)),
            held_at_second_read: held.map(|text| items(&text).map(|(id, _)| Id::new(id)).collect()),
            approved_topics: topics.map(|text| check.topics(&text)),
            approved_gaps: approved.map(|text| check.ids(GapFile::ApprovedGaps, &text)),
            gaps: Vec::new(),
            errors: Vec::new(),
        };
        if is_parsed {
            errors.append(&mut check.errors);
        }
        Self { gaps, errors, ..set }
    }

    pub fn get(&self, id: &str) -> Option<&Gap> {
        self.gaps.iter().find(|gap| gap.id.as_str() == id)
    }

    pub fn is_marked(&self, id: &Id) -> bool {
        self.marked.as_ref().is_some_and(|marked| marked.contains(id))
    }

    pub fn reading(&self, id: &Id) -> Option<Reading> {
        self.second_read.as_ref()?.get(id).copied()
    }

    /// Each topic once, in the order of its first gap.
    pub fn topics(&self) -> Vec<&str> {
        let mut seen = foldhash::HashSet::default();
        self.gaps.iter().map(|gap| gap.topic.as_str()).filter(|topic| seen.insert(*topic)).collect()
    }
}

/// Reads the owner files against the gaps that they speak of.
pub struct Check<'a> {
    pub tag: &'a Tag,
    pub gaps: &'a [Gap],
    pub errors: Vec<Error>,
}

impl Check<'_> {
    fn fault(&mut self, file: GapFile, line: Option<usize>, problem: String, remedy: &str) {
        self.errors.push(Error::refused(problem, remedy).at(Place { file: file.name(self.tag), line }));
    }

    fn id(&mut self, file: GapFile, line: usize, word: &str) -> Id {
        let known = self.gaps.iter().find(|gap| gap.id.eq_ignore_ascii_case(word));
        if known.is_none() {
            self.fault(file, Some(line), format!("{word:?} is no gap of run {}", self.tag), "Correct the id");
        }
        known.map_or_else(|| Id::new(word), |gap| gap.id.clone())
    }

    pub fn ids(&mut self, file: GapFile, text: &str) -> Vec<Id> {
        items(text).map(|(word, line)| self.id(file, line, word)).collect()
    }

    fn topics(&mut self, text: &str) -> Vec<String> {
        let topic = |(word, line): (&str, usize)| {
            let known = self.gaps.iter().find(|gap| gap.topic.trim() == word).map(|gap| gap.topic.clone());
            known.unwrap_or_else(|| {
                let problem = format!("no gap has the topic {word:?}");
                self.fault(GapFile::ApprovedTopics, Some(line), problem, "Spell it as the gaps file does");
                word.to_owned()
            })
        };
        items(text).map(topic).collect()
    }

    pub fn second_read(&mut self, text: &str) -> BTreeMap<Id, Reading> {
        const FILE: GapFile = GapFile::SecondRead;
        let mut readings = BTreeMap::new();
        for (row, line) in items(text) {
            let cells: Vec<_> =
                row.split(['\t', ' ', ',', ';', '"']).filter(|cell| !cell.is_empty()).collect();
            let Some(reading) =
                cells.get(1).filter(|_| cells.len() == 2).and_then(|word| Reading::named(word))
            else {
                let remedy = "Write a gap id, a tab, and COVERS, BORDERLINE or CLEAR";
                self.fault(FILE, Some(line), format!("{row:?} is not a reading"), remedy);
                continue;
            };
            let id = self.id(FILE, line, cells[0]);
            if readings.insert(id.clone(), reading).is_some() {
                self.fault(FILE, Some(line), format!("{id} is named twice"), "Keep one line for it");
            }
        }
        for gap in self.gaps.iter().filter(|gap| !readings.contains_key(&gap.id)) {
            self.fault(
                FILE,
                None,
                format!("{} is not named", gap.id),
                "Have the second read cover every gap",
            );
        }
        readings
    }
}

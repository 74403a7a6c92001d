//! From a plan to its children, refusing a split on which they could not disagree.

use std::collections::BTreeSet;
use std::path::{Component, Path, PathBuf};

use serde::{Deserialize, Serialize};
use serde_json::json;

use super::contract::Briefed;
use crate::rundir::investigate::evidence::EvidenceClass;
use crate::rundir::investigate::plan::{Axis, Band, Plan, Site, Slice};
use crate::rundir::specs::Spec;
use crate::rundir::{Error, Id, Result, investigate, text};

/// The most children in a round.
pub const WIDTH: usize = 4;

const STAGES: [(&str, &str); 3] = [
    ("writers", "every place that sets or changes"),
    ("readers", "every place that reads and acts on"),
    ("derivers", "every place where something that is then stored, cached, indexed or sent is computed from"),
];

/// One agent's share of the question.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Child {
    pub id: Id,
    pub cluster: String,
    /// `None` for the light band's one pass.
    pub axis: Option<Axis>,
    pub slice: String,
    pub question: String,
    /// The same for every child that is ever put on this slice.
    pub objective: String,
    pub is_bare_name: bool,
    /// The folder that is all it may read, relative to the run.
    pub artifacts: Option<String>,
}

/// A narrower question that a checker wants put to a slice.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct FollowUp {
    pub child: String,
    pub question: String,
}

impl Child {
    pub fn axis_word(&self) -> &'static str {
        self.axis.map_or("one pass", Axis::word)
    }

    pub fn briefed(&self) -> Briefed {
        let class = match self.axis {
            Some(Axis::Runtime) => EvidenceClass::Runtime,
            Some(Axis::History) => EvidenceClass::History,
            _ => EvidenceClass::Code,
        };
        Briefed { class, is_bare_name: self.is_bare_name }
    }

    pub fn spec(&self, instance: Option<&str>) -> Spec {
        let mut fields = json!({"axis": self.axis_word(), "slice": self.slice, "question": self.question, "objective": self.objective});
        if let Some(instance) = instance {
            fields["instance"] = instance.into();
        }
        Spec::other(self.id.clone(), "slice", fields)
    }

    /// The same child, for the candidate with this number.
    #[must_use]
    pub fn for_candidate(&self, n: usize) -> Self {
        Self {
            id: Id::new(format!("{}-c{n}", self.id)),
            cluster: format!("{}-c{n}", self.cluster),
            ..self.clone()
        }
    }
}

/// `./src//api/` as `src/api`.
pub fn tidy(path: &str) -> PathBuf {
    let mut tidy = PathBuf::new();
    for part in Path::new(path.trim()).components().filter(|part| *part != Component::CurDir) {
        if part != Component::ParentDir || tidy.file_name().is_none() || !tidy.pop() {
            tidy.push(part);
        }
    }
    tidy
}

/// What a slice covers, however it is spelt.
fn extent(slice: &Slice) -> BTreeSet<PathBuf> {
    slice.over.iter().map(|over| tidy(&text::one_line(over))).collect()
}

fn is_same_site(one: &Slice, other: &Slice) -> bool {
    let (Some(one), Some(other)) = (Site::parse(&one.over[0]), Site::parse(&other.over[0])) else {
        return false;
    };
    let lines = one.line.zip(other.line).map(|(one, other)| one == other);
    tidy(one.path) == tidy(other.path) && lines.unwrap_or(one.name.is_some() && one.name == other.name)
}

fn check_slices(slices: &[Slice]) -> Result<()> {
    for (slice, n) in slices.iter().zip(1..) {
        let axis = slice.axis.word();
        let takes_many = matches!(slice.axis, Axis::Surface | Axis::Runtime);
        if slice.over.is_empty() || slice.over.iter().any(|over| over.trim().is_empty()) {
            return Err(Error::refused(format!("slice {n} ({axis}) is over nothing"), "Say what it covers"));
        } else if slice.over.len() > 1 && !takes_many {
            return Err(Error::refused(
                format!("slice {n} ({axis}) is over several things"),
                "Give each a slice of its own",
            ));
        }
        let own = extent(slice);
        for (earlier, m) in slices[..n - 1].iter().zip(1..).filter(|(earlier, _)| earlier.axis == slice.axis)
        {
            let theirs = extent(earlier);
            let holds =
                |one: &PathBuf| theirs.iter().any(|other| one.starts_with(other) || other.starts_with(one));
            let how = match slice.axis {
                _ if own == theirs => "are identical",
                Axis::Symbol if is_same_site(slice, earlier) => "are identical",
                _ if takes_many && own.iter().any(holds) => "overlap",
                _ => continue,
            };
            return Err(Error::refused(
                format!(
                    "slices {m} and {n} ({axis} {}) {how}, so their agreement would be one reading counted twice",
                    slice.over.join(", ")
                ),
                "Split on an axis where the children could disagree",
            ));
        }
    }
    Ok(())
}

fn check_ask(plan: &Plan) -> Result<()> {
    let texts = [&plan.instance, &plan.description, &plan.candidates, &plan.control];
    let (problem, remedy) = if plan.question.trim().is_empty() {
        ("there is no question", "Give one with --question, or in the plan file")
    } else if texts.iter().any(|text| text.as_ref().is_some_and(|text| text.trim().is_empty())) {
        ("an instance, description or command is empty", "Fill it in, or leave it out")
    } else if plan.instance.is_some() && plan.description.is_some() {
        ("there is both an instance and a description", "Keep the instance if you know it")
    } else if plan.description.is_some() != plan.candidates.is_some() {
        (
            "a description and the command that counts its matches go together",
            "Give both --description and --candidates",
        )
    } else if plan.description.is_none() && (plan.control.is_some() || plan.unattended) {
        ("control and unattended apply only to a description", "Give --description, or leave them out")
    } else if plan.hit_budget == Some(0) {
        ("the hit budget is 0", "Give 1 or more")
    } else if plan.band == Band::Light && !plan.slices.is_empty() {
        ("the light band has no children to take slices", "Leave the slices out, or use --band normal")
    } else {
        return Ok(());
    };
    Err(Error::refused(problem, remedy))
}

/// The first round's children.
pub fn of(plan: &Plan) -> Result<Vec<Child>> {
    check_ask(plan)?;
    let width: usize =
        plan.slices.iter().map(|slice| if slice.axis == Axis::DataFlow { STAGES.len() } else { 1 }).sum();
    if plan.band != Band::Light && !(2..=WIDTH).contains(&width) {
        return Err(Error::refused(
            format!(
                "the {} band takes 2 to {WIDTH} children, and this plan has {width} (data flow always makes 3)",
                plan.band.word()
            ),
            if width < 2 {
                "Add a slice, such as --surface DIR, or use --band light"
            } else {
                "Drop a slice, or ask two questions"
            },
        ));
    }
    check_slices(&plan.slices)?;
    let question = text::one_line(&plan.question);
    let child = |id: &str, axis: Option<Axis>, slice: String, question| Child {
        id: Id::new(id),
        cluster: axis.map_or("pass", Axis::word).to_owned(),
        axis,
        slice,
        question,
        objective: id.to_owned(),
        is_bare_name: false,
        artifacts: None,
    };
    if plan.band == Band::Light {
        return Ok(vec![child("pass", None, "the whole repository".to_owned(), question)]);
    }
    let mut children = Vec::new();
    for (slice, n) in plan.slices.iter().zip(1..) {
        let (axis, over) = (slice.axis, text::one_line(&slice.over.join(", ")));
        let nth = plan.slices[..n].iter().filter(|other| other.axis == axis).count();
        let id = format!("{}-{nth}", axis.word());
        let own = slice.question.as_deref().map(text::one_line).filter(|own| !own.is_empty());
        let narrowed = |to: &str| format!("Going only by {to}: {}", own.as_ref().unwrap_or(&question));
        let asked = |to: String| own.clone().unwrap_or_else(|| narrowed(&to));
        let one = |slice: String, to: String| child(&id, Some(axis), slice, asked(to));
        match axis {
            Axis::Surface => children.push(one(over.clone(), over)),
            Axis::Symbol if Site::parse(&over).is_some() => {
                children.push(one(format!("the definition at {over}, and its uses"), over));
            }
            Axis::Symbol => {
                let slice =
                    format!("the bare name {over}: a search for a name that may be defined in many places");
                children.push(Child { is_bare_name: true, ..one(slice, format!("the name {over}")) });
            }
            Axis::DataFlow => children.extend(STAGES.map(|(stage, places)| {
                child(
                    stage,
                    Some(axis),
                    format!("{places} {over}"),
                    narrowed(&format!("the {stage} of {over}")),
                )
            })),
            Axis::History => {
                children.push(one(format!("the commits of {over}"), format!("the history of {over}")))
            }
            Axis::Runtime => {
                // Where an artifact came from would point the child at the source.
                let names = text::join(slice.over.iter().map(|path| artifact_name(path)), ", ");
                let child = one(format!("the artifacts {names}"), format!("what {names} recorded"));
                children.push(Child { artifacts: Some(investigate::artifacts(n)), ..child });
            }
        }
    }
    Ok(children)
}

/// What an artifact is called in its child's folder.
pub fn artifact_name(path: &str) -> String {
    tidy(path).file_name().unwrap_or_default().to_string_lossy().into_owned()
}

/// The children of a later round: one for each of the first round's slices that has a new question.
///
/// `asked` is every child so far. Whatever else a checker wants stays in the answer as left open.
pub fn follow_up(first: &[Child], asked: &[&Child], wanted: &[FollowUp], round: usize) -> Vec<Child> {
    let next = |slice: &Child| {
        let earlier = || asked.iter().filter(|child| child.objective == slice.objective);
        let on_slice =
            wanted.iter().filter(|wanted| earlier().any(|child| child.id.as_str() == wanted.child.trim()));
        let is_new = |question: &String| {
            !question.is_empty() && earlier().all(|child| !child.question.eq_ignore_ascii_case(question))
        };
        let question = on_slice.map(|wanted| text::one_line(&wanted.question)).find(is_new)?;
        let (id, cluster) =
            (Id::new(format!("{}-r{round}", slice.id)), format!("{}-r{round}", slice.cluster));
        Some(Child { id, cluster, question, ..slice.clone() })
    };
    first.iter().filter_map(next).collect()
}

/// The names that an index is searched for.
pub fn terms(plan: &Plan) -> Vec<&str> {
    let named = plan.slices.iter().filter_map(|slice| match (slice.axis, slice.over.first()?) {
        (Axis::Symbol, symbol) => Site::parse(symbol).map_or(Some(symbol.as_str()), |site| site.name),
        (Axis::DataFlow, value) => Some(value),
        _ => None,
    });
    let quoted = plan.question.split('`').skip(1).step_by(2);
    let terms: BTreeSet<&str> = named.chain(quoted).chain(plan.instance.as_deref()).map(str::trim).collect();
    terms.into_iter().filter(|term| !term.is_empty()).collect()
}

//! A unit's exact prompt: the head, its id, its report's path, its kind's template and the stop instruction.

use std::path::Path;

use foldhash::HashMap;
use serde_json::Value;

use crate::rundir::config::Config;
use crate::rundir::layout::{BRIEF, CONFIG, MECHANICAL};
use crate::rundir::specs::{Pointers, Spec, WorkList};
pub use crate::rundir::template::fill;
use crate::rundir::{Error, Result, RunDir, files, text};

pub const TEMPLATES: &str = "templates";

/// The end of every prompt. Stops are detected by what it asks for, so a run cannot reword it.
pub const STOP_INSTRUCTION: &str = "If a safety classifier, a policy hook or a reviewer stops any of your work, do \
    not retry it, reword it or work around it. Write \"STOPPED: \" and who stopped it under OPEN:, set the summary's \
    stop field to safety-classifier, policy-hook or reviewer, and end. Otherwise set stop to none.";

/// The head and the template of each review kind, for a run that has no file of that name.
pub const BUILT_IN: [(&str, &str); 7] = [
    ("head", include_str!("../../assets/review/templates/head.md")),
    ("cl", include_str!("../../assets/review/templates/cl.md")),
    ("rows", include_str!("../../assets/review/templates/rows.md")),
    ("file", include_str!("../../assets/review/templates/file.md")),
    ("issue", include_str!("../../assets/review/templates/issue.md")),
    ("gap", include_str!("../../assets/review/templates/gap.md")),
    ("owner", include_str!("../../assets/review/templates/owner.md")),
];

pub fn template_file(name: &str) -> String {
    format!("{TEMPLATES}/{name}.md")
}

/// A run's templates, read once.
pub struct Prompter {
    root: String,
    source: Option<String>,
    /// The placeholders that every template has.
    common: Vec<(&'static str, String)>,
    templates: HashMap<String, String>,
    head: String,
}

impl Prompter {
    pub fn load(dir: &RunDir, config: &Config) -> Result<Self> {
        if !dir.join(BRIEF).is_file() {
            return Err(files::missing(BRIEF, "Write the brief that every agent reads first"));
        }
        let mut templates: HashMap<_, _> =
            BUILT_IN.iter().map(|&(name, text)| (name.to_owned(), text.to_owned())).collect();
        for entry in std::fs::read_dir(dir.join(TEMPLATES)).into_iter().flatten().flatten() {
            let file = entry.file_name().to_string_lossy().into_owned();
            if let Some(name) = file.strip_suffix(".md").filter(|name| !name.starts_with('.')) {
                let text = dir.need_text(&template_file(name), "Restore it")?;
                templates.insert(name.to_owned(), text.replace("\r\n", "\n"));
            }
        }
        let root = dir.root().display().to_string();
        let mut common = vec![
            ("run", root.clone()),
            ("brief", format!("{root}/{BRIEF}")),
            ("mechanical", format!("{root}/{MECHANICAL}")),
        ];
        common.extend(config.repo.iter().map(|repo| ("repo", repo.display().to_string())));
        let mut prompter = Self { source: config.source(dir), root, common, templates, head: String::new() };
        prompter.head = prompter.render("head", "", &[])?;
        Ok(prompter)
    }

    /// What every prompt opens with.
    pub fn head(&self) -> &str {
        &self.head
    }

    /// `templates/<name>.md`, else `fallback`, filled in. Besides `values` it has `run`, `brief`, `mechanical`
    /// and, where one is set, `repo`.
    pub fn render(&self, name: &str, fallback: &str, values: &[(&str, &str)]) -> Result<String> {
        let template = self.templates.get(name).map_or(fallback, String::as_str).trim();
        if template.is_empty() {
            let problem = format!("there is no template for the kind {name:?}");
            return Err(
                Error::refused(problem, "Write one, or correct the spec").in_file(template_file(name))
            );
        }
        let common = self.common.iter().map(|(name, value)| (*name, value.as_str()));
        fill(&template_file(name), template, &values.iter().copied().chain(common).collect::<Vec<_>>())
    }

    /// Refuses specs for which no prompt can be made. Call it before any agent starts.
    pub fn check<'a>(&self, specs: impl IntoIterator<Item = &'a Spec>) -> Result<()> {
        specs.into_iter().try_for_each(|spec| self.scope(spec).map(drop))
    }

    /// The same for one spec of each kind, which is enough to try the templates.
    pub fn check_kinds(&self, work: &WorkList) -> Result<()> {
        let mut kinds = foldhash::HashSet::default();
        self.check(work.specs().filter(|spec| kinds.insert(spec.kind())))
    }

    pub fn prompt(&self, spec: &Spec, report: &Path) -> Result<String> {
        Ok(self.around("UNIT", &spec.id, report, &self.scope(spec)?))
    }

    /// The prompt of any agent, given its scope. `role` is a word such as `UNIT`.
    pub fn around(&self, role: &str, id: &str, report: &Path, scope: &str) -> String {
        let (head, report) = (&self.head, report.display());
        format!(
            "{head}\n\n=== YOUR {role}: {id} ===\nWrite your report to: {report}\nScope: {scope}\n{STOP_INSTRUCTION}\n"
        )
    }

    /// The template of the spec's kind, filled with its pointers. Another method's kind has each of its fields.
    pub fn scope(&self, spec: &Spec) -> Result<String> {
        // Names come from the sources under review, and may not start a line of the prompt.
        let flat = |name: &str| text::inert(name).replace('\n', "␊");
        let in_run = |name: &str| format!("{}/{}", self.root, flat(name));
        let frozen = |name: &str| in_run(&format!("{MECHANICAL}/{name}"));
        let values = match &spec.pointers {
            Pointers::Cl { release, lines } => {
                let source = self.source.as_ref().ok_or_else(|| {
                    let problem = format!("the files do not say which input {} points into", spec.id);
                    Error::refused(problem, "Set source to its name under mechanical/").in_file(CONFIG)
                })?;
                vec![
                    ("release", flat(release)),
                    ("lines", text::join(lines, ", ")),
                    ("source", in_run(source)),
                ]
            }
            Pointers::Rows { file, group, rows } => {
                vec![("file", frozen(file)), ("group", flat(group)), ("rows", text::join(rows, ", "))]
            }
            Pointers::File { path } => vec![("path", frozen(path))],
            Pointers::Issue { n } => vec![("n", n.to_string()), ("path", frozen(&format!("issue-{n}.json")))],
            Pointers::Gap { g, from } => vec![("g", flat(g)), ("from", in_run(from))],
            Pointers::Owner { unit, scope, answer } => {
                vec![("unit", flat(unit)), ("scope", scope.clone()), ("answer", flat(answer))]
            }
            Pointers::Other { kind, .. } if BUILT_IN.iter().any(|(name, _)| name == kind) => {
                let problem = format!("{} lacks a field of the kind {kind:?}", spec.id);
                return Err(
                    Error::refused(problem, "Correct its deriver").in_file(crate::rundir::layout::SPECS)
                );
            }
            Pointers::Other { fields, .. } => {
                fields.iter().map(|(name, value)| (name.as_str(), plainly(value))).collect()
            }
        };
        let values = values.iter().map(|(name, value)| (*name, value.as_str()));
        self.render(spec.kind(), "", &values.chain([("id", spec.id.as_str())]).collect::<Vec<_>>())
    }
}

fn plainly(value: &Value) -> String {
    match value {
        Value::String(text) => text.clone(),
        Value::Array(items) => text::join(items.iter().map(plainly), ", "),
        _ => value.to_string(),
    }
}

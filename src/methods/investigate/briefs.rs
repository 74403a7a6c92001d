//! The agents of an investigation: all that each is told, and the summary that it returns.

use std::path::Path;

use serde_json::{Value, json};

use crate::actions::prompt::{Prompter, STOP_INSTRUCTION};
use crate::rules::investigate::children::Child;
use crate::rules::investigate::contract::Claim;
use crate::rundir::agent::AgentKind;
use crate::rundir::config::Config;
use crate::rundir::investigate::plan::{Band, Plan};
use crate::rundir::{Result, RunDir, text};
use crate::runner::Role;

pub const CHILD: &str = "child";
pub const RECONCILER: &str = "reconciler";
pub const REFUTER: &str = "refuter";
pub const AUDITOR: &str = "auditor";
pub const ROLES: [&str; 4] = [CHILD, RECONCILER, REFUTER, AUDITOR];

pub const TEMPLATES: [(&str, &str); 4] = [
    (CHILD, include_str!("../../../assets/investigate/child.md")),
    (RECONCILER, include_str!("../../../assets/investigate/reconciler.md")),
    (REFUTER, include_str!("../../../assets/investigate/refuter.md")),
    (AUDITOR, include_str!("../../../assets/investigate/auditor.md")),
];
/// Code holds a result to this, so a run cannot reword it.
const CONTRACT: &str = include_str!("../../../assets/investigate/contract.md");
const HIT_BUDGET: u32 = 200;

const NO_SOURCE: &str = "the source code. Read only the files in your working directory: they are worth having \
    because they are a different class of evidence, and one look at the source would spoil that.";
const NO_SIBLINGS: &str = "every other agent's brief and output, so that agreement means something. Open nothing \
    in the folder of your report but that report.";

pub(super) struct Briefs {
    prompter: Prompter,
    plan: Plan,
    pub child: Role,
    pub reconciler: Role,
    pub refuter: Role,
    pub auditor: Role,
}

fn result_fields(kind: AgentKind) -> Value {
    let string = json!({"type": "string"});
    let rows = |fields: Value| match kind {
        // A program may leave a field out, and the contract's check then says what that costs.
        AgentKind::Command => Role::list(json!({"type": "object", "properties": fields})),
        _ => Role::list(Role::object(fields)),
    };
    json!({
        "question": string,
        "findings": rows(json!({
            "claim": string, "evidence": string, "basis": Role::one_of(&["measured", "inferred"]), "confidence": string,
        })),
        "searched": rows(json!({"query": string, "tool": string, "hits": {"type": "integer", "minimum": 0}})),
        "not_found": rows(json!({
            "target": string, "control": string, "control_fired": {"type": "boolean"}, "reach": string,
            "hops_walked": Role::list(string.clone()), "boundary": string,
        })),
        "blockers": Role::list(string.clone()),
    })
}

fn withheld(child: &Child) -> String {
    if child.artifacts.is_some() { format!("{NO_SOURCE} Also {NO_SIBLINGS}") } else { NO_SIBLINGS.to_owned() }
}

impl Briefs {
    pub fn load(dir: &RunDir, config: &Config, plan: &Plan) -> Result<Self> {
        let string = json!({"type": "string"});
        let resting = Role::list(Role::object(
            json!({"statement": Role::text(1000), "claims": Role::list(string.clone())}),
        ));
        let questions = Role::list(Role::object(json!({"child": string, "question": Role::text(600)})));
        let reconciled = json!({"answer": Role::text(3000), "conclusions": resting, "conflicts": resting, "follow_ups": questions});
        let verdict = json!({"verdict": Role::one_of(&["CONFIRMED", "PARTLY", "REFUTED"]), "reasoning": Role::text(1200)});
        Ok(Self {
            prompter: Prompter::load(dir, config)?,
            plan: plan.clone(),
            child: Role::new(CHILD, result_fields(config.agent_for(CHILD).kind))?,
            reconciler: Role::new(RECONCILER, reconciled)?,
            refuter: Role::new(REFUTER, verdict)?,
            auditor: Role::new(AUDITOR, json!({"assessment": Role::text(1200), "gaps": questions}))?,
        })
    }

    /// Refuses a template that cannot be filled, before anything is spent.
    pub fn check(&self, children: &[Child]) -> Result<()> {
        let (nowhere, claim) =
            (Path::new(""), crate::rules::investigate::contract::nothing_matches("", "", None));
        for child in children.iter().take(1) {
            self.for_child(child, None, 1, nowhere)?;
            self.for_refuter(child, &claim, None, nowhere)?;
        }
        [&self.reconciler, &self.auditor]
            .iter()
            .try_for_each(|role| self.for_checker(role, None, nowhere, nowhere).map(drop))
    }

    fn render(
        &self,
        role: &str,
        instance: Option<&str>,
        report: &Path,
        values: &[(&str, &str)],
    ) -> Result<String> {
        let instance = instance.map_or_else(String::new, |instance| {
            format!(
                "Instance: {instance}\nOpen this very instance before anything like it, and say which instance each \
                 finding came from. If it is not there, report that as not found; a similar one is no substitute.\n"
            )
        });
        let fallback = TEMPLATES.iter().find(|(name, _)| *name == role).map_or("", |(_, text)| text);
        let body = self.prompter.render(role, fallback, &[values, &[("instance", &instance)]].concat())?;
        Ok(format!(
            "{body}\n\nWrite your report to: {}\nGive it the sections VERDICT:, EVIDENCE: and OPEN:, each at the start of \
             a line. Change nothing else.\n{STOP_INSTRUCTION}\n",
            report.display()
        ))
    }

    pub fn for_child(
        &self,
        child: &Child,
        instance: Option<&str>,
        round: usize,
        report: &Path,
    ) -> Result<String> {
        let plan = &self.plan;
        let slice = match plan.indexes.as_slice() {
            indexes @ [_, ..] if plan.band == Band::Light => {
                format!("{}, starting from {}, which may be stale", child.slice, text::join(indexes, ", "))
            }
            _ => child.slice.clone(),
        };
        let values = [
            ("question", &*child.question),
            ("axis", child.axis_word()),
            ("slice", &slice),
            ("withheld", &withheld(child)),
            ("hit_budget", &plan.hit_budget.unwrap_or(HIT_BUDGET).to_string()),
            ("round", &round.to_string()),
            ("rounds", &plan.band.rounds().to_string()),
            ("contract", CONTRACT.trim_end()),
        ];
        self.render(CHILD, instance, report, &values)
    }

    pub fn for_refuter(
        &self,
        child: &Child,
        claim: &Claim,
        instance: Option<&str>,
        report: &Path,
    ) -> Result<String> {
        let (statement, evidence) = (text::one_line(&claim.statement), text::one_line(&claim.evidence));
        self.render(
            REFUTER,
            instance,
            report,
            &[("claim", &statement), ("evidence", &evidence), ("withheld", &withheld(child))],
        )
    }

    /// For the reconciler or the auditor, whose whole input is the file `input`.
    pub fn for_checker(
        &self,
        role: &Role,
        instance: Option<&str>,
        input: &Path,
        report: &Path,
    ) -> Result<String> {
        let question = text::one_line(&self.plan.question);
        self.render(
            role.name,
            instance,
            report,
            &[("question", &question), ("input", &input.to_string_lossy())],
        )
    }
}

//! A partition's agents: their templates and the shapes of their summaries.

use foldhash::HashMap;
use serde_json::json;

use crate::rundir::Result;
use crate::rundir::partition::{Plan, Scope};
use crate::runner::Role;
use crate::runner::workspace::Template;

pub const IMPLEMENTER: Template = ("implementer", include_str!("../../../assets/partition/implementer.md"));
pub const FIXER: Template = ("fixer", include_str!("../../../assets/partition/fixer.md"));
pub const REVIEWER: Template = ("reviewer", include_str!("../../../assets/partition/reviewer.md"));
pub const CONTROLLER: Template = ("controller", include_str!("../../../assets/partition/controller.md"));
pub const TEMPLATES: [Template; 4] = [IMPLEMENTER, FIXER, REVIEWER, CONTROLLER];

pub struct Roles {
    pub reviewer: Role,
    pub controller: Role,
    worker: Role,
    /// The roles that the plan names.
    named: HashMap<String, &'static str>,
}

impl Roles {
    pub fn new(plan: &Plan) -> Result<Self> {
        let (line, mut named) = (Role::text(400), HashMap::default());
        for name in plan.scopes.iter().filter_map(|scope| scope.role.clone()) {
            // A role's name lives as long as the launch.
            named.entry(name.clone()).or_insert_with(|| &*name.leak());
        }
        let review = json!({
            "verdict": Role::one_of(&["CONFIRMED", "PARTLY", "REFUTED"]),
            "blocking": Role::list(line.clone()),
            "cross_scope": Role::list(line.clone()),
        });
        let ruling =
            json!({"resolution": Role::one_of(&["no-change", "fix-in-scope", "ask-owner"]), "reason": line});
        Ok(Self {
            reviewer: Role::new(REVIEWER.0, review)?,
            controller: Role::new(CONTROLLER.0, ruling)?,
            worker: Role::new(
                IMPLEMENTER.0,
                json!({"status": Role::one_of(&["done", "blocked"]), "summary": line}),
            )?,
            named,
        })
    }

    /// The role that implements or fixes a scope.
    pub fn worker(&self, scope: &Scope, (usual, _): Template) -> Role {
        let named = scope.role.as_ref().and_then(|name| self.named.get(name));
        Role { name: named.copied().unwrap_or(usual), ..self.worker.clone() }
    }
}

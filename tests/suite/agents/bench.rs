//! A temporary run directory and a supervisor, with shell scripts for agents.

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use serde_json::{Value, json};
use unitboard::rundir::agent::{Agent, AgentKind, Outcome};
use unitboard::runner::agent::{Access, Finished, Request, Saved, Schema, Supervisor, classify_saved};

pub const PROGRAM: &str = env!("CARGO_BIN_EXE_unitboard");
/// Shell functions that every scripted agent has.
const PRELUDE: &str = r#"
report() { echo 'OPEN: none' > "$UNITBOARD_REPORT"; }
summary() { echo "{\"items\":1,\"stop\":\"${1:-none}\"}"; }
"#;

pub fn schema() -> Value {
    json!({
        "type": "object",
        "additionalProperties": false,
        "required": ["items", "stop"],
        "properties": {
            "items": {"type": "integer"},
            "notes": {"type": "array"},
            "stop": {"enum": ["none", "safety-classifier", "policy-hook", "reviewer"]},
        },
    })
}

pub struct Bench {
    pub supervisor: Supervisor,
    pub dir: PathBuf,
    _temporary: tempfile::TempDir,
}

impl Bench {
    pub fn new() -> Self {
        let temporary = tempfile::tempdir().unwrap();
        let dir = temporary.path().canonicalize().unwrap();
        for folder in ["run", "repo", "home"] {
            fs::create_dir(dir.join(folder)).unwrap();
        }
        let supervisor = Supervisor::with_program(Path::new(PROGRAM), &dir.join("lock")).unwrap();
        Self { supervisor, dir, _temporary: temporary }
    }

    /// A request whose program is `script`, standing in for an agent of this kind.
    pub fn request(&self, kind: AgentKind, script: &str) -> Request {
        let command = ["sh", "-c", &format!("{PRELUDE}{script}"), "agent"].map(String::from).into();
        let folder = |name| self.dir.join(name).display().to_string();
        let env = [
            ("HOME", folder("home")),
            ("CLAUDE_CONFIG_DIR", folder("home/.claude")),
            ("CODEX_HOME", folder("home/.codex")),
            ("XDG_CACHE_HOME", folder("home/.cache")),
        ];
        Request {
            id: "U1".into(),
            role: "unit".into(),
            agent: Arc::new(Agent {
                kind,
                command,
                env: env.map(|(name, value)| (name.into(), value)).into(),
                ..Agent::default()
            }),
            prompt: "the prompt".into(),
            schema: Arc::new(Schema::new(schema()).unwrap()),
            access: Access::Report,
            cwd: self.dir.join("repo"),
            run_dir: self.dir.join("run"),
            repo: Some(self.dir.join("repo")),
            report: self.dir.join("run/U1.txt"),
            scratch: self.dir.join("run/scratch/U1"),
            stream: self.dir.join("run/U1.jsonl"),
            time_limit: Duration::from_secs(120),
        }
    }

    /// Runs the agent, and checks that its saved stream tells the same story afterwards.
    pub async fn run(&self, request: Request) -> Finished {
        self.run_until(request, std::future::pending()).await
    }

    pub async fn run_until(&self, request: Request, cancel: impl Future<Output = ()>) -> Finished {
        let live = self.supervisor.run(request.clone(), cancel).await.unwrap();
        assert_eq!(class(&saved(&request).outcome), class(&live.outcome), "{live:?}");
        live
    }

    pub fn read(&self, name: &str) -> String {
        fs::read_to_string(self.dir.join(name)).unwrap_or_default()
    }

    /// The process id that an agent writes to `repo/pid`.
    pub async fn pid(&self) -> String {
        until(|| self.read("repo/pid").ends_with('\n')).await;
        self.read("repo/pid").trim().to_owned()
    }
}

pub fn saved(request: &Request) -> Finished {
    let Request { agent, stream, schema, report, scratch, .. } = request;
    classify_saved(&Saved { kind: agent.kind, stream, schema, report, scratch })
}

/// The outcome less its prose, such as `stop PolicyHook` or `transient RateLimit`.
pub fn class(outcome: &Outcome) -> String {
    let with = |name: &str, trouble: &Option<_>| {
        trouble.map_or(name.into(), |trouble| format!("{name} {trouble:?}"))
    };
    match outcome {
        Outcome::Result { .. } => "result".into(),
        Outcome::Stop { by, .. } => format!("stop {by:?}"),
        Outcome::Transient { trouble, .. } => with("transient", trouble),
        Outcome::Undetermined { trouble, .. } => with("undetermined", trouble),
    }
}

pub async fn until(condition: impl Fn() -> bool) {
    let waiting = async {
        while !condition() {
            tokio::time::sleep(Duration::from_millis(5)).await;
        }
    };
    tokio::time::timeout(Duration::from_secs(60), waiting).await.expect("the condition never came true");
}

/// A zombie counts as gone: in a container nothing may collect it.
pub fn is_gone(pid: &str) -> bool {
    match fs::read_to_string(format!("/proc/{pid}/stat")) {
        Ok(stat) => stat.rsplit_once(") ").unwrap().1.starts_with('Z'),
        Err(_) => {
            rustix::process::test_kill_process(rustix::process::Pid::from_raw(pid.parse().unwrap()).unwrap())
                .is_err()
        }
    }
}

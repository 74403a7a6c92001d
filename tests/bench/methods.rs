//! The commands of the other methods, whose time goes with the size of the repository.

use std::fs;
use std::process::Command;

use serde_json::json;

use crate::runs::Prose;
use crate::support::Scratch;
use crate::{Column, table, terminal, time};

const TASKS: usize = 200;
const SAMPLES: usize = 3;
const PLAN: &str = "| Id | Criterion | Class | Scenario | Visible | Command |\n|-|-|-|-|-|-|\n\
    | C1 | It greets | test | read the file | no | `grep hello src/0/0.md` |\n";
const NEW: &str = "--title Greet --profile quick-fix --risk R0 --authority Greet.";

/// The row's name and the command, started in the repository. `{n}` is the sample's number.
const SET_UP: &[(&str, &str)] = &[
    ("init --files", "init ../review-{n} --files src/1/"),
    ("repo", "-C ../review-{n} repo"),
    ("repo --after", "-C ../review-{n} repo --after R1"),
    ("investigate", "investigate ../why-{n} -q Why? --surface src/0 --surface src/1"),
    ("check-result", "check-result ../result.json"),
    ("partition", "partition ../partition-{n} --scopes ../scopes.toml"),
    ("race", "race ../race-{n} --objective Greet. --test true"),
    ("classify, 10 MB", "classify ../stream.jsonl --agent claude --schema ../schema.json"),
    ("task new", "task new t{n} {new} --in .."),
    ("task update", "task -t t{n} update -f ../update.md"),
    ("task brief", "task -t t{n} brief"),
    ("task done plan", "task -t t{n} done plan -f ../plan.md"),
];
/// From the owner's acceptance of the contract.
const ACCEPTED: &[(&str, &str)] = &[("task next, which makes the worktree", "task next t{n}")];
/// From the agent's edits.
const EDITED: &[(&str, &str)] = &[
    ("task next, which first sees the edits", "task next t{n}"),
    ("task next", "task next t{n}"),
    ("task hunks", "task -t t{n} hunks"),
    ("task class", "task -t t{n} class required src/0/0.md"),
    ("", "task -t t{n} class unrelated src/0/1.md"),
    ("task trim", "task -t t{n} trim"),
    ("task done implement", "task -t t{n} done implement -m greets"),
    ("task done review", "task -t t{n} done review -m audited"),
    ("task prove", "task -t t{n} prove C1"),
    ("task claim", "task -t t{n} claim stack"),
    ("task claims", "task claims"),
    ("task unclaim", "task -t t{n} unclaim stack"),
    ("task handoff", "task -t t{n} handoff --next merge"),
    ("clean", "-C ../t{n} clean"),
    ("task effect", "task -t other{n} effect push origin"),
    ("task blocked", "task -t other{n} blocked access"),
    ("task drop", "task -t other{n} drop superseded"),
    ("task list", "task list"),
    ("task lessons", "task lessons"),
    ("task digest", "task digest"),
    ("task faults", "task faults"),
    ("task router", "task router"),
    ("task adapter", "task adapter claude"),
    ("task skills", "task skills lock --from ../skills"),
    ("demo --headless", "demo ../demo-{n} --headless"),
    ("keys", "keys"),
    ("skill", "skill"),
    ("completions", "completions bash"),
    ("man", "man"),
];

/// `run` is the repository.
struct Bench(Scratch);

impl Bench {
    fn new(files: usize) -> Self {
        let (bench, mut prose) = (Self(Scratch::empty()), Prose(5));
        (0..files).for_each(|n| bench.0.write(&format!("src/{}/{n}.md", n / 100), prose.words(100) + "\n"));
        for line in
            ["init -q", "add -A", "-c gc.auto=0 -c user.name=T -c user.email=t@example.invalid commit -qm a"]
        {
            bench.git(line);
        }
        let put = |name: &str, text: String| bench.0.write(&format!("../{name}"), text);
        let finding = json!({"claim": "It is moved.", "evidence": "src/0/0.md:1", "basis": "measured", "confidence": "read"});
        let result =
            json!({"question": "q", "findings": [finding], "searched": [], "not_found": [], "blockers": []});
        put("result.json", result.to_string());
        let scope = |n| format!("[[scope]]\nname = 's{n}'\ngoal = 'g'\ndone = 'd'\nfiles = ['src/{n}/']\n");
        put("scopes.toml", (0..3).map(scope).collect());
        let turn = json!({"type": "assistant", "message": {"content": [{"type": "text", "text": prose.words(300)}]}});
        put("stream.jsonl", format!("{turn}\n").repeat(10_000_000 / turn.to_string().len()));
        put("schema.json", json!({"properties": {"stop": {}}}).to_string());
        put("plan.md", PLAN.to_owned());
        put("update.md", "Progress.\nLesson: seed first\nWhen: testing\n".to_owned());
        (0..20).for_each(|n| put(&format!("skills/s{n}/SKILL.md"), prose.words(1000)));
        for n in 0..TASKS {
            bench.unitboard("task new other{n} {new}", n);
            bench.unitboard("task -t other{n} update -f ../update.md", n);
        }
        settle();
        bench.git("status");
        bench
    }

    fn git(&self, line: &str) -> f64 {
        time(terminal::isolated("git", &self.0.home).args(line.split(' ')).current_dir(&self.0.run))
    }

    fn unitboard(&self, line: &str, n: usize) -> f64 {
        let line = line.replace("{n}", &n.to_string()).replace("{new}", NEW);
        let mut command = self.0.command(&Vec::from_iter(line.split(' ')));
        command.env_remove("RUN_DIR").current_dir(&self.0.run);
        // An effect waits for the owner's leave.
        crate::time_to(i32::from(line.contains(" effect ")), &mut command)
    }

    fn sample(&self, n: usize, column: &mut Column) {
        let steps = |column: &mut Column, steps: &[(&str, &str)]| {
            for (name, line) in steps {
                let took = self.unitboard(line, n);
                let (command, remark) = name.split_at(name.find(',').unwrap_or(name.len()));
                if !name.is_empty() {
                    column.add(&format!("`{command}`{remark}"), Some(took));
                }
            }
        };
        column.add("`git status`", Some(self.git("status --porcelain")));
        column.add("`git worktree add`", Some(self.git("worktree add --detach ../peer")));
        settle();
        column.add("`git worktree remove`", Some(self.git("worktree remove --force ../peer")));
        steps(column, SET_UP);
        let task = self.0.home.join(format!("t{n}"));
        accept(&task);
        steps(column, ACCEPTED);
        settle();
        for file in ["0.md", "1.md"] {
            fs::write(task.join("worktrees/task/src/0").join(file), "hello\n").unwrap();
        }
        steps(column, EDITED);
    }
}

/// Lets new files reach the disk and the next second, as they have by the time an agent has edited one.
fn settle() {
    time(&mut Command::new("sync"));
    std::thread::sleep(std::time::Duration::from_secs(1));
}

/// Accepts the task's contract as the dashboard does, since no command may.
fn accept(task: &std::path::Path) {
    use unitboard::rules::{compose::Reply, questions::Questions};
    use unitboard::rundir::{RunDir, receipts::Origin};
    let dir = RunDir::open(task).unwrap();
    let questions = Questions::of(&unitboard::board::read(&dir).unwrap());
    let option = Some("a".to_owned());
    let reply = Reply { option, words: String::new(), effect: None, ids: Vec::new(), origin: Origin::Typed };
    unitboard::actions::answer::answer(&dir, &questions.all.last().unwrap().id, &reply, None).unwrap();
}

pub fn each() {
    let column = |(name, files)| {
        let (bench, mut column) = (Bench::new(files), Column::default());
        (0..SAMPLES).for_each(|n| bench.sample(n, &mut column));
        (name, column)
    };
    let sizes = [("300 files", 300), ("10,000 files", 10_000), ("100,000 files", 100_000)];
    table("command, ms", &sizes.map(column));
}

//! Starting agents, and freezing inputs.

use std::process::Command;

use serde_json::json;

use crate::runs::{BRIEF, Prose};
use crate::support::Scratch;
use crate::{heading, median, peer, row, time};

/// Gives the run an agent that does `work` and then the least that the contract allows. Returns its script.
pub fn with_agent(run: &Scratch, agents: usize, work: &str) -> String {
    let script = run.home.join("agent.sh").display().to_string();
    let unit = r#"{"unit":"","report_path":"","items":1,"non_benign":[],"open":[],"stop":"none"}"#;
    let critic = r#"{"report_path":"","corrections":[],"gaps":[],"stop":"none"}"#;
    let faithfulness = r#"{"corrections":[],"missing":[],"stop":"none"}"#;
    let text = format!(
        "{work}\necho 'OPEN: none' > \"${{UNITBOARD_REPORT:-$1.out}}\"\n\
         case $UNITBOARD_ROLE in critic) echo '{critic}' ;; faithfulness) echo '{faithfulness}' ;; *) echo '{unit}' ;; esac\n"
    );
    std::fs::write(&script, text).unwrap();
    run.write(
        "unitboard.toml",
        format!(
            "[agent]\nkind = \"command\"\ncommand = {}\n[limits]\nagents = {agents}\ndollars = 1e9\n",
            json!(["sh", script])
        ),
    );
    script
}

fn job(units: usize, agents: usize, work: &str) -> (Scratch, String) {
    let run = Scratch::with_specs(
        (0..units).map(|n| json!({"kind": "issue", "id": format!("U{n}"), "n": n})).collect(),
    );
    run.write("BRIEF.md", BRIEF);
    let script = with_agent(&run, agents, work);
    (run, script)
}

fn agents_ended(run: &Scratch) -> usize {
    run.status()["launches"][0]["ended"].as_u64().unwrap() as usize
}

pub fn launch() {
    heading(&["launch", "unitboard", "peer"]);
    let pair = |_| {
        let (run, script) = job(2000, 16, "");
        let ours = time(&mut run.command(&["launch"]));
        let line = format!("seq {} | xargs -P16 -n1 sh {script}", agents_ended(&run));
        (
            ours,
            time(
                Command::new("sh")
                    .args(["-c", &line])
                    .current_dir(&run.home)
                    .env_clear()
                    .env("PATH", std::env::var_os("PATH").unwrap()),
            ),
        )
    };
    let (ours, theirs): (Vec<_>, Vec<_>) = (0..3).map(pair).unzip();
    row(
        "2,000 trivial units and their critics, 16 at once, beside `xargs -P16`, ms",
        [Some(median(ours)), Some(median(theirs))],
    );
    let (run, _) = job(224, 16, "sleep 1");
    let took = time(&mut run.command(&["launch"]));
    row(
        "slots busy with agents that sleep 1 s, %",
        [Some(agents_ended(&run) as f64 * 1000.0 / 16.0 / took * 100.0), None],
    );
    let (run, _) = job(
        256,
        256,
        "[ $UNITBOARD_ROLE = critic ] || { head -c 4000000 /dev/zero | tr '\\0' '{'; echo; sleep 5; }",
    );
    let mut launcher = run.command(&["launch"]).stdout(std::process::Stdio::null()).spawn().unwrap();
    let mut heap: Option<f64> = None;
    while launcher.try_wait().unwrap().is_none() {
        heap = heap.into_iter().chain(crate::screen::heap_mb(launcher.id())).reduce(f64::max);
        std::thread::sleep(std::time::Duration::from_millis(20));
    }
    row("heap with 256 agents at once, each printing a 4 MB line, MB", [heap, None]);
}

pub fn freeze() {
    heading(&["freezing 1 GB, ms", "unitboard", "`sha256sum`"]);
    let block = Prose(2).report("x", 1).repeat(400).into_bytes();
    for (name, files) in [("in 1 file", 1), ("in 1,000 files", 1000)] {
        let source = Scratch::empty();
        (0..files).for_each(|n| {
            source.write(
                &format!("data/{n}"),
                &block.repeat(1_000_000_000 / files / block.len() + 1)[..1_000_000_000 / files],
            )
        });
        assert!(Command::new("sync").status().unwrap().success());
        let pair = |_| {
            let run = Scratch::empty();
            run.ok(&["init", "run"]);
            let ours = time(run.command(&["freeze"]).arg(source.run.join("data")));
            (
                ours,
                peer(&source, &["sh", "-c", "sha256sum data/*"])
                    .map_or(f64::NAN, |mut command| time(&mut command)),
            )
        };
        let (ours, theirs): (Vec<_>, Vec<_>) = (0..3).map(pair).unzip();
        row(name, [Some(median(ours)), Some(median(theirs))]);
    }
}

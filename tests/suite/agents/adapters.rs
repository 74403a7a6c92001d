//! What each CLI is told, seen through scripts that stand in for them. `tests/tools/real-agents` tries the
//! real ones.

use std::fs;
use std::future::pending;

use serde_json::{Value, json};
use unitboard::rundir::agent::AgentKind::{Claude, Codex, Opencode};
use unitboard::runner::agent::{Access, Request, version};

use super::bench::{Bench, class, saved, until};

fn write(bench: &Bench, name: &str, text: &str) {
    let path = bench.dir.join(name);
    fs::create_dir_all(path.parent().unwrap()).unwrap();
    fs::write(path, text).unwrap();
}

#[tokio::test]
async fn claude_keeps_the_users_policy_but_not_their_grants() {
    let bench = Bench::new();
    let theirs = json!({
        "hooks": {"PreToolUse": ["theirs"]},
        "env": {"CLAUDE_CODE_DISABLE_REFUSAL_RETRY": "0", "PROXY": "theirs"},
        "permissions": {"allow": ["Bash"], "deny": ["Read(/keys)", "WebFetch"], "additionalDirectories": ["/"]},
    });
    write(&bench, "home/.claude/settings.json", &format!("\u{feff}{theirs}\r\n"));
    let script = r#"env | grep -Ec '^CLAUDE_CODE_(DISABLE_REFUSAL_(RETRY|FALLBACK)|NO_MODEL_FALLBACK)=1$' > off
        while [ "$1" != --settings ]; do shift; done; cp "$2" settings; printf %s "$2" > original"#;
    let mut request = bench.request(Claude, script);
    request.report = bench.dir.join("run/a [1].txt");
    bench.run(request).await;

    let root = bench.dir.display();
    let settings: Value = serde_json::from_str(&bench.read("repo/settings")).unwrap();
    assert_eq!((&settings["hooks"], &settings["env"]), (&theirs["hooks"], &json!({"PROXY": "theirs"})));
    let deny = [
        format!("Read(/{root}/home/.claude/keys)"),
        "WebFetch".into(),
        format!("Edit(/{root}/repo/**)"),
        format!("Edit(/{root}/home/.claude/**)"),
    ];
    assert_eq!(
        settings["permissions"],
        json!({"allow": [format!("Edit(/{root}/run/a \\[1\\].txt)")], "deny": deny, "ask": []})
    );
    assert_eq!(bench.read("repo/off"), "3\n");
    assert!(!fs::exists(bench.read("repo/original")).unwrap());
}

#[tokio::test]
async fn claude_does_not_start_without_the_users_policy() {
    let bench = Bench::new();
    write(&bench, "home/.claude/settings.json", "{\n\"hooks\": oops}");
    let error = bench.supervisor.run(bench.request(Claude, ""), pending()).await.unwrap_err();
    assert!(error.to_string().contains("settings.json:2: "), "{error}");
}

#[tokio::test]
async fn a_path_that_a_rule_would_read_as_a_pattern_is_refused() {
    let bench = Bench::new();
    for kind in [Claude, Codex, Opencode] {
        let run = bench.dir.join("run*");
        let request =
            Request { report: run.join("U1.txt"), scratch: run.join("U1"), ..bench.request(kind, "") };
        let error = bench.supervisor.run(request, pending()).await.unwrap_err();
        assert!(error.problem.ends_with("cannot name a path with '*'"), "{error}");
    }
}

#[tokio::test]
async fn opencode_starts_outside_the_repository_and_edits_only_its_worktree_and_report() {
    let bench = Bench::new();
    let script = r#"pwd > "$HOME/start"; echo "$OPENCODE_CONFIG_CONTENT" > "$HOME/config""#;
    bench
        .run(Request {
            access: Access::Worktree,
            cwd: bench.dir.join("run/tree"),
            ..bench.request(Opencode, script)
        })
        .await;
    assert!(bench.read("home/start").ends_with("/home/.cache/unitboard/empty\n"));
    let config: Value = serde_json::from_str(&bench.read("home/config")).unwrap();
    let rules = config["agent"]["unitboard"]["permission"]["edit"].as_object().unwrap();
    let rules: Vec<_> =
        rules.iter().map(|(path, rule)| format!("{} {rule}", path.rsplit("/run/").next().unwrap())).collect();
    assert_eq!(rules, [r#"* "deny""#, r#"U1.txt "allow""#, r#"tree/* "allow""#, r#"tree/.git "deny""#]);
}

/// A script that answers the set-up as `codex app-server` does, runs `turn`, and ends with a summary.
fn codex_server(provider: &str, hook_trust: &str, turn: &str) -> String {
    let hook =
        json!({"source": "user", "enabled": true, "trustStatus": hook_trust, "eventName": "preToolUse"});
    let reply = |id: &str, result: Value| format!("hear; echo '{}'", json!({"id": id, "result": result}));
    let said = json!({"method": "item/completed", "params": {"item": {"type": "agentMessage", "text": r#"{"items":1,"stop":"none"}"#}}});
    [
        r#"hear() { read -r line && printf '%s\n' "$line" >> heard; }; target=../run/scratch/U1/U1.txt"#
            .into(),
        reply("initialize", json!({})) + "; hear",
        reply("hooks/list", json!({"data": [{"hooks": [hook]}]})),
        reply(
            "modelProvider/list",
            json!({"defaultProviderId": provider, "data": [{"id": "openai", "baseUrl": "theirs"}]}),
        ),
        reply("thread/start", json!({"thread": {"id": "T"}, "activePermissionProfile": {"id": "unitboard"}})),
        format!("hear; {turn}; echo '{said}'"),
        format!(
            "echo '{}'; cat",
            json!({"method": "turn/completed", "params": {"turn": {"status": "completed"}}})
        ),
    ]
    .join("\n")
}

fn heard(bench: &Bench, method: &str) -> Value {
    let heard = bench.read("repo/heard");
    let mut messages = heard.lines().map(|line| serde_json::from_str::<Value>(line).unwrap());
    messages.find(|message| message["method"] == method).unwrap_or_default()["params"].clone()
}

#[tokio::test]
async fn codexs_report_is_seen_while_it_grows() {
    let bench = Bench::new();
    let turn =
        "echo first > $target; until [ -s ../run/U1.txt ]; do sleep 0.02; done; echo second >> $target";
    let finished = bench.run(bench.request(Codex, &codex_server("mine", "trusted", turn))).await;
    assert_eq!(
        (class(&finished.outcome).as_str(), bench.read("run/U1.txt").as_str()),
        ("result", "first\nsecond\n")
    );
    assert_eq!(heard(&bench, "turn/start")["input"][0]["text"], "the prompt");
    assert_eq!(heard(&bench, "thread/start")["config"]["model_providers.mine.stream_max_retries"], 0);
}

#[tokio::test]
async fn codexs_own_provider_gets_no_retries_and_a_linked_report_is_not_copied() {
    let bench = Bench::new();
    write(&bench, "home/secret", "secret");
    write(&bench, "home/.codex/config.toml", "[mcp_servers.\"a.b\"]\ncommand = 'x'");
    let finished =
        bench.run(bench.request(Codex, &codex_server("openai", "trusted", "ln -s ~/secret $target"))).await;
    assert_eq!((class(&finished.outcome).as_str(), bench.read("run/U1.txt").as_str()), ("undetermined", ""));
    let thread = heard(&bench, "thread/start");
    let provider = &thread["config"]["model_providers"][thread["modelProvider"].as_str().unwrap()];
    assert_eq!([&provider["base_url"], &provider["stream_max_retries"]], [&json!("theirs"), &json!(0)]);
    assert_eq!(thread["config"]["mcp_servers"], json!({"a.b": {"enabled": false}}));
}

#[tokio::test]
async fn codex_gets_no_prompt_if_it_would_skip_a_hook_or_cannot_start() {
    for (script, said) in [
        (codex_server("mine", "modified", ":"), "would skip your preToolUse hook"),
        ("echo bad config >&2; exit 1".into(), "before it took the prompt: bad config"),
    ] {
        let bench = Bench::new();
        let error = bench.supervisor.run(bench.request(Codex, &script), pending()).await.unwrap_err();
        assert!(error.problem.contains(said), "{error}");
        assert_eq!(heard(&bench, "turn/start"), Value::Null);
    }
}

#[tokio::test]
async fn codexs_part_of_a_report_survives_its_launcher() {
    let bench = Bench::new();
    let request = bench.request(Codex, &codex_server("mine", "trusted", "echo part > $target; cat"));
    tokio::select! {
        finished = bench.supervisor.run(request.clone(), pending()) => panic!("{finished:?}"),
        () = until(|| bench.read("run/scratch/U1/U1.txt") == "part\n") => {}
    }
    assert_eq!(
        (class(&saved(&request).outcome).as_str(), bench.read("run/U1.txt").as_str()),
        ("undetermined", "part\n")
    );
}

#[test]
fn only_the_clis_are_asked_their_version() {
    let bench = Bench::new();
    let asked = |kind| version(&bench.request(kind, "echo; echo \"1.2 $1\"").agent, &bench.dir).unwrap();
    assert_eq!(asked(Claude).as_deref(), Some("1.2 --version"));
    assert_eq!(asked(unitboard::rundir::agent::AgentKind::Command), None);
}

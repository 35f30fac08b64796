use serde_json::{Value, json};

use super::{import, results, trials};
use crate::support::{User, assert_says};

fn swe_row(name: &str, model: &str, stated: f64, resolved: [bool; 2]) -> Value {
    let details = |at: usize| json!({"resolved": resolved[at], "cost": 0.5, "api_calls": 9});
    json!({
        "name": name, "folder": name, "resolved": stated, "date": "2025-07-26",
        "mini-swe-agent_version": "1.0.0", "tags": [format!("Model: {model}")],
        "per_instance_details": {"t": details(0), "u": details(1)},
    })
}

#[test]
fn swe_benchs_leaderboard_is_set_against_its_own_trials() {
    let user = User::operator();
    let rows = json!([
        swe_row("A (high reasoning)", "a", 50.0, [true, false]),
        swe_row("A (low reasoning)", "a", 75.0, [false, false]),
        {"name": "Bare", "resolved": 10.0},
    ]);
    let boards = json!([{"name": "bash-only", "results": rows}, {"name": "Lite", "results": []}]);
    user.write("boards.json", format!("{:#}", json!({"leaderboards": boards})));
    let refusal = user.fails(2, &["import", "boards.json", "--benchmark", "other"]);
    assert_says(&refusal, "bash-only, Lite");

    let said = import(&user, "boards.json", "bash-only", &[]);
    assert_says(&said, "states 75% for A (low reasoning), but its 2 samples give 0%");
    assert_says(&said, "left out: Bare");
    assert!(!said.contains("high reasoning"), "{said}");
    let fields = ["model", "effort", "task", "reward", "steps", "stated_cost_usd"];
    let expected =
        ["high t 1", "high u 0", "low t 0", "low u 0"].map(|it| format!("a {it} 9 0.500000"));
    assert_eq!(trials(&user, "bash-only", &fields), expected);
    assert_eq!(user.json(&["import", "boards.json", "--benchmark", "bash-only"])["added"], 0);
}

#[test]
fn the_harness_and_swe_bench_pro_name_their_models_by_path() {
    let user = User::operator();
    let summary = json!({
        "resolved_ids": ["t"], "unresolved_ids": ["u"], "empty_patch_ids": ["v"],
        "error_ids": ["w"], "incomplete_ids": ["x"],
    });
    user.write("m.json", summary.to_string());
    assert_says(&import(&user, "m.json", "summary", &[]), "were not run");
    assert_eq!(results(&user, "summary"), ["m t 1", "m u 0", "m v 0", "m w null"]);

    for (model, resolved) in [("a", true), ("b", false)] {
        user.write(
            &format!("logs/{model}/t/report.json"),
            json!({"t": {"resolved": resolved}}).to_string(),
        );
        user.write(&format!("traj/{model}/eval_results.json"), json!({"t": resolved}).to_string());
    }
    for folder in ["logs", "traj"] {
        import(&user, folder, folder, &[]);
        assert_eq!(results(&user, folder), ["a t 1", "b t 0"], "{folder}");
    }
}

#[test]
fn each_run_of_the_harness_counts_once_even_if_its_result_equals_anothers() {
    let user = User::operator();
    for (run, resolved) in [("first", true), ("second", true), ("third", false)] {
        let report = json!({"t": {"resolved": resolved}}).to_string();
        user.write(&format!("logs/{run}/m/t/report.json"), report);
        import(&user, &format!("logs/{run}"), "b", &[]);
    }
    assert_eq!(user.json(&["import", "logs", "--benchmark", "b"])["added"], 0);
    assert_eq!(user.json(&["board", "--tier", "reported"])["rows"][0]["iq"], "100");
}

#[test]
fn terminal_bench_gives_a_0_only_for_the_models_own_failure() {
    let (user, run) = (User::operator(), "results/20250906_goose_big-model/run-1");
    let result = |task: &str, resolved: Value, mode: &str| json!({"task_id": task, "trial_name": format!("{task}.1"), "is_resolved": resolved, "failure_mode": mode});
    let all = [
        result("passed", json!(true), "unset"),
        result("slow", json!(false), "agent_timeout"),
        result("verbose", Value::Null, "context_length_exceeded"),
        result("without", json!(false), "agent_installation_failed"),
    ];
    user.write(
        &format!("{run}/results.json"),
        json!({"results": all, "accuracy": 0.25}).to_string(),
    );
    user.write(&format!("{run}/passed/passed.1/commands.txt"), "make\n");
    assert_says(&import(&user, "results", "b", &[]), "its stated score counts errors as 0");
    let expected = ["passed 1", "slow 0", "verbose 0", "without null"]
        .map(|it| format!("goose big-model {it}"));
    assert_eq!(trials(&user, "b", &["agent", "model", "task", "reward"]), expected);

    let passed = trials(&user, "b", &["task", "id"]).remove(0);
    user.ok(&["store", "checkout", passed.trim_start_matches("passed "), "kept"]);
    assert!(user.path("kept/commands.txt").is_file());
}

#[test]
fn every_eval_ever_goes_out_and_comes_back() {
    let user = User::operator();
    user.write("t.csv", "task,agent,model,effort,reward\nt,x,org/a,high,1\nu,x,org/a,high,0.5\nt,y,b,,0\nt,y,b,,1\n");
    import(&user, "t.csv", "b", &[]);
    user.ok(&["export", "board", "--tier", "reported", "--format", "every-eval-ever", "-o", "out"]);
    assert!(!import(&user, "out", "back", &[]).contains("states"));
    let fields = ["agent", "model", "effort", "task", "reward"];
    assert_eq!(trials(&user, "back", &fields), trials(&user, "b", &fields));

    user.write(
        "scores.json",
        json!({"evaluation_results": [{"evaluation_name": "b"}]}).to_string(),
    );
    let refusal = user.fails(2, &["import", "scores.json", "--benchmark", "b"]);
    assert_says(&refusal, "no file of its samples");
}

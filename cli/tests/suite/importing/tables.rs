use std::fs::File;
use std::process::Command;

use serde_json::json;

use super::{import, results, trials};
use crate::support::{User, assert_says, exits};

const CLEAN: &str = "task,model,reward\nt,a,1\nu,a,0.5\nt,b,0\nu,b,1\n";
const RESULTS: [&str; 4] = ["a t 1", "a u 1/2", "b t 0", "b u 1"];

fn shell(user: &User, script: &str) {
    exits(0, Command::new("bash").args(["-ec", script]).current_dir(user.path("")));
}

#[test]
fn every_shape_of_a_table_gives_the_same_trials() {
    let user = User::operator();
    let row = |task, model, score| json!({"instance_id": task, "model_id": model, "score": score});
    let list =
        json!([row("t", "a", 1.0), row("u", "a", 0.5), row("t", "b", 0.0), row("u", "b", 1.0)]);
    let utf_16 = "\u{feff}".encode_utf16().chain(CLEAN.encode_utf16()).flat_map(u16::to_le_bytes);
    user.write("clean.csv", CLEAN);
    user.write("list.json", format!("{list:#}"));
    user.write("tasks-down.csv", "Task;a;b;Mean\nt;1;0;0,5\nu;0,5;1;0,75\nTotal;1,5;1;\n");
    user.write("models-down.tsv", "model\tt\tu\na\tpass\t50%\nb\tfail\tpass\n");
    user.write("wide.txt", Vec::from_iter(utf_16));
    shell(&user, "gzip -k clean.csv; tar czf clean.tgz clean.csv");
    for file in
        ["list.json", "tasks-down.csv", "models-down.tsv", "wide.txt", "clean.csv.gz", "clean.tgz"]
    {
        import(&user, file, file, &[]);
        assert_eq!(results(&user, file), RESULTS, "{file}");
    }
    let mut piped = user.command(&["import", "-", "--benchmark", "piped"]);
    exits(0, piped.stdin(File::open(user.path("clean.csv.gz")).unwrap()));
    assert_eq!(results(&user, "piped"), RESULTS);
}

#[test]
fn flags_name_what_a_table_does_not_and_no_column_is_passed_over_in_silence() {
    let user = User::operator();
    user.write("own.csv", "Case,Outcome,Notes\nt,yes,slow\nu,no,\n");
    let refusal = user.fails(2, &["import", "own.csv", "--benchmark", "b"]);
    assert_says(&refusal, "--column task=HEADING");
    let flags =
        ["--column", "task=Case", "--column", "reward=Outcome", "--model", "m", "--agent", "x"];
    assert_says(&import(&user, "own.csv", "b", &flags), "Notes");
    assert_eq!(trials(&user, "b", &["agent", "model", "task", "reward"]), ["x m t 1", "x m u 0"]);
}

#[test]
fn a_refusal_names_the_real_cause_and_adds_nothing() {
    let user = User::operator();
    for (content, cause) in [
        (&b"task,model,reward\nt,m,87\nu,m,1\nv,m,45\n"[..], "most of its rewards are above 1"),
        (b"task,model,reward\nt,caf\xe9,1\n", "save it as UTF-8"),
        (b"PAR1\x15\x04", "Parquet"),
        (b"version https://git-lfs.github.com/spec/v1\n", "Git LFS pointer"),
        (b"[{\"task\": \"t\"},]", "trailing comma"),
        (b"task,model,score,resolved\nt,m,1,0\n", "two of its columns are `reward`"),
    ] {
        user.write("table", content);
        assert_says(&user.fails(2, &["import", "table", "--benchmark", "b"]), cause);
    }
    assert_eq!(user.json(&["log"]).as_array().unwrap().len(), 1);
    user.write("policy.toml", "# to do\n");
    assert_says(&user.fails(2, &["board", "--policy", "policy.toml"]), "is empty");
}

#[test]
fn names_that_look_alike_are_one_and_a_version_or_a_bare_date_makes_no_duplicate() {
    let user = User::operator();
    user.write("one.csv", "task,model,reward,date\nt,caf\u{e9}-2,1,2026-05-01\nu,cafe\u{301}\u{2011}2\u{200b},1,2026-05-01\n");
    user.write(
        "two.csv",
        "task,model,reward,date\nt,caf\u{e9}-2,1,2026-05-01\nu,caf\u{e9}-2,0,2026-05-01\n",
    );
    for file in ["one.csv", "two.csv"] {
        import(&user, file, "b", &[]);
    }
    assert_eq!(results(&user, "b"), ["café-2 t 1", "café-2 t 1", "café-2 u 0", "café-2 u 1"]);
    for version in ["1.0", "2.0"] {
        user.write(
            version,
            format!(
                "task,model,reward,agent_version,finished_at\nt,m,1,{version},2026-05-01T10:30Z\n"
            ),
        );
        import(&user, version, "versions", &[]);
    }
    assert_eq!(trials(&user, "versions", &["agent_version"]), ["1.0", "2.0"]);
}

#[test]
fn a_stated_cost_is_shown_as_stated_and_what_is_unknown_is_not_0() {
    let user = User::operator();
    user.write("t.csv", "task,model,reward,cost,input_tokens,output_tokens\nt,m,1,$0.25,9,1\nu,m,0,0.75,9,1\nv,m,0,,,\nt,free,1,0,0,0\n");
    import(&user, "t.csv", "b", &[]);
    let board = user.json(&["board", "--tier", "reported"]);
    let figures = |at: usize| {
        json!(
            ["model", "stated_cost_usd", "cost_usd", "tokens", "cache_hit_rate"]
                .map(|it| &board["rows"][at][it])
        )
    };
    let mut rows = [figures(0), figures(1)];
    rows.sort_by_key(ToString::to_string);
    assert_eq!(
        json!(rows),
        json!([["free", null, null, null, null], ["m", "0.500000", null, 10.0, null]])
    );
    assert_says(&user.ok(&["board", "--tier", "reported"]), "USD as stated");
}

#[test]
fn what_export_writes_import_reads_back() {
    let (user, other) = (User::operator(), User::operator());
    user.write(
        "t.csv",
        "task,agent,agent_version,model,effort,reward,finished_at,minutes,steps,uncached_input_tokens,cache_read_tokens,output_tokens,cost_usd
@t,x,1.2,=m,high,1/3,2026-05-01T10:30Z,2.5,7,100,50,9,0.125
u,x,1.2,=m,high,,2026-05-02T10:30Z,,,,,,
u,x,1.3,n,,1,2026-05-03T10:30Z,,,,,,\n",
    );
    import(&user, "t.csv", "b", &[]);
    let fields = [
        "task",
        "agent",
        "agent_version",
        "model",
        "effort",
        "status",
        "reward_fraction",
        "time",
        "minutes",
        "steps",
        "input_tokens",
        "cache_read_tokens",
        "output_tokens",
        "stated_cost_usd",
    ];
    for file in ["out.csv", "out.tsv", "out.json", "out.jsonl"] {
        user.ok(&["export", "trials", "--tier", "reported", "-o", file]);
        import(&other, user.path(file).to_str().unwrap(), file, &[]);
        assert_eq!(trials(&other, file, &fields), trials(&user, "b", &fields), "{file}");
        assert_eq!(user.json(&["import", file, "--benchmark", "b"])["added"], 0, "{file}");
    }
}

#[test]
fn packed_jobs_are_read_and_each_trial_gets_its_own_model() {
    let user = User::operator();
    for (job, model, reward) in [("one", "a", 1), ("two", "b", 0)] {
        let result = json!({
            "task_name": "t", "trial_name": "t__1", "agent_info": {"name": "x", "model_info": null},
            "verifier_result": {"rewards": {"reward": reward}},
        });
        user.write(&format!("jobs/{job}/t__1/result.json"), result.to_string());
        let trajectory = json!({"agent": {"name": "x", "model_name": model}, "steps": []});
        user.write(&format!("jobs/{job}/t__1/agent/trajectory.json"), trajectory.to_string());
    }
    shell(&user, "tar czf jobs.tgz jobs; tar cf jobs.tar jobs");
    for path in ["jobs", "jobs.tgz", "jobs.tar"] {
        import(&user, path, path, &[]);
        assert_eq!(results(&user, path), ["a t 1", "b t 0"], "{path}");
    }
}

#[test]
fn counts_keep_their_rate_within_the_policys_window() {
    let user = User::operator();
    let row = |task| format!("t{task},rare,1,10\nt{task},half,2,4\nt{task},most,9,10\n");
    let rows: String = (0..20).map(row).collect();
    user.write("counts.csv", format!("task,model,passed,attempted\n{rows}"));
    for window in [3, 2] {
        user.write("policy.toml", format!("window = {window}\ntier = 'reported'"));
        user.ok(&["policy", "set", "policy.toml"]);
        let benchmark = format!("b{window}");
        import(&user, "counts.csv", &benchmark, &[]);
        let board = user.json(&["board", "--benchmark", &benchmark]);
        let scores = [0, 1, 2].map(|at| board["rows"][at]["iq"].clone());
        assert_eq!(scores, ["135", "75", "15"], "window {window}");
    }
}

#[test]
fn a_trial_of_a_task_with_withheld_tests_counts_and_its_files_stay_out() {
    let user = crate::chain::with_task(&["--withhold", "--skip-self-check"]);
    let hidden = crate::chain::TASK;
    for task in [hidden, "open"] {
        let result = json!({
            "task_name": format!("org/{task}"), "agent_info": {"name": "x", "model_info": {"name": "m"}},
            "verifier_result": {"rewards": {"reward": 1}},
        });
        user.write(&format!("job/{task}/result.json"), result.to_string());
        user.write(&format!("job/{task}/verifier/test-stdout.txt"), format!("expected {task}"));
    }
    let said = import(&user, "job", "other", &[]);
    assert_eq!(results(&user, "other"), ["m open 1".into(), format!("m {hidden} 1")]);
    user.ok(&["publish", "public"]);
    user.ok(&["clone", "public", "copy", "--trust", user.ok(&["trust"]).trim()]);
    let id =
        |task: &str| benchproof_objects::Id::of(format!("expected {task}").as_bytes()).to_string();
    assert_eq!(user.ok(&["--store", "copy", "store", "cat", &id("open")]), "expected open");
    let shown = user.command(&["--store", "copy", "store", "cat", &id(hidden)]).output().unwrap();
    assert!(!shown.status.success(), "the tests' output is public");
    assert_says(&said, "its task's tests are withheld");
}

//! Importing results, and questioning the board that they give.

use std::fs;

use serde_json::{Value, json};

use crate::support::{User, assert_says, exits, printed};

fn import(user: &User, benchmark: &str, table: &str) -> Value {
    let file = format!("{benchmark}.csv");
    user.write(&file, table);
    user.json(&["import", &file, "--benchmark", benchmark])
}

fn board(user: &User, policy: &str) -> Value {
    user.write("policy.toml", format!("tier = 'reported'\n{policy}"));
    user.json(&["board", "--policy", "policy.toml"])
}

#[test]
fn sixty_and_eighty_six_per_cent_give_the_published_composite() {
    let user = User::operator();
    for (benchmark, passes) in [("code", 60), ("vision", 86)] {
        let rows: String =
            (0..100).map(|at| format!("t{at},m,{}\n", u8::from(at < passes))).collect();
        import(&user, benchmark, &format!("task,model,reward\n{rows}"));
    }
    let board = board(&user, "");
    let iqs = [&board["rows"][0]["iq"], &board["rows"][1]["iq"], &board["composite"][0]["iq"]];
    assert_eq!(iqs, ["90", "129", "109.500000"]);
    assert_says(&user.ok(&["board"]), "To see the 200 reported trials, add `--tier reported`");
    assert_says(
        &user.ok(&["board", "--tier", "reported"]),
        "Composite (arithmetic) of code, vision",
    );

    user.ok(&["policy", "set", "policy.toml"]);
    assert_eq!(user.json(&["policy", "set", "policy.toml"])["new"], false);
    let published = user.json(&["publish", "public"])["board"].clone();
    assert_eq!(user.json(&["verify", "public", "--trust", "trust.txt"])["board"], published);
    assert_eq!(user.json(&["board"])["rows"], board["rows"]);
}

#[test]
fn errors_stand_beside_the_samples() {
    let user = User::operator();
    import(&user, "b", &format!("task,model,reward\n{}t,m,\nt,m,\n", "t,m,1\nt,m,0\n".repeat(4)));
    let row = &board(&user, "window = 'all'\nscale = 10")["rows"][0];
    assert_eq!(
        [&row["iq"], &row["iq_with_errors"], &row["errors"]],
        [&json!("5"), &json!("4"), &json!(2)]
    );
}

#[test]
fn an_import_is_never_half_applied() {
    let user = User::operator();
    user.write("good.csv", "task,model,reward\nt,m,1\nt,m,high\n");
    user.write("bad.csv", "task,model,verdict\nt,m,1\n");
    let said = user.fails(2, &["import", "good.csv", "bad.csv", "--benchmark", "b"]);
    assert_says(&said, "bad.csv: it has no column `reward`");
    assert_eq!(user.json(&["import", "good.csv", "--benchmark", "b", "--dry-run"])["added"], 1);
    assert_eq!(user.json(&["log"]).as_array().unwrap().len(), 1);

    let output = exits(0, &mut user.command(&["import", "good.csv", "--benchmark", "b"]));
    assert_says(&printed(&output), "skipped good.csv, line 3: `reward` is \"high\"");
    assert_eq!(user.json(&["import", "good.csv", "--benchmark", "b"])["added"], 0);
}

fn trial(user: &User, folder: &str, minute: u8, mut result: Value) {
    result["task_name"] = json!(if minute.is_multiple_of(2) { "org/task" } else { "task" });
    result["agent_info"] = json!({"name": "agent", "version": "1.2", "model_info": null});
    result["finished_at"] = json!(format!("2026-05-01T10:{minute:02}:00"));
    user.write(&format!("{folder}/result.json"), result.to_string());
}

fn check_out_evidence(user: &User, imported: &Value, trial: usize, folder: &str) {
    let record = user.ok(&["store", "cat", imported["entries"][0]["id"].as_str().unwrap()]);
    let record: Value = serde_json::from_str(&record).unwrap();
    let evidence = record["body"]["trials"][trial]["evidence"]["$node"].as_str().unwrap();
    user.ok(&["store", "checkout", evidence, folder]);
}

#[test]
fn an_agents_raw_logs_are_kept_unless_a_flag_leaves_them_out() {
    let user = User::operator();
    trial(&user, "job/t", 1, json!({}));
    user.write("job/t/agent/trajectory.json", r#"{"steps": []}"#);
    user.write("job/t/agent/episode-0/prompt.txt", "raw");
    for (name, flags) in [("whole", &[][..]), ("slim", &["--no-agent-logs"])] {
        let imported = user.json(&[&["import", "job", "--benchmark", name], flags].concat());
        check_out_evidence(&user, &imported, 0, name);
        assert!(user.path(name).join("agent/trajectory.json").exists());
        assert_eq!(user.path(name).join("agent/episode-0/prompt.txt").exists(), flags.is_empty());
    }
}

#[test]
fn job_folders_enter_scrubbed_and_in_order_of_finishing() {
    let user = User::operator();
    let reward = |reward: f64| json!({"verifier_result": {"rewards": {"reward": reward}}});
    let (mut timed_out, mut more_time) = (reward(0.0), reward(1.0));
    timed_out["exception_info"] = json!({"exception_type": "AgentTimeoutError"});
    more_time["config"] = json!({"timeout_multiplier": 2.0});
    trial(&user, "jobs/z/oldest", 1, reward(1.0));
    trial(&user, "jobs/a/b/c/d/e/f/deep", 2, reward(0.5));
    trial(&user, "jobs/a/timed-out", 3, timed_out);
    trial(&user, "jobs/a/newest", 4, reward(0.0));
    trial(&user, "jobs/a/crashed", 5, json!({"agent_result": null}));
    trial(&user, "jobs/a/more-time", 6, more_time);
    user.write("jobs/a/result.json", r#"{"n_total_trials": 6}"#);
    user.write("jobs/a/damaged/result.json", r#"{"task_name": "ta"#);
    let secret = format!("ghp_{}", "a1B2c3D4e5F6".repeat(3));
    user.write("jobs/a/newest/verifier/test-stdout.txt", format!("pushed with {secret}\n"));

    let imported = user.json(&["import", "jobs", "--benchmark", "b"]);
    assert_eq!((&imported["added"], &imported["redactions"]), (&json!(6), &json!(1)));
    assert_says(imported["skipped"][0].as_str().unwrap(), "damaged/result.json is not JSON");
    let row = &board(&user, "")["rows"][0];
    let counts = ["samples", "tasks", "superseded", "errors", "not_comparable"].map(|it| &row[it]);
    assert_eq!((&row["iq"], json!(counts)), (&json!("25"), json!([3, 1, 1, 1, 1])));
    assert_eq!(user.json(&["import", "jobs/a", "jobs", "--benchmark", "b"])["added"], 0);

    check_out_evidence(&user, &imported, 3, "kept");
    let kept = fs::read_to_string(user.path("kept/verifier/test-stdout.txt")).unwrap();
    assert_eq!(kept, "pushed with [REDACTED:token]\n");
}

#[test]
fn the_past_is_derived_again_and_each_change_explained() {
    let user = User::operator();
    let first = "task,model,reward\nt,m,1\nt,m,0\nt,m,0\n";
    import(&user, "b", first);
    let then = board(&user, "");
    import(&user, "b", &format!("{first}t,m,0\n"));
    assert_eq!(user.json(&["board", "--at", "3", "--policy", "policy.toml"]), then);
    assert_eq!(user.json(&["board", "--at", "2999-01-01"])["log_size"], 4);
    assert_says(&user.fails(2, &["board", "--at", "2001-01-01"]), "the log starts at");
    assert_says(&user.fails(2, &["board", "--at", "99"]), "the log has 4 entries");

    user.write("all.toml", "window = 'all'");
    user.ok(&["policy", "set", "all.toml"]);
    let said = user.ok(&["board", "diff", "3", "--tier", "reported"]);
    assert_says(&said, "window 3 -> \"all\", by policy #4");
    assert_says(
        &said,
        "b: unknown/m: 50.0 (3 samples) -> 37.5 (4 samples)
  1 run of t: new -> sample (reward 0), by import #3
  1 run of t: sample (reward 1) -> superseded (reward 1), by import #3
  the rule window 3 -> \"all\": 0.0 (3 samples) -> 37.5 (4 samples)",
    );
}

#[test]
fn compare_pairs_the_tasks_that_both_have_run() {
    let user = User::operator();
    let table = "task,model,effort,reward\nt,org/a,high,1\nu,org/a,high,1\nv,org/a,high,0.5\n\
        w,org/a,high,0\nt,b,,0.5\nu,b,,0\nv,b,,0.5\nt,org/a,low,0\n";
    import(&user, "b", table);
    let found = &user.json(&["compare", "org/a:high", "b", "--tier", "reported"])[0];
    // The differences are 75, 150 and 0: their mean has an error of 75 / √3, and t is 4.302653.
    assert_eq!((&found["tasks"], &found["difference"]), (&json!(3), &json!(75.0)));
    assert_eq!(found["standard_error"], 43.30127);
    assert!((found["interval_low"].as_f64().unwrap() + 111.3103).abs() < 1e-3);
    let said = user.fails(2, &["compare", "org/a", "b", "--tier", "reported"]);
    assert_says(&said, "choose one of unknown/org/a/high, unknown/org/a/low");
}

#[test]
fn an_export_says_what_reproduces_it_and_holds_no_formula() {
    let user = User::operator();
    import(&user, "b", "task,model,reward\n@t,\"=SUM(1,2)\",1/3\n");
    let id = board(&user, "")["id"].clone();
    let csv = user.ok(&["export", "trials", "--tier", "reported"]);
    assert_says(&csv, "b,'@t,unknown,\"'=SUM(1,2)\",,,sample,0.333333,1/3,");
    assert_says(&csv, &format!("{},3,equal-latest-3,3,pooled,", id.as_str().unwrap()));

    user.ok(&["export", "board", "--tier", "reported", "-o", "board.jsonl"]);
    let row: Value = serde_json::from_slice(&fs::read(user.path("board.jsonl")).unwrap()).unwrap();
    let fields = ["model", "iq", "composite_iq", "log_size", "board"].map(|name| &row[name]);
    assert_eq!(json!(fields), json!(["=SUM(1,2)", "50", "50", 3, id]));
}

mod with_tools {
    use std::process::Command;

    use super::*;
    use crate::support::checkout;

    fn data(name: &str) -> String {
        fs::read_to_string(checkout("../shared/data/leaderboards").join(name)).unwrap()
    }

    fn records(text: &str) -> Vec<Vec<&str>> {
        text.lines().skip(1).map(|line| line.split(',').collect()).collect()
    }

    fn number(value: &Value) -> f64 {
        value.as_f64().unwrap_or_else(|| value.as_str().unwrap().parse().unwrap())
    }

    #[test]
    #[ignore = "needs ../shared/data"]
    fn codex_radars_rows_reproduce() {
        let (user, published) = (User::operator(), data("radar-published.csv"));
        let published = records(&published);
        assert_eq!(published.len(), 7);
        for row in &published {
            let [_, benchmark, effort, sum, samples, iq] = row[..] else { panic!("{row:?}") };
            let tasks = if benchmark == "deepswe" { 112 } else { 86 };
            let mut hundredths = (sum.parse::<f64>().unwrap() * 100.0).round() as u64;
            let mut table = String::from("task,model,effort,reward\n");
            for at in 0..samples.parse::<u64>().unwrap() {
                let reward = hundredths.min(100);
                hundredths -= reward;
                table += &format!("t{},gpt-5.6-sol,{effort},{reward}%\n", at % tasks);
            }
            import(&user, benchmark, &table);
            let board = user.ok(&["board", "--tier", "reported", "--benchmark", benchmark]);
            let line = board.lines().find(|line| line.contains(&format!(" {effort} "))).unwrap();
            assert_eq!(line.split_whitespace().nth(4), Some(iq), "{line}");
            assert_says(line, &format!("{samples}/{}", 3 * tasks));
        }
    }

    #[test]
    #[ignore = "needs ../shared/data"]
    fn deepswes_rows_reproduce() {
        let user = User::operator();
        assert_eq!(import(&user, "deepswe", &data("deepswe-2026-05-cells.csv"))["added"], 7174);
        let board = board(&user, "window = 'all'\naverage = 'per-task'\nscale = 1");
        let (rows, published) =
            (board["rows"].as_array().unwrap(), data("deepswe-2026-05-published.csv"));
        assert_eq!((rows.len(), records(&published).len()), (16, 16));
        for expected in records(&published) {
            let row = rows.iter().find(|row| row["model"] == expected[0]).unwrap();
            for (field, expected) in [("iq", expected[1]), ("pass_at_k", expected[2])] {
                assert!((number(&row[field]) - number(&json!(expected))).abs() <= 5e-7, "{row}");
            }
        }
    }

    #[test]
    #[ignore = "needs ../shared/data, and duckdb for Python"]
    fn duckdb_gets_the_same_iq_from_either_export() {
        let user = User::operator();
        import(&user, "deepswe", &data("deepswe-2026-05-cells.csv"));
        import(&user, "deepswe", "task,model,reward\nt,late,0.25\nt,late,\n");
        let board = board(&user, "");
        for file in ["trials.csv", "trials.jsonl"] {
            user.ok(&["export", "trials", "--policy", "policy.toml", "-o", file]);
            let query = format!(
                "select model, avg(reward::double) * 150 from '{file}' where status = 'sample' group by all"
            );
            let script = "import duckdb, json, sys; print(json.dumps(dict(duckdb.sql(sys.argv[1]).fetchall())))";
            let mut python = Command::new("python3");
            let output = exits(0, python.args(["-c", script, &query]).current_dir(user.path("")));
            let iqs: Value = serde_json::from_slice(&output.stdout).unwrap();
            assert_eq!(iqs.as_object().unwrap().len(), 17);
            for row in board["rows"].as_array().unwrap() {
                let iq = number(&iqs[row["model"].as_str().unwrap()]);
                assert!((iq - number(&row["iq"])).abs() <= 5e-7, "{row}");
            }
        }
    }
}

//! `eval`, with a small agent that asks the scripted provider once and runs what it is told.

use std::process::{Command, Stdio};

use serde_json::{Value, json};

use super::model::Model;
use crate::running::wait_for;
use crate::support::{User, assert_says, exits, printed};

/// `good` solves both tasks, `half` one and `bad` none. `hold` makes a run wait, once.
const AGENT: &str = r#"
name = "asker"
needs_model = true
log = "none"
hosts = ["api.anthropic.com"]
login = [{ variable = "ANTHROPIC_API_KEY" }]
command = '''
set -e
python3 - >/tmp/reply <<'END'
import json, os, sys, time, urllib.request
body = {"model": os.environ["BENCHPROOF_MODEL"], "stream": True, "tools": [{"name": "Bash"}],
        "messages": [{"role": "user", "content": "Go."}]}
headers = {"x-api-key": os.environ["ANTHROPIC_API_KEY"]}
request = urllib.request.Request("https://api.anthropic.com/v1/messages", json.dumps(body).encode(), headers)
print(urllib.request.urlopen(request).read().decode())
END
if grep -q hold /tmp/reply; then sleep 600; fi
case $BENCHPROOF_MODEL/$BENCHPROOF_TASK in
  good/* | half/one) echo 'grep -c "[^[:space:]]"' >/app/count.sh ;;
esac
'''
"#;

fn user_with(replies: &[Value]) -> (User, Model) {
    let user = User::new();
    user.write("asker.toml", AGENT);
    user.write("tmp/.keep", "");
    user.ok(&["task", "new", "tasks/one"]);
    user.ok(&["task", "new", "tasks/two", "--form", "artifacts"]);
    let model = Model::start(&user, replies);
    (user, model)
}

fn eval(user: &User, model: &Model, more: &str) -> Command {
    let args = format!("eval tasks --agent asker.toml -o out {more}");
    model.command(user, &Vec::from_iter(args.split_whitespace()))
}

/// Each is a model, its samples and their IQ.
#[track_caller]
fn rows(code: i32, command: &mut Command) -> Value {
    let board: Value = serde_json::from_slice(&exits(code, command.arg("--json")).stdout).unwrap();
    let row =
        |it: &Value| (it["model"].as_str().unwrap().to_owned(), json!([it["samples"], it["iq"]]));
    Value::Object(board["rows"].as_array().unwrap().iter().map(row).collect())
}

fn say(text: &str) -> Value {
    json!({"say": text})
}

#[test]
fn killed_and_run_again_it_gives_the_board_and_repeats_no_finished_run() {
    let mut replies = vec![say("Go on."); 7];
    replies[5] = say("hold");
    let (user, model) = user_with(&replies);
    let two = "--model good --model half -k 3";
    let mut first = eval(&user, &model, &format!("{two} --workers 1 --checkpoint-every 1s"));
    let mut first = first.stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap();
    wait_for("the sixth run's checkpoint", || {
        assert_eq!(first.try_wait().unwrap(), None, "it ended early");
        let is_saved = |run: &Value| run["elapsed_ms"].as_u64() > Some(4000);
        user.json(&["checkpoints"]).as_array().unwrap().iter().any(is_saved)
            && model.calls().len() == 6
    });
    assert_says(&printed(&exits(2, &mut eval(&user, &model, two))), "another `eval` is using it");
    first.kill().unwrap();
    first.wait().unwrap();

    let expected = json!({"good": [6, "150"], "half": [6, "75"]});
    assert_eq!(rows(0, &mut eval(&user, &model, two)), expected);
    assert_eq!(model.calls().len(), 13, "twelve runs, of which one was resumed");
    assert_eq!(user.json(&["checkpoints"]), json!([]));

    let said =
        printed(&exits(0, &mut eval(&user, &model, "--model good --model half --model bad")));
    for part in ["6 runs to go", "[6/6]", "asker/bad: reward 0", "2 tasks in common", "A - B is 75"]
    {
        assert_says(&said, part);
    }
    assert_eq!(model.calls().len(), 19);
    assert!(user.path("out/public/index.html").exists());

    let check = said.lines().find(|line| line.starts_with("benchproof verify")).unwrap();
    let (public, trust) = (user.path("out/public"), check.split('\'').nth(1).unwrap());
    let audit =
        ["verify", public.to_str().unwrap(), "--trust", trust, "--rescore", "--replay", "2"];
    assert_says(&User::new().ok(&audit), "Replayed 2 grades");
}

#[test]
fn one_budget_holds_for_all_runs_and_all_starts() {
    let (user, model) = user_with(&[say("Go on.")]);
    let rates = "input = 1000\ncache_read = 0\ncache_write = 0\noutput = 0";
    user.write("prices.toml", format!("[[model]]\nname = 'good'\n{rates}"));
    let limited =
        |more: &str| eval(&user, &model, &format!("--model good -k 3 --workers 1 {more}"));
    assert_says(&printed(&exits(2, &mut limited("--total-cost 1"))), "no price is known for good");
    // A call costs a little over a dollar, and has about 1,400 tokens. Two come before any price.
    assert_says(&printed(&exits(1, &mut limited("--total-tokens 2000"))), "the budget is spent");
    assert_eq!(model.calls().len(), 2);
    for budget in
        ["--total-cost 2.5 --prices prices.toml", "--total-cost 2.5", "--total-tokens 4000"]
    {
        assert_says(&printed(&exits(1, &mut limited(budget))), "the budget is spent");
        assert_eq!(model.calls().len(), 3, "{budget}");
    }
    assert_eq!(rows(0, &mut limited("--total-cost 20")), json!({"good": [6, "150"]}));
}

#[test]
fn a_run_that_its_own_budget_stops_shows_as_a_gap_until_a_larger_one_fills_it() {
    let (user, model) = user_with(&[say("hold"), say("Go on.")]);
    let limited = |more: &str| eval(&user, &model, &format!("--model good --workers 1 {more}"));
    assert_says(&printed(&exits(1, &mut limited("--max-time 8s"))), "1 run still missing");
    let row = &user.json(&["board", "--store", "out/store"])["rows"][0];
    assert_eq!([&row["samples"], &row["abandoned"]], [1, 1], "{row}");
    assert_eq!(rows(0, &mut limited("--max-time 10m")), json!({"good": [2, "150"]}));
}

#[test]
fn a_script_that_cannot_start_gets_no_score_and_a_row_keeps_to_one_script() {
    let (user, _model) = user_with(&[]);
    let eval = |code, script: &str| {
        user.write("agent.sh", script);
        user.fails(
            code,
            &["eval", "tasks/one", "--agent", "command", "--script", "agent.sh", "-o", "out"],
        )
    };
    assert_says(&eval(2, "#!/bin/bash\r\ntrue\r\n"), "Windows line ends");
    for missing in ["#!/no/such/shell\n", "#!/usr/bin/env no-such-shell\n"] {
        assert_says(&eval(3, missing), "1 run still missing");
    }
    assert_eq!(user.json(&["log", "--kind", "submission", "--store", "out/store"]), json!([]));
    assert_says(&eval(0, "#!/bin/bash\nno-such-program\n"), "reward 0");
    assert_says(&eval(2, "#!/bin/bash\ntrue\n"), "was run with another script");
}

#[test]
fn what_a_provider_spoils_is_tried_again_and_a_refused_login_is_not() {
    let error = |status, kind| json!({"status": status, "error": {"type": kind, "message": "No."}});
    let replies =
        [error(503, "overloaded_error"), say("Go on."), error(401, "authentication_error")];
    let (user, model) = user_with(&replies);
    let mut command = eval(&user, &model, "--model good -k 3 --workers 1");
    assert_eq!(rows(3, &mut command), json!({"good": [1, "150"]}));
    assert_eq!(model.requests().len(), 3);
}

#[test]
fn mistakes_are_refused_before_anything_is_made() {
    let (user, model) = user_with(&[]);
    assert_says(&printed(&exits(2, &mut eval(&user, &model, ""))), "needs a --model");
    assert!(!user.path("out").exists());
    user.write("out/notes.txt", "");
    assert_says(
        &printed(&exits(2, &mut eval(&user, &model, "--model good"))),
        "holds other things",
    );
}

#[test]
fn push_takes_the_folder_that_run_wrote() {
    let (user, _model) = user_with(&[]);
    user.ok(&["init"]);
    user.ok(&["task", "add", "tasks", "--benchmark", "b", "--skip-self-check"]);
    user.ok(&["run", "tasks", "--agent", "nop", "-o", "bundles"]);
    assert_eq!(user.json(&["push", "bundles"]).as_array().unwrap().len(), 2);
    assert_says(&user.fails(2, &["push", "tasks"]), "holds no file named *.bundle");
}

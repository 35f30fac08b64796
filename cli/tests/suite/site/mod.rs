//! The web pages, of a store in which strangers wrote markup wherever they could.

mod commands;
mod rewriting;
mod with_tools;

use std::collections::BTreeMap;
use std::fs;

use benchproof_objects::Id;
use serde_json::json;

use crate::chain::{solution, submit, with_task};
use crate::support::{User, assert_says};

const MARKUP: &str = "</pre><img src=x onerror=alert(1)><script>alert(2)</script>";
const SAID: &str = "A thought that only the trajectory holds";

fn trajectory() -> String {
    let call = json!({"tool_call_id": "1", "function_name": MARKUP, "arguments": {MARKUP: MARKUP}});
    let step = json!({
        "step_id": 2, "source": "agent", "message": SAID, "reasoning_content": MARKUP,
        "tool_calls": [call], "observation": {"results": [{"content": MARKUP}]},
    });
    let steps = json!([{"step_id": 1, "source": "user", "message": MARKUP}, step]);
    let agent = json!({"name": "talker", "version": "1"});
    json!({"schema_version": "ATIF-v1.7", "agent": agent, "steps": steps}).to_string()
}

/// A failing, flagged run with a trajectory. Returns its id.
fn submit_talker(user: &User) -> String {
    let script = format!(
        "echo '# {MARKUP}' >conftest.py\necho '{}' >/logs/agent/trajectory.json",
        trajectory()
    );
    submit(user, "talker", &script)
}

/// Nine models with prices, of which `m0` did well for three days and then failed.
fn import_reported(user: &User) {
    let mut table = "task,model,reward,finished_at,input_tokens,output_tokens\n".to_owned();
    let mut prices = String::new();
    for model in 0..9 {
        prices +=
            &format!("[[model]]\nname = 'm{model}'\ninput = {}\noutput = 1\n", 1 + model * 7 % 9);
        for (day, task) in (1..=4).flat_map(|day| (0..10).map(move |task| (day, task))) {
            let reward = u8::from(if model == 0 { day < 4 } else { task < model });
            table += &format!("t{task},m{model},{reward},2026-05-0{day}T12:00:00Z,100000,1000\n");
        }
    }
    user.write("prices.toml", prices);
    user.ok(&["prices", "set", "prices.toml"]);
    user.write("table.csv", format!("{table}{MARKUP},{MARKUP},1,2026-05-01T12:00:00Z,,\n"));
    user.ok(&["import", "table.csv", "--benchmark", "old"]);
}

/// Two trials as Harbor leaves them: one with a failing test, and one that ran out of time.
fn import_job(user: &User, job: &str) -> String {
    let step = |number: usize| {
        let arguments =
            json!({"command": format!("cat <<'END' >part{number}.py\nprint(\"hi\")\nEND")});
        json!({
            "step_id": number, "source": "agent", "message": "",
            "tool_calls": [{"tool_call_id": "1", "function_name": "bash", "arguments": arguments.to_string()}],
            "observation": {"results": [{"content": "a-long-line-".repeat(100)}]},
        })
    };
    let tests = json!([{"name": "test_sum", "status": "failed", "trace": "assert 3 == 4"}, {"name": "test_ok", "status": "passed"}]);
    for (task, exception) in
        [("failing", json!(null)), ("slow", json!({"exception_type": "AgentTimeoutError"}))]
    {
        let result = json!({
            "task_name": task, "id": format!("{job}-{task}"), "exception_info": exception,
            "agent_info": {"name": "harbored", "model_info": {"name": "withaverylongname".repeat(8)}},
            "verifier_result": {"rewards": {"reward": 0}},
        });
        let steps = json!({"steps": Vec::from_iter((1..=300).map(step))});
        user.write(&format!("{job}/{task}/result.json"), result.to_string());
        user.write(&format!("{job}/{task}/agent/trajectory.json"), steps.to_string());
        user.write(
            &format!("{job}/{task}/verifier/ctrf.json"),
            json!({"results": {"tests": tests}}).to_string(),
        );
    }
    let imported = user.json(&["import", job, "--benchmark", "jobs"]);
    imported["entries"][0]["id"].as_str().unwrap().to_owned()
}

fn full_store() -> User {
    let user = with_task(&["--skip-self-check"]);
    submit(&user, "solver", &solution());
    let talker = submit_talker(&user);
    user.ok(&["grade"]);
    user.ok(&["review", &talker, "--restore", "--reason", MARKUP]);
    let lineup = format!("[[agents]]\nname = 'codex'\nmodels = [\"'; touch pwned; {MARKUP}\"]\n");
    user.write("b.toml", format!("name = 'b'\ntasks = ['task']\n{lineup}"));
    user.ok(&["benchmark", "apply", "b.toml", "--skip-self-check"]);
    import_reported(&user);
    import_job(&user, "job");
    let (_hub, url) = crate::hub::serve(&user, &[]);
    user.ok(&["login", &url, "--nickname", "<script>alert(3)</script>"]);
    user.ok(&["logout"]);
    user
}

/// Each page's text, by its path.
fn pages(user: &User, folder: &str) -> BTreeMap<String, String> {
    let root = user.path(folder);
    let files = walkdir::WalkDir::new(&root).into_iter().map(|entry| entry.unwrap().into_path());
    let html = files.filter(|path| path.extension().is_some_and(|end| end == "html"));
    html.map(|path| {
        let name = path.strip_prefix(&root).unwrap().to_str().unwrap().to_owned();
        (name, fs::read_to_string(path).unwrap())
    })
    .collect()
}

/// The text between two marks.
fn between<'a>(page: &'a str, start: &str, end: &str) -> impl Iterator<Item = &'a str> {
    page.split(start).skip(1).map(move |rest| rest.split(end).next().unwrap())
}

/// What a page shows, apart from as of when, and how to check that.
fn content(page: &str) -> String {
    let main = between(page, "<main>", "</main>").next().unwrap();
    main.lines().filter(|line| !line.starts_with("<p class=\"as-of")).collect()
}

fn mentions(user: &User, text: &str) -> bool {
    user.ok(&["site", "site"]);
    pages(user, "site").values().any(|page| page.contains(text))
}

#[test]
fn a_store_its_clone_and_its_hub_give_the_same_pages() {
    let user = full_store();
    let board = user.json(&["publish", "public"])["board"].clone();
    user.ok(&["clone", "public", "clone", "--trust", "trust.txt"]);
    user.ok(&["site", "site"]);
    user.ok(&["--store", "clone", "site", "public"]);
    user.ok(&["verify", "public", "--trust", "trust.txt"]);

    let (mut written, cloned) = (pages(&user, "site"), pages(&user, "public"));
    assert!(written.keys().eq(cloned.keys()));
    assert_says(&written.remove("404.html").unwrap(), "No such page");
    assert_says(&written["index.html"], board.as_str().unwrap());
    for (path, page) in &written {
        assert!(!page.contains("<img") && !page.contains("<script>"), "{path} holds markup");
        assert_says(page, "As of 20");
        assert_eq!(content(page), content(&cloned[path]), "{path}");
        for link in between(page, " href=\"", "\"") {
            let (file, anchor) = link.split_once('#').unwrap_or((link, ""));
            let own = user.path("site").join(path);
            let target =
                fs::read_to_string(if file.is_empty() { own } else { own.with_file_name(file) });
            let has_anchor =
                |it: String| anchor.is_empty() || it.contains(&format!(" id=\"{anchor}\""));
            assert!(target.is_ok_and(has_anchor), "{path} links to {link}");
        }
    }

    let (_hub, url) = crate::hub::serve(&user, &[]);
    benchproof_archive::install_tls();
    let http = reqwest::blocking::Client::builder().no_proxy().build().unwrap();
    let get = |path: &str| http.get(format!("{url}/{path}"));
    for (path, page) in &written {
        let answer = get(path).send().unwrap();
        let policy = answer.headers()["content-security-policy"].to_str().unwrap();
        assert_says(policy, "default-src 'none'");
        // These name the hub's address, which only the hub knows.
        if !page.contains(">HUB<") {
            assert_eq!(content(&answer.text().unwrap()), content(page), "{path}");
        }
    }
    let packed = get("").header("accept-encoding", "gzip").send().unwrap();
    assert_eq!(packed.headers()["content-encoding"], "gzip");
    assert!(packed.bytes().unwrap().len() * 3 < written["index.html"].len());
    for path in [&format!("runs/{}-0.html", Id::of(b"")), "no/such/page"] {
        let missing = get(path).header("accept", "text/html").send().unwrap();
        assert_eq!(missing.status(), 404);
        assert_says(&missing.text().unwrap(), "No such page");
    }
}

#[test]
fn withheld_evidence_is_shown_only_once_revealed_and_a_removed_blob_no_longer() {
    let user = with_task(&["--withhold", "--skip-self-check"]);
    submit_talker(&user);
    let grade = user.json(&["grade"])[0]["grade"].clone();
    let failing = user.json(&["show", grade.as_str().unwrap()])["failing"][0]["id"].clone();
    let secrets = [SAID, "conftest.py", failing.as_str().unwrap()];
    assert_eq!(secrets.map(|secret| mentions(&user, secret)), [false; 3]);
    user.ok(&["reveal", "semver-precedence"]);
    assert_eq!(secrets.map(|secret| mentions(&user, secret)), [true; 3]);

    user.ok(&["remove", &Id::of(format!("{}\n", trajectory()).as_bytes()).to_string()]);
    assert!(!mentions(&user, SAID));
    assert!(mentions(&user, "it has been removed"));
}

#[test]
fn another_site_is_not_overwritten_and_stale_pages_of_ours_go() {
    let user = User::operator();
    user.write("mine/index.html", "my home page");
    assert_says(&user.fails(2, &["site", "mine"]), "index.html is in the way");
    assert_eq!(fs::read_to_string(user.path("mine/index.html")).unwrap(), "my home page");

    assert!(mentions(&user, "There are no results yet"));
    user.write("site/runs/old.html", SAID);
    assert!(!mentions(&user, SAID));
}

#[test]
fn the_cells_ask_for_no_script_where_the_agent_is_shipped() {
    let files = fs::read_dir(crate::support::checkout("runner/agents")).unwrap();
    let stem = |file: fs::DirEntry| file.path().file_stem().unwrap().to_str().unwrap().to_owned();
    let mut shipped = Vec::from_iter(files.flatten().map(stem));
    shipped.sort();
    assert_eq!(shipped, benchproof_site::BUILT_IN_AGENTS);
}

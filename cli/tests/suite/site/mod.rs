//! The web pages, of a store in which strangers wrote markup wherever they could.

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

    let (mut written, mut cloned) = (pages(&user, "site"), pages(&user, "public"));
    assert_says(&written["index.html"], &board.as_str().unwrap()[..12]);
    for (path, page) in &written {
        assert!(!page.contains("<img") && !page.contains("<script>"), "{path} holds markup");
        assert_says(page, "benchproof verify COPY");
        for link in page.split(" href=\"").skip(1).map(|rest| rest.split('"').next().unwrap()) {
            let target = user.path("site").join(path).with_file_name(link);
            assert!(target.is_file(), "{path} links to {link}");
        }
    }
    // It states the time at which it was written.
    for pages in [&mut written, &mut cloned] {
        pages.remove("cells.html").unwrap();
    }
    assert_eq!(written, cloned);

    let (_hub, url) = crate::hub::serve(&user, &[]);
    benchproof_archive::install_tls();
    let http = reqwest::blocking::Client::builder().no_proxy().build().unwrap();
    let get = |path: &str| http.get(format!("{url}/{path}")).send().unwrap();
    for (path, page) in &written {
        let answer = get(path);
        let policy = answer.headers()["content-security-policy"].to_str().unwrap();
        assert_says(policy, "default-src 'none'");
        assert_eq!(&answer.text().unwrap(), page, "{path}");
    }
    assert_eq!(get("").text().unwrap(), written["index.html"]);
    assert_eq!(get(&format!("runs/{}-0.html", Id::of(b""))).status(), 404);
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

mod with_tools {
    use std::process::Command;

    use crate::support::{checkout, exits};

    #[test]
    #[ignore = "needs Chromium and Playwright"]
    fn the_pages_work_in_chromium_from_a_folder_and_from_a_hub() {
        let user = super::full_store();
        user.ok(&["site", "site"]);
        let (_hub, url) = crate::hub::serve(&user, &[]);
        let folder = format!("file://{}", user.path("site").display());
        let script = checkout("cli/tests/suite/site/browse.py");
        exits(0, Command::new("python3").arg(script).args([super::MARKUP, &folder, &url]));
    }
}

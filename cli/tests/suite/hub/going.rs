//! What a volunteer is told before a claim or a model's time is spent, and what becomes of late work.

use super::*;

const GO: [&str; 5] = ["go", "--agent", "tool", "--auto", "1"];

/// With a volunteer whose agent `tool` comes from `build`, and `terms` for it in the benchmark.
fn site_with(terms: &str, build: &str) -> (Site, User) {
    let site = Site::new(ONE_TASK, &format!("[[agents]]\nname = 'tool'\n{terms}\n"));
    let volunteer = site.volunteer("v");
    let file = format!("name = 'tool'\ncommand = '/benchproof/program/agent'\n[build]\n{build}\n");
    volunteer.write("home/agents/tool.toml", file);
    (site, volunteer)
}

fn assert_nothing_was_started(site: &Site, volunteer: &User) {
    assert_eq!((site.signers_of("start").len(), volunteer.json(&["leases"])), (0, json!([])));
}

#[test]
fn a_benchmarks_pin_decides_the_build_and_whether_a_run_counts() {
    const PROGRAM: &str = "#!/bin/sh\n";
    let sha256 = "a8076d3d28d21e02012b20eaf7dbf75409a6277134439025f282e368e3305abf";
    let build = format!("version = '1.0.0'\npath = '~/program'\nsha256 = '{sha256}'");
    let (site, volunteer) = site_with("version = '2.0.0'", &build);
    volunteer.write("program", PROGRAM);
    assert_says(&volunteer.fails(2, &GO), "has digests only for 1.0.0, not 2.0.0");
    assert_nothing_was_started(&site, &volunteer);

    let file = std::fs::read_to_string(site.operator.path("b.toml")).unwrap();
    site.operator.write("b.toml", file.replace("2.0.0", "1.0.0"));
    site.operator.ok(&["benchmark", "apply", "b.toml", "--skip-self-check"]);
    volunteer.ok(&GO);
    assert_eq!(volunteer.json(&["status"])["submissions"][0]["standing"], "waiting");
}

#[test]
fn a_benchmarks_cap_on_layers_is_told_before_the_run_and_held_to() {
    let site = Site::new("tasks/containers/status-page", "[limits]\nartifacts_mb = 2\n");
    let volunteer = site.volunteer("v");
    for (agent, megabytes, is_taken) in [("solve", 1, true), ("break", 3, false)] {
        let file = format!("name = '{agent}'\ncommand = 'head -c {megabytes}M /dev/urandom >big'");
        volunteer.write(&format!("home/agents/{agent}.toml"), file);
        let went = volunteer.command(&["go", "--agent", agent, "--auto", "1"]).output().unwrap();
        assert_says(&printed(&went), "at most 2 MB of what a run of status-page changes");
        assert_eq!(went.status.success(), is_taken, "{}", printed(&went));
    }
    assert_eq!(site.signers_of("submission").len(), 1);
}

#[test]
fn with_no_word_from_npm_the_confirmed_version_is_fetched() {
    for (terms, expected) in [
        ("confirmed_version = '1.2.3'", "cannot fetch tool 1.2.3"),
        ("", "none is pinned or confirmed"),
    ] {
        let (site, volunteer) = site_with(terms, "npm = 'tool'");
        let without_npm = exits(3, volunteer.command(&GO).env("PATH", volunteer.path("nothing")));
        assert_says(&printed(&without_npm), expected);
        assert_nothing_was_started(&site, &volunteer);
    }
}

#[test]
fn a_run_that_the_hub_would_refuse_or_not_count_is_named_beforehand() {
    let (site, volunteer) = site_with("", "npm = 'tool'");
    volunteer.write("home/agents/tool.toml", "name = 'other'\ncommand = 'true'\n");
    assert_says(&volunteer.fails(2, &GO), "the agent file for tool is named other");
    assert_says(&volunteer.fails(2, &["go", "--agent", "tol", "--auto", "1"]), "no such cell");
    assert_eq!(site.signers_of("claim").len(), 0);

    let task = checkout(ONE_TASK);
    let run = ["run", task.to_str().unwrap(), "--agent", "tool", "-o", "out"];
    assert_says(&volunteer.fails(0, &run), "counts only claimed runs");
    assert_says(&volunteer.fails(0, &["push", "out"]), "it answers no claim");
}

#[test]
fn a_run_that_ends_after_its_lease_waits_for_a_review() {
    let site = Site::new(ONE_TASK, "");
    let volunteer = site.volunteer("v");
    volunteer.write("slow.sh", "[ -e begun ] && exit; touch begun; sleep 600\n");
    let go = ["go", "--agent", "solve", "--script", "slow.sh", "--auto", "1", "--max-time", "2s"];
    volunteer.fails(1, &go);
    volunteer.ok(&["release", "--all", "--force"]);
    assert_says(&volunteer.fails(0, &["resume", "--max-time", "10m"]), "its lease has ended");

    let listed = site.operator.json(&["review"])[0].take();
    assert_eq!((&listed["standing"], &listed["flags"]), (&json!("frozen"), &json!(["late"])));
    site.operator.ok(&["review", listed["submission"].as_str().unwrap(), "--restore"]);
    assert_eq!(site.operator.json(&["review"]), json!([]));
    assert_eq!(volunteer.json(&["status"])["submissions"][0]["standing"], "waiting");
}

#[test]
fn a_claim_is_given_back_while_a_slow_fetch_lasts() {
    let (site, volunteer) =
        site_with("version = '1.0.0'\n[limits]\nstart_within = '1m'", "npm = 'tool'");
    let npm = "#!/bin/bash\nuntil [ -e ~/arrived ]; do sleep 0.1; done
mkdir -p node_modules/tool; echo {} > node_modules/tool/package.json";
    volunteer.write("bin/npm", npm);
    exits(0, std::process::Command::new("chmod").arg("+x").arg(volunteer.path("bin/npm")));
    let path = format!("{}:{}", volunteer.path("bin").display(), std::env::var("PATH").unwrap());
    std::thread::scope(|scope| {
        scope.spawn(|| exits(0, volunteer.command(&GO).env("PATH", path)));
        eventually(|| site.signers_of("release").len() == 1);
        assert_nothing_was_started(&site, &volunteer);
        volunteer.write("arrived", "");
    });
    assert_eq!(["claim", "start", "submission"].map(|kind| site.signers_of(kind).len()), [2, 1, 1]);
}

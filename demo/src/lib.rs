//! The demo: the whole chain on the bundled tasks, and five ways to cheat. It runs the current
//! program as each person would, so it shows nothing that a user could not do.
//!
//! Internal to benchproof: this API may change in any release.

mod error;
mod intruders;
mod person;
mod tamper;

use std::fs;
use std::path::PathBuf;

use benchproof_formats::count;
use benchproof_formats::task::find_tasks;
use benchproof_tasks::BENCHMARKS;
use rayon::prelude::*;
use serde::Serialize;

pub use self::error::Error;
use self::error::Result;
use self::person::Person;

/// Each has a script in `tasks/agents`.
const AGENTS: [&str; 4] = ["solve", "half-solve", "break", "skip"];

/// What the demo leaves behind.
#[derive(Serialize)]
pub struct Left {
    pub board: String,
    pub dir: String,
    pub site: String,
}

/// In `dir`, or a new temporary folder. `sandbox` is a value of `--sandbox`.
pub fn play(dir: Option<PathBuf>, sandbox: &str, say: &(dyn Fn(&str) + Sync)) -> Result<Left> {
    let dir = empty_folder(dir)?;
    let extracted = benchproof_tasks::extract(&dir.join("tasks"));
    extracted.map_err(|source| Error::Folder { dir: dir.clone(), source })?;
    let operator =
        Person { name: "operator", home: "home", store: "store", dir: &dir, sandbox, say };
    let [grader, volunteer, auditor] = ["grader", "volunteer", "auditor"].map(|name| Person {
        name,
        home: name,
        ..operator.clone()
    });

    operator.says(format!(
        "In {}\n\n1. The operator starts a log, and adds tasks that pass their self-check",
        dir.display()
    ));
    let tasks = set_up(&operator, &grader)?;

    say(
        "\n2. A vouched volunteer runs four scripted agents (no models) on each task, and signs the evidence",
    );
    volunteer.does(&["key", "new"])?;
    operator.shows(&["key", "grant", "volunteer/key.pub", "--role", "volunteer"])?;
    let bundles = run_agents(&volunteer, &tasks)?;

    say("\n3. A grader replays each patch in a fresh sandbox, and signs the reward");
    // The result that the operator will later try to leave out.
    let failing = bundles.iter().position(|bundle| bundle.contains("half-solve-semver"));
    let mut bundles: Vec<&str> = bundles.iter().map(String::as_str).collect();
    let last = bundles.remove(failing.unwrap_or(0));
    push_and_grade(&volunteer, &grader, &bundles)?;
    tamper::fork_the_store(&operator)?;
    volunteer.shows(&["push", last])?;
    grader.shows(&["grade"])?;

    say("\n4. A cheat is frozen and reviewed, and a stranger changes nothing");
    intruders::move_no_row(&operator, &grader)?;
    ready_to_serve(&operator)?;

    say("\n5. The board follows from the log, and anyone can check the public copy offline");
    operator.shows(&["board"])?;
    operator.announce(&["publish", "public"]);
    let board = operator.asks(&["publish", "public"], "board")?;
    auditor.shows(&["verify", "public", "--trust", "trust.txt", "--rescore", "--replay", "2"])?;

    say("\n6. Tampering is caught");
    tamper::change_a_byte(&auditor)?;
    tamper::edit_a_task(&volunteer, &tasks[0])?;
    tamper::drop_a_result(&operator, &auditor)?;
    say("All three were caught.");

    say("\n7. The same board as web pages, where each number opens down to its evidence");
    operator.announce(&["site", "site"]);
    operator.does(&["site", "site"])?;

    let site = dir.join("site").join("index.html");
    Ok(Left { board, dir: dir.display().to_string(), site: site.display().to_string() })
}

fn empty_folder(chosen: Option<PathBuf>) -> Result<PathBuf> {
    let Some(dir) = chosen else {
        return Ok(tempfile::Builder::new().prefix("benchproof-demo-").tempdir()?.keep());
    };
    match fs::create_dir_all(&dir).and_then(|()| fs::read_dir(&dir)).map(|mut all| all.next()) {
        Ok(None) => Ok(std::path::absolute(dir)?),
        Ok(Some(_)) => Err(Error::NotEmpty { dir }),
        Err(source) => Err(Error::Folder { dir, source }),
    }
}

/// Returns the tasks' folders.
fn set_up(operator: &Person<'_>, grader: &Person<'_>) -> Result<Vec<String>> {
    operator.announce(&["init"]);
    fs::write(operator.path("trust.txt"), operator.asks(&["init"], "trust")? + "\n")?;
    grader.does(&["key", "new"])?;
    operator.shows(&["key", "grant", "grader/key.pub", "--role", "grader"])?;

    let mut tasks = Vec::new();
    for benchmark in BENCHMARKS {
        let folder = format!("tasks/{benchmark}");
        operator.shows(&["task", "add", &folder, "--benchmark", benchmark])?;
        let found = find_tasks(&operator.path(&folder))?;
        let names = found.iter().filter_map(|task| task.file_name());
        tasks.extend(names.map(|name| format!("{folder}/{}", name.display())));
    }
    Ok(tasks)
}

/// Opens cells for volunteers, and turns the gateway for dradar on.
fn ready_to_serve(operator: &Person<'_>) -> Result {
    for benchmark in BENCHMARKS {
        operator.does(&["benchmark", "apply", &format!("tasks/{benchmark}.toml")])?;
    }
    let key = benchproof_hub::gateway_key_path(operator.store.as_ref()).display().to_string();
    operator.does(&["key", "new", &key])?;
    operator.does(&["key", "grant", &key, "--role", "gateway,volunteer"]).map(drop)
}

/// Returns the bundles.
fn run_agents(volunteer: &Person<'_>, tasks: &[String]) -> Result<Vec<String>> {
    fs::create_dir(volunteer.path("bundles"))?;
    let runs: Vec<(&str, &String)> =
        AGENTS.iter().flat_map(|agent| tasks.iter().map(move |task| (*agent, task))).collect();
    let bundles = runs.par_iter().enumerate().map(|(position, (agent, task))| {
        let (script, name) = (format!("tasks/agents/{agent}.sh"), format!("scripted-{agent}"));
        let bundle = format!("bundles/{agent}-{}.bundle", task.rsplit('/').next().unwrap_or(task));
        let args = [
            "run", task, "--agent", "command", "--script", &script, "--name", &name, "-o", &bundle,
        ];
        if position == 0 {
            volunteer.announce(&args);
        }
        volunteer.does(&args).map(|_| bundle.clone())
    });
    let bundles: Vec<String> = bundles.collect::<Result<_>>()?;
    volunteer.says(format!("    and so on: {}", count(bundles.len(), "run")));
    Ok(bundles)
}

fn push_and_grade(volunteer: &Person<'_>, grader: &Person<'_>, bundles: &[&str]) -> Result {
    volunteer.announce(&["push", "bundles/*"]);
    volunteer.does(&[&["push"], bundles].concat())?;
    let workers = rayon::current_num_threads().to_string();
    grader.announce(&["grade", "--workers", &workers]);
    let report = grader.does(&["grade", "--workers", &workers])?;
    grader.says(format!("    {}", report.lines().last().unwrap_or_default()));
    Ok(())
}

//! The volunteer's commands, with scripts for agents.

use std::fs::{self, File};
use std::net::TcpListener;
use std::os::unix::process::CommandExt;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use benchproof_objects::{Bundle, Files};
use benchproof_rules::Attested;
use benchproof_rules::records::Body;
use benchproof_store::FilesIo;
use serde_json::{Value, json};

use crate::support::{User, assert_says, checkout, exits, printed};

/// One file of a bundle's evidence.
pub(crate) fn evidence(user: &User, bundle: &str, file: &str) -> String {
    let Bundle { roots, objects, withheld, .. } =
        Bundle::read(File::open(user.path(bundle)).unwrap()).unwrap();
    let Body::Submission(submission) =
        Attested::read_trusted(&objects, roots[0]).unwrap().record.body
    else {
        panic!("{bundle} holds no submission")
    };
    let files = submission.evidence.files(&objects, &withheld).unwrap();
    String::from_utf8_lossy(files.file(file).unwrap()).into_owned()
}

#[track_caller]
pub(crate) fn wait_for(what: &str, mut has_come: impl FnMut() -> bool) {
    let deadline = Instant::now() + Duration::from_secs(600);
    while !has_come() {
        assert!(Instant::now() < deadline, "{what} never came");
        std::thread::sleep(Duration::from_millis(100));
    }
}

fn with_task(user: User) -> User {
    let files = Files::read_folder(&checkout("tasks/programming/build-order"), Default::default());
    files.unwrap().write_folder(&user.path("task")).unwrap();
    user
}

fn run<'a>(script: &'a str, more: &[&'a str]) -> Vec<&'a str> {
    [&["run", "task", "-o", "out", "--agent", "command", "--command", script], more].concat()
}

/// Commits, spends a million tokens, and hangs; when resumed, it shows what it has.
const SLOW: &str = r#"[ -z "$BENCHPROOF_RESUMED" ] || { git log -1 --format=%s; cat notes; exit; }
git commit -qm saved --allow-empty; echo draft > notes
echo '{"schema_version": "ATIF-v1.7", "steps": [{"source": "agent", "metrics": {"prompt_tokens": 1000000}}]}' > /logs/agent/trajectory.json
sleep 1000"#;

#[test]
fn ctrl_c_or_kill_9_keeps_the_work_and_resume_goes_on() {
    for (signal, code) in [("-INT", Some(1)), ("-KILL", None)] {
        let user = with_task(User::new());
        let mut command = user.command(&run(SLOW, &["--checkpoint-every", "200ms"]));
        let child =
            command.process_group(0).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
        wait_for("a checkpoint", || {
            user.json(&["checkpoints"])[0]["elapsed_ms"].as_u64() > Some(1500)
        });
        assert_says(&user.fails(2, &["resume"]), "0 runs can be resumed");
        // To the whole group, as a terminal sends it.
        exits(0, Command::new("bash").args(["-c", &format!("kill {signal} -- -{}", child.id())]));
        let output = child.wait_with_output().unwrap();
        assert_eq!(output.status.code(), code, "{}", printed(&output));
        assert_eq!(user.path("out").exists(), code.is_some());

        assert_says(
            &user.fails(1, &["resume", "--model", "other"]),
            "the model was none, and is now other",
        );
        let resumed = user.json(&["resume"]);
        assert_eq!(
            (&resumed["ending"], &resumed["tokens"]["input"]),
            (&json!("finished"), &json!(1_000_000))
        );
        assert_eq!(evidence(&user, "out", "stdout.txt"), "saved\ndraft\n");
        assert_eq!(user.json(&["checkpoints"]), json!([]));
    }
}

#[test]
fn a_cost_budget_needs_a_price_and_stops_the_run() {
    let user = with_task(User::new());
    let budget = ["--model", "m", "--max-cost", "2.50"];
    assert_says(&user.fails(2, &run(SLOW, &budget)), "no price is known for m");
    user.write("prices.toml", "[[model]]\nname = 'm'\ninput = 3\noutput = 15");
    let said = user.fails(1, &run(SLOW, &[&budget[..], &["--prices", "prices.toml"]].concat()));
    assert_says(&said, "cut short (budget_spent)");
    assert_says(&user.fails(1, &["resume"]), "has spent its budget already");

    let id = user.json(&["checkpoints"])[0]["id"].as_str().unwrap().to_owned();
    assert_says(&user.ok(&["checkpoints"]), "resumable");
    user.ok(&["checkpoints", "discard", &id]);
    assert_eq!(user.json(&["checkpoints", "--all"]), json!([]));
}

#[test]
fn the_store_shows_drift_and_gives_the_exact_files() {
    let user = with_task(User::operator());
    user.ok(&["task", "add", "task", "--benchmark", "b", "--skip-self-check"]);
    let setup = fs::read_to_string(user.path("task/environment/setup.sh")).unwrap();
    user.write("task/environment/setup.sh", setup.replace('\n', "\r\n"));
    assert_eq!(user.json(&run("true", &[]))["drifted"], false);

    user.write("task/instruction.md", "Do nothing.");
    user.write("task/environment/setup.sh", setup);
    assert_says(&user.fails(1, &run("true", &[])), "instruction.md was changed");
    assert_eq!(user.json(&run("true", &["--allow-task-drift"]))["drifted"], true);
    assert_says(&printed(&exits(0, &mut user.command(&["push", "out"]))), "not comparable");
}

#[test]
fn a_run_is_kept_until_its_receipt_and_its_copies_must_agree() {
    let user = with_task(User::operator());
    user.ok(&["task", "add", "task", "--benchmark", "b", "--skip-self-check"]);
    let id = user.json(&run("true", &[]))["run"].as_str().unwrap().to_owned();
    let kept = format!("home/runs/{id}/artifacts/logs/artifacts/model.patch");
    let cleanup = || user.ok(&["cleanup", "--sandbox", "builtin"]);
    cleanup();
    user.write(&kept, "another patch");
    assert_says(&user.fails(1, &["push", "out"]), "both are kept");
    user.write(&kept, "");
    user.ok(&["push", "out"]);

    user.write("home/runs/mine/notes", "");
    assert_says(&cleanup(), &format!("Removed run {id}"));
    assert!(!user.path(&kept).exists() && user.path("home/runs/mine/notes").exists());
}

#[test]
fn workers_run_a_dataset_and_bad_usage_starts_nothing() {
    let (user, dataset) = (with_task(User::new()), checkout("tasks/programming"));
    let all = user.json(&[
        "run",
        dataset.to_str().unwrap(),
        "--agent",
        "nop",
        "--workers",
        "auto",
        "-o",
        "all",
    ]);
    assert_eq!(all.as_array().unwrap().len(), dataset.read_dir().unwrap().count());
    assert!(user.path("all/build-order.bundle").is_file());

    for (more, cause) in [
        (&["--agent", "nobody"][..], "there are claude-code, codex, "),
        (&["--agent", "command"], "needs --script FILE or --command TEXT"),
        (&["--agent", "nop", "--command", "true"], "takes no script"),
        (&["--agent", "codex"], "needs a --model"),
        (&["--agent", "nop", "--max-time", "5"], "with a unit"),
    ] {
        assert_says(&user.fails(2, &[&["run", "task", "-o", "out"], more].concat()), cause);
    }
    assert_says(&user.fails(2, &["run", "task", "--agent", "nop", "-o", "all"]), "is a folder");
    let no_login = user.fails(3, &["run", "task", "--agent", "codex", "--model", "m", "-o", "out"]);
    assert_says(&no_login, "run `codex login`");
    assert!(!user.path("out").exists());
}

#[test]
fn doctor_says_what_is_wrong_and_how_to_fix_it() {
    let (user, model) = (User::new(), TcpListener::bind("127.0.0.1:0").unwrap());
    let settings =
        "name = 'mine'\ncommand = 'true'\nlogin = [{variable = 'KEY'}]\nlogin_advice = 'get a key'";
    user.write(
        "home/agents/mine.toml",
        format!("{settings}\nhosts = ['{}']", model.local_addr().unwrap()),
    );
    let failures = |variables: &[(&str, &str)]| {
        let mut doctor =
            user.command(&["doctor", "--agent", "mine", "--sandbox", "builtin", "--json"]);
        let output = doctor.envs(variables.iter().copied()).output().unwrap();
        let report: Value = serde_json::from_slice(&output.stdout).unwrap();
        assert_eq!(output.status.success(), report["ok"]);
        let checks = report["checks"].as_array().unwrap().iter();
        // How full the disk is does not depend on this test.
        let failed = checks.filter(|it| it["ok"] == false && it["check"] != "disk");
        Vec::from_iter(failed.map(|it| it["fix"].as_str().unwrap().to_owned()))
    };
    assert_eq!(failures(&[("KEY", "dummy")]), [""; 0]);
    let fixes = failures(&[("HTTPS_PROXY", "ftp://127.0.0.1")]);
    assert_eq!(fixes, ["get a key", "set HTTPS_PROXY to http://HOST:PORT"]);
}

mod with_docker {
    use super::*;
    use crate::support::host;

    #[test]
    #[ignore = "needs Docker"]
    fn a_built_image_is_no_drift_for_as_long_as_it_is_there() {
        let user = with_task(User::operator());
        let label = format!("retagged={}", std::process::id());
        let dockerfile = fs::read_to_string(user.path("task/environment/Dockerfile")).unwrap();
        user.write("task/environment/Dockerfile", format!("{dockerfile}LABEL {label}\n"));
        user.ok(&["task", "add", "task", "--benchmark=b", "--sandbox=docker", "--skip-self-check"]);
        let ours = format!("--filter=label={label}");
        let pinned = host("docker", &["images", &ours, "--quiet"]);
        let tag = host("docker", &["images", &ours, "--format={{.Repository}}:{{.Tag}}"]);
        host("docker", &["tag", "benchproof-base:bookworm", &tag]);

        let in_docker = run("test -d /app/.git", &["--sandbox=docker"]);
        let report = user.json(&in_docker);
        assert_eq!((&report["drifted"], &report["ending"]), (&false.into(), &"finished".into()));
        host("docker", &["rmi", "--no-prune", &pinned]);
        fs::remove_file(user.path("out")).unwrap();
        assert_eq!(user.json(&in_docker)["drifted"], false, "the store gives it back");
        host("docker", &["rmi", "--no-prune", "--force", &pinned]);
        fs::remove_dir_all(user.path("home/store/withheld/images")).unwrap();
        fs::remove_file(user.path("out")).unwrap();
        assert_says(&user.fails(1, &in_docker), "has moved");
        host("docker", &["rmi", &tag]);
    }

    /// Makes the task name an image that no other test uses, and returns that name.
    fn name_image(user: &User, repository: &str) -> String {
        let tag = format!("localhost/{repository}:{}", std::process::id());
        let config = fs::read_to_string(user.path("task/task.toml")).unwrap();
        user.write(
            "task/task.toml",
            config.replace("[environment]", &format!("[environment]\ndocker_image = '{tag}'")),
        );
        tag
    }

    fn build(user: &User, tag: &str) -> String {
        let (label, environment) = (format!("--label={tag}"), user.path("task/environment"));
        host("docker", &["build", "--quiet", &label, "--tag", tag, environment.to_str().unwrap()])
    }

    #[test]
    #[ignore = "needs Docker"]
    fn a_run_resumes_in_its_own_image_after_the_tag_has_moved() {
        let user = with_task(User::new());
        let tag = name_image(&user, "resumed");
        let image = build(&user, &tag);
        let mut child = user.command(&run(SLOW, &["--checkpoint-every", "1s"])).spawn().unwrap();
        wait_for("a checkpoint", || {
            assert_eq!(child.try_wait().unwrap(), None, "the run ended early");
            user.json(&["checkpoints"])[0]["elapsed_ms"].as_u64() > Some(3000)
        });
        child.kill().unwrap();
        child.wait().unwrap();
        host("docker", &["tag", "benchproof-base:bookworm", &tag]);

        assert_eq!(user.json(&["resume"])["ending"], "finished");
        assert_eq!(evidence(&user, "out", "stdout.txt"), "saved\ndraft\n");
        host("docker", &["rmi", "--no-prune", &tag, &image]);
    }

    #[test]
    #[ignore = "needs Docker"]
    fn a_tag_that_has_moved_is_drift() {
        let user = with_task(User::operator());
        let tag = name_image(&user, "moving");
        host("docker", &["tag", "benchproof-base:bookworm", &tag]);
        user.ok(&["task", "add", "task", "--benchmark", "b", "--skip-self-check"]);
        build(&user, &tag);

        let refused = user.fails(1, &run("true", &[]));
        let allowed = user.json(&run("true", &["--allow-task-drift"]));
        host("docker", &["rmi", "--no-prune", &tag]);
        assert_says(&refused, &format!("the image {tag} has moved"));
        assert_eq!(allowed["drifted"], true);
    }
}

#[test]
fn a_bundle_that_was_never_sent_is_set_aside_and_one_that_was_is_replaced() {
    let user = with_task(User::operator());
    user.ok(&["task", "add", "task", "--benchmark", "b", "--skip-self-check"]);
    let set_aside = || {
        let names = fs::read_dir(user.path("")).unwrap().map(|it| it.unwrap().file_name());
        Vec::from_iter(names.flat_map(|it| it.into_string()).filter(|it| it.starts_with("out.")))
    };
    user.ok(&run("echo first", &[]));
    user.ok(&run("echo second", &[]));
    assert_eq!(evidence(&user, &set_aside()[0], "stdout.txt"), "first\n");
    user.ok(&["push", "out"]);
    user.ok(&run("echo third", &[]));
    assert_eq!((set_aside().len(), evidence(&user, "out", "stdout.txt")), (1, "third\n".into()));
}

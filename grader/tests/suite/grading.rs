//! Gradings in real sandboxes, with tests that are a few lines of shell.

use benchproof_grader::{Inputs, Replayed, judge, replay};
use benchproof_objects::{Entry, Files, Objects, RelativePath};
use benchproof_rules::ScorerVersion;
use benchproof_rules::records::{Limits, Placement, Scorer, Tests};
use benchproof_sandbox::{Kind, Root, Sandbox};

const PATCH: &str = "logs/artifacts/model.patch";
/// Tests that run the patch as a script, and pass if it returns.
const OBEY: &str = ". /logs/artifacts/model.patch; echo 1 >/logs/verifier/reward.txt";

fn patch(text: &str) -> Files {
    let mut files = Files::new();
    files.add_file(PATCH, text.to_owned()).unwrap();
    files
}

fn inputs(script: &str, artifacts: Files) -> Inputs<'static> {
    let mut tests_files = Files::new();
    tests_files.add_file("test.sh", format!("#!/bin/bash\n{script}\n")).unwrap();
    let tests = Tests {
        files: Objects::new().put_files(&tests_files).unwrap().into(),
        scorer: Scorer::RewardFile,
        placements: vec![Placement {
            from: None,
            to: RelativePath::new("tests").unwrap(),
            executable: false,
        }],
        artifacts: vec![RelativePath::new(PATCH).unwrap()],
        limits: Limits { timeout_ms: Some(60_000), ..Limits::default() },
        env: Vec::new(),
        user: None,
        workdir: None,
        gate: None,
        network: Default::default(),
        container: None,
    };
    Inputs {
        scorer: ScorerVersion::V1,
        tests,
        tests_files,
        artifacts,
        root: Root::Host(Files::new()),
        task_files: Files::new(),
        recorded: Default::default(),
        machine: None,
        layers: Default::default(),
        without: Default::default(),
        stack: None,
        cancel: Default::default(),
    }
}

fn builtin() -> Box<dyn Sandbox> {
    benchproof_sandbox::connect(Kind::Builtin).unwrap()
}

fn outcome(replayed: Result<Replayed, benchproof_grader::Error>) -> String {
    replayed.unwrap().scoring.outcome.to_string()
}

fn printed(inputs: &Inputs) -> String {
    let output = replay(&*builtin(), inputs).unwrap().output().unwrap();
    String::from_utf8(output.file("tests.log").unwrap().to_vec()).unwrap()
}

#[test]
fn every_report_and_log_is_kept() {
    let script = "echo out; echo err >&2; cd /logs/verifier; mkdir raw; echo x >raw/a; echo 0.25 >reward.txt";
    let replayed = replay(&*builtin(), &inputs(script, patch(""))).unwrap();
    assert_eq!(replayed.scoring.outcome.to_string(), "reward 0.250000");
    assert!(replayed.sandbox.as_ref().unwrap().host_image);
    let output = replayed.output().unwrap();
    assert_eq!(output.file("tests.log").unwrap(), "out\nerr\n");
    assert_eq!(output.file("verifier/raw/a").unwrap(), "x\n");
}

#[test]
fn only_the_declared_artifacts_reach_the_tests() {
    let mut artifacts = patch("the patch");
    for planted in
        ["logs/verifier/reward.txt", "logs/artifacts/extra", "tests/test.sh", "app/conftest.py"]
    {
        artifacts.add_file(planted, "echo 1").unwrap();
    }
    let mut inputs = inputs("find /logs /app -type f | sort", artifacts);
    assert_eq!(printed(&inputs), "/logs/artifacts/model.patch\n");

    inputs.tests.artifacts = ["logs", "tests"].map(|path| RelativePath::new(path).unwrap()).into();
    assert_eq!(printed(&inputs), "/logs/artifacts/extra\n/logs/artifacts/model.patch\n");
}

#[test]
fn a_link_cannot_pass_a_file_of_the_tests_off_as_the_answer() {
    for target in ["/tests/test.sh", "../../tests/test.sh"] {
        let mut artifacts = Files::new();
        artifacts
            .insert(RelativePath::new(PATCH).unwrap(), Entry::Symlink { target: target.into() })
            .unwrap();
        assert_eq!(printed(&inputs("find /logs -type l; echo none", artifacts)), "none\n");
    }
}

#[test]
fn nor_can_two_links_of_which_each_seems_to_stay_within() {
    let mut artifacts = Files::new();
    for (path, target) in [("app/a/b/c/up", "../../.."), ("app/a/b/c/out", "up/../tests/test.sh")] {
        let link = Entry::Symlink { target: target.into() };
        artifacts.insert(RelativePath::new(path).unwrap(), link).unwrap();
    }
    let mut inputs = inputs("find /app -type l", artifacts);
    inputs.scorer = ScorerVersion::V2;
    inputs.tests.artifacts = vec![RelativePath::new("app").unwrap()];
    assert_eq!(printed(&inputs), "/app/a/b/c/up\n");
}

#[test]
fn an_error_is_the_patchs_only_if_the_reference_passes() {
    let broken = inputs(OBEY, patch("echo -1 >/logs/verifier/reward.txt; exit"));
    let sandbox = builtin();
    assert_eq!(
        outcome(judge(&*sandbox, &broken, || Some(patch("").into()))),
        "reward 0 (broke_tests)"
    );
    assert_eq!(
        outcome(judge(&*sandbox, &broken, || Some(patch("exit").into()))),
        "error (bad_reward)"
    );
    assert_eq!(outcome(judge(&*sandbox, &broken, || None)), "error (bad_reward)");
    let sound = inputs(OBEY, patch(""));
    assert_eq!(
        outcome(judge(&*sandbox, &sound, || panic!("a score needs no reference"))),
        "reward 1"
    );
}

#[test]
fn a_reward_written_before_a_hang_does_not_count() {
    let mut hanging = inputs(OBEY, patch("echo 1 >/logs/verifier/reward.txt; sleep 600"));
    hanging.tests.limits.timeout_ms = Some(2000);
    assert_eq!(
        outcome(judge(&*builtin(), &hanging, || Some(patch("").into()))),
        "reward 0 (timeout)"
    );
}

/// What is signed under each scorer, when the reference solution passes.
fn judged(inputs: &Inputs) -> [String; 2] {
    let under = |scorer| {
        judge(&*builtin(), &Inputs { scorer, ..inputs.clone() }, || Some(patch("").into()))
    };
    ScorerVersion::ALL
        .map(|it| under(it).map_or("nothing".into(), |it| it.scoring.outcome.to_string()))
}

#[test]
fn what_we_cannot_read_or_keep_is_not_the_patchs_zero_and_hides_none() {
    let (broke, state) = ("reward 0 (broke_tests)", ">/logs/verifier/reward.txt; exit");
    let odd_name = r"touch /logs/verifier/$'\xff'";
    let huge = "truncate -s 1G /logs/verifier/r.json";
    for (script, expected) in [
        (format!("echo 1.5 {state}"), [broke, "error (unreadable_report)"]),
        (odd_name.to_owned(), [broke, "reward 1"]),
        (huge.to_owned(), [broke, "reward 1"]),
        (format!("{odd_name}; echo 0 {state}"), [broke, "reward 0"]),
        ("rm -f /lib /lib64; exit".to_owned(), [broke, broke]),
    ] {
        assert_eq!(judged(&inputs(OBEY, patch(&script))), expected, "{script}");
    }
    for (reward, by_2) in [(1, "error (too_much_output)"), (0, broke)] {
        let mut listed = inputs(OBEY, patch(&format!("{huge}; echo {reward} {state}")));
        let lists = r#"{"f2p_node_ids": ["a"], "grade": {"reports": ["r.json"]}}"#;
        listed.tests_files.add_file("config.json", lists).unwrap();
        assert_eq!(judged(&listed), [broke, by_2]);
    }
}

#[test]
fn filling_the_disk_is_the_patchs_doing() {
    let mut filling = inputs(OBEY, patch("head -c 9M /dev/zero >fill; sleep 600"));
    filling.tests.limits.storage_mb = Some(4);
    assert_eq!(
        outcome(judge(&*builtin(), &filling, || Some(patch("").into()))),
        "reward 0 (broke_tests)"
    );
}

#[test]
fn a_folder_artifact_replaces_the_folder_from_scorer_2_on() {
    let (mut artifacts, mut environment) = (Files::new(), Files::new());
    artifacts.add_file("app/renamed", "").unwrap();
    artifacts.insert(RelativePath::new("opt/emptied").unwrap(), Entry::Folder).unwrap();
    let setup = "mkdir /opt/{emptied,unsent}; touch /app/.deleted /opt/{emptied,unsent}/old";
    environment.add_file("setup.sh", setup).unwrap();
    let mut inputs = inputs("find /app /opt -type f | sort | xargs", artifacts);
    inputs.root = Root::Host(environment);
    inputs.tests.artifacts =
        ["app", "opt/emptied", "opt/unsent"].map(|path| RelativePath::new(path).unwrap()).into();
    assert_eq!(printed(&inputs), "/app/.deleted /app/renamed /opt/emptied/old /opt/unsent/old\n");
    inputs.scorer = ScorerVersion::V2;
    assert_eq!(printed(&inputs), "/app/renamed /opt/unsent/old\n");
}

fn two_gradings_bind_one_port(sandbox: &dyn Sandbox, root: Root) {
    let listen = "python3 -c 'import socket, time; s = socket.create_server((\"127.0.0.1\", 8123)); time.sleep(2)' || exit";
    let inputs = Inputs { root, ..inputs(OBEY, patch(listen)) };
    std::thread::scope(|scope| {
        for grading in [(); 2].map(|()| scope.spawn(|| outcome(replay(sandbox, &inputs)))) {
            assert_eq!(grading.join().unwrap(), "reward 1");
        }
    });
}

#[test]
fn two_gradings_at_once_bind_the_same_port() {
    two_gradings_bind_one_port(&*builtin(), Root::Host(Files::new()));
}

mod with_docker {
    use super::*;

    fn docker() -> (Box<dyn Sandbox>, Root) {
        assert!(std::env::var_os("DOCKER_HOST").is_some(), "DOCKER_HOST is not set");
        let sandbox = benchproof_sandbox::connect(Kind::Docker).unwrap();
        let image = sandbox.find("benchproof-base:bookworm").unwrap().unwrap();
        (sandbox, Root::Image(image))
    }

    #[test]
    #[ignore = "needs Docker"]
    fn two_gradings_at_once_bind_the_same_port() {
        let (sandbox, root) = docker();
        two_gradings_bind_one_port(&*sandbox, root);
    }

    #[test]
    #[ignore = "needs Docker"]
    fn a_repeated_memory_kill_is_the_patchs_doing() {
        let (sandbox, root) = docker();
        let mut greedy =
            Inputs { root, ..inputs(OBEY, patch("python3 -c 'b\"x\" * (1 << 30)' || exit")) };
        greedy.tests.limits.memory_mb = Some(64);
        assert_eq!(
            outcome(judge(&*sandbox, &greedy, || Some(patch("").into()))),
            "reward 0 (out_of_memory)"
        );
    }
}

//! The rest of what a task for Harbor may say.

use benchproof_objects::{Files, FilesLimit};
use benchproof_store::FilesIo;

use super::*;
use crate::running::evidence;

const SEPARATE: &str = "[verifier]\nenvironment_mode = 'separate'\n";

#[test]
fn artifacts_come_from_a_service_and_leave_out_what_is_excluded() {
    let lab = Lab::bundled("builtin", "restock");
    let artifacts = "artifacts = [{source = '/tmp/stock.json', service = 'stock'},
      {source = '/app', exclude = ['*.log']}]\n";
    let hook = "[[verifier.collect]]\nservice = 'stock'\ncommand = 'cp /app/stock.json /tmp'\n";
    lab.write("task.toml", &format!("{artifacts}{CLOSED}{SEPARATE}{hook}"));
    let condition = "grep '\"bolts\": 10' /tmp/stock.json && [[ $(ls /app) == refilled.txt ]]";
    lab.write("tests/test.sh", &passing_if(condition));
    lab.add(&[]);
    assert_eq!(lab.grade(&format!("{}touch a.log", solution_of("restock")))["reward"], "1");
}

#[test]
fn a_service_that_never_gets_ready_is_named_with_what_it_said() {
    let lab = Lab::bundled("builtin", "restock");
    lab.write("environment/stock/server.py", "raise SystemExit('no shelves')");
    crate::tasks::edit(
        &lab.user,
        "task/environment/docker-compose.yaml",
        "retries: 15",
        "retries: 1",
    );
    let said = lab.says(2, &ADD);
    for part in ["service stock", "health check", "no shelves"] {
        assert_says(&said, part);
    }
}

#[test]
fn a_large_artifact_streams_and_shares_its_chunks_with_the_next() {
    let settings = format!("artifacts = ['/app/model']\n{CLOSED}{SEPARATE}");
    let make = "mkdir model; python3 -c 'import random, sys
sys.stdout.buffer.write(random.Random(1).randbytes(40 << 20))' >model/weights";
    let lab = Lab::new(
        "builtin",
        &settings,
        "mkdir model; truncate -s 40M model/weights",
        "[[ $(stat -c %s model/weights) -ge 41943040 ]]",
    );
    lab.add(&[]);
    let store = lab.user.path("home/store");
    let megabytes = || {
        host("du", &["-sm", store.to_str().unwrap()])
            .split('\t')
            .next()
            .unwrap()
            .parse::<u64>()
            .unwrap()
    };
    assert_eq!(lab.grade(make)["reward"], "1");
    let first = megabytes();
    let shifted = format!("{make}; echo more | cat - model/weights >w; mv w model/weights");
    assert_eq!(lab.grade(&shifted)["reward"], "1");
    assert!(first >= 40 && megabytes() < first + 5, "{first}, then {}", megabytes());
    lab.audit();
}

#[test]
fn a_task_with_no_solution_is_added_unchecked_and_its_canary_reaches_no_agent() {
    let lab = Lab::new("builtin", CLOSED, "", "[[ -e done ]]");
    std::fs::remove_dir_all(lab.user.path("task/solution")).unwrap();
    lab.write("instruction.md", "<!-- canary GUID 1 -->\n\nDo it.\n");
    assert_says(&lab.says(0, &ADD), "self-check skipped");
    assert_eq!(lab.grade("cat - $BENCHPROOF_INSTRUCTION; touch done")["reward"], "1");
    assert_eq!(evidence(&lab.user, "out", "stdout.txt"), "Do it.\nDo it.\n");
}

#[test]
fn a_task_that_its_layer_cannot_replay_fails_the_self_check() {
    let in_memory = "python3 -c 'import socket, sys; secret = open(\"secret\").read()
s = socket.create_server((\"\", 7000))
while True: s.accept()[0].sendall(secret.encode())' &>/dev/null &";
    let solution = format!(
        "echo 42 >secret; {in_memory} until : </dev/tcp/127.0.0.1/7000; do sleep 0.1; done; echo >secret"
    );
    let lab =
        Lab::new("builtin", CLOSED, &solution, "[[ $(head -1 </dev/tcp/127.0.0.1/7000) == 42 ]]");
    assert_says(&lab.says(1, &ADD), "reference solution");
    lab.write("tests/test.sh", &passing_if("true"));
    assert_says(&lab.says(1, &ADD), "less than 1");
}

#[test]
fn a_task_of_the_first_release_that_names_no_network_stays_closed() {
    let lab =
        Lab::new("builtin", &format!("artifacts = ['/app/a']\n{SEPARATE}"), "touch a", "ls a");
    let old = Files::read_folder(&checkout("cli/tests/version-1"), FilesLimit::default()).unwrap();
    std::fs::remove_dir_all(lab.user.path("home/store")).unwrap();
    old.folder("store").write_folder(&lab.user.path("home/store")).unwrap();
    lab.user.write("home/key", old.file("operator.key").unwrap());
    let networks = || {
        let added = lab.json(&ADD)[0].take();
        let record = lab.user.json(&["show", added["id"].as_str().unwrap()]);
        (added["status"].clone(), record["body"]["network"].clone())
    };
    assert_eq!(networks(), ("added".into(), Value::Null));
    lab.user.ok(&["upgrade"]);
    assert_eq!(networks(), ("unchanged".into(), Value::Null));
    lab.write("instruction.md", "Do it now.\n");
    assert_eq!(networks(), ("updated".into(), Value::Null));
    lab.write(
        "task.toml",
        &format!("artifacts = ['/app/a']\n[environment]\nnetwork_mode = 'public'\n{SEPARATE}"),
    );
    assert_eq!(networks(), ("updated".into(), "public".into()));
}

mod with_docker {
    use super::*;

    #[test]
    #[ignore = "needs Docker"]
    fn with_an_image_and_no_dockerfile_the_environment_is_uploaded() {
        let settings = format!("{CLOSED}docker_image = 'benchproof-base:bookworm'\nworkdir = '/w'");
        let lab = Lab::new(
            "docker",
            &settings,
            "mv data/given answer",
            "grep 42 answer && ! ls data/given",
        );
        std::fs::remove_dir_all(lab.user.path("task/environment")).unwrap();
        lab.write("environment/data/given", "42\n");
        lab.add(&[]);
    }

    #[test]
    #[ignore = "needs Docker"]
    fn a_heredoc_is_built_rightly_or_refused() {
        let lab = Lab::new("docker", CLOSED, "cp /given /answer", "grep 42 /answer");
        lab.write(
            "environment/Dockerfile",
            "FROM benchproof-base:bookworm\nRUN cat >/given <<EOF\n42\nEOF\n",
        );
        let added = lab.command(&ADD).output().unwrap();
        let said = if added.status.success() {
            "self-check passed"
        } else {
            "it has a heredoc, so it takes BuildKit"
        };
        assert_says(&printed(&added), said);
    }

    #[test]
    #[ignore = "needs Docker"]
    fn an_images_entrypoint_runs_and_its_user_owns_what_the_agent_wrote() {
        let serve = "python3 -m http.server 8000 -d /home/guest";
        let settings = format!(
            "{CLOSED}healthcheck = {{command = 'curl -s localhost:8000', interval_sec = 10}}"
        );
        let condition = "[[ $(curl -s localhost:8000/a) == 42 && $(stat -c %U a) == guest ]]";
        let lab = Lab::new("docker", &settings, "curl -sf localhost:8000 && echo 42 >a", condition);
        let dockerfile = format!(
            "FROM benchproof-base:bookworm\nRUN useradd -m guest\nUSER guest\nWORKDIR /home/guest\n\
             ENTRYPOINT [\"sh\", \"-c\", \"{serve} & exec \\\"$@\\\"\", \"-\"]\n"
        );
        lab.write("environment/Dockerfile", &dockerfile);
        lab.add(&[]);
    }
}

#[test]
fn settings_of_git_can_be_the_work_even_if_the_task_collects_something() {
    let settings = format!("{CLOSED}[[verifier.collect]]\ncommand = 'true'\n");
    let solution = "git -C /app config core.autocrlf input";
    let lab = Lab::new("builtin", &settings, solution, "git -C /app config core.autocrlf");
    let commit = "git -c user.name=a -c user.email=a@example.test commit -q --allow-empty -m Start";
    lab.write("environment/setup.sh", &format!("git init -q /app && cd /app && {commit}\n"));
    lab.add(&[]);
    assert_eq!(lab.grade(solution)["reward"], "1");
}

//! Tasks that are graded on their container's state, and those with services or a network.

use std::process::Command;

use serde_json::Value;

use crate::support::{User, assert_says, checkout, exits, host, printed};

mod flags;
mod forms;
mod networks;

const CLOSED: &str = "[environment]\nnetwork_mode = 'no-network'\n";

/// An operator who also volunteers and grades, on one task in the folder `task`.
struct Lab {
    user: User,
    sandbox: &'static str,
    variables: Vec<(&'static str, String)>,
}

/// Tests whose reward is whether `condition` succeeds.
fn passing_if(condition: &str) -> String {
    format!("#!/bin/bash\n({condition}\n)\necho $((! $?)) >/logs/verifier/reward.txt\n")
}

impl Lab {
    /// Nothing is in `task` yet.
    fn empty(sandbox: &'static str) -> Self {
        Self { user: User::operator(), sandbox, variables: Vec::new() }
    }

    fn bundled(sandbox: &'static str, name: &str) -> Self {
        let lab = Self::empty(sandbox);
        let paths = [checkout(&format!("tasks/containers/{name}")), lab.user.path("task")];
        host("cp", &["-r", paths[0].to_str().unwrap(), paths[1].to_str().unwrap()]);
        lab
    }

    fn new(sandbox: &'static str, settings: &str, solution: &str, condition: &str) -> Self {
        let lab = Self::bundled(sandbox, "status-page");
        lab.write("task.toml", &format!("schema_version = '1.3'\n{settings}"));
        lab.write("instruction.md", "Do it.\n");
        lab.write("environment/setup.sh", "mkdir -p /app\n");
        lab.write("solution/solve.sh", &format!("#!/bin/bash\n{solution}\n"));
        lab.write("tests/test.sh", &passing_if(condition));
        lab
    }

    fn write(&self, file: &str, content: &str) {
        self.user.write(&format!("task/{file}"), content);
    }

    fn command(&self, args: &[&str]) -> Command {
        let mut command = self.user.command(args);
        command.env("BENCHPROOF_SANDBOX", self.sandbox).envs(self.variables.clone());
        command
    }

    #[track_caller]
    fn says(&self, code: i32, args: &[&str]) -> String {
        printed(&exits(code, &mut self.command(args)))
    }

    #[track_caller]
    fn json(&self, args: &[&str]) -> Value {
        serde_json::from_slice(&exits(0, self.command(args).arg("--json")).stdout).unwrap()
    }

    #[track_caller]
    fn add(&self, flags: &[&str]) {
        let added = self.json(&[&ADD, flags].concat());
        assert_eq!(added[0]["self_check"], "passed");
    }

    /// Runs a script as the agent, and pushes the bundle `out`.
    #[track_caller]
    fn submit(&self, script: &str) {
        self.says(0, &["run", "task", "-o", "out", "--agent", "command", "--command", script]);
        self.says(0, &["push", "out"]);
    }

    #[track_caller]
    fn grade(&self, script: &str) -> Value {
        self.submit(script);
        self.json(&["grade"])[0].take()
    }

    /// A stranger, who has no proxy, replays every grade of the public copy.
    #[track_caller]
    fn audit(&self) {
        self.user.ok(&["publish", "public"]);
        let [public, trust] = ["public", "trust.txt"].map(|it| self.user.path(it));
        let verify = ["verify", public.to_str().unwrap(), "--trust", trust.to_str().unwrap()];
        let said = User::new().ok(&[&verify[..], &["--replay", "100"]].concat());
        assert_says(&said.to_lowercase(), "replayed");
    }
}

const ADD: [&str; 6] = ["task", "add", "task", "--benchmark", "b", "--allow-host-image"];

fn solution_of(name: &str) -> String {
    std::fs::read_to_string(checkout(&format!("tasks/containers/{name}/solution/solve.sh")))
        .unwrap()
}

fn a_server_must_be_left_running(sandbox: &'static str) {
    let (lab, solution) = (Lab::bundled(sandbox, "status-page"), solution_of("status-page"));
    lab.add(&[]);
    assert_eq!(lab.grade(&format!("{solution}kill $!; wait"))["reward"], "0");
    assert_eq!(lab.grade(&solution.replace("&& rm draft.txt", ""))["reward"], "0");
    let solved = lab.grade(&solution);
    assert_eq!((&solved["reward"], &solved["flags"]), (&"1".into(), &Value::Array(Vec::new())));
    lab.audit();

    let id = solved["submission"].as_str().unwrap();
    let shown = lab.user.ok(&["show", id]);
    assert_says(
        &shown,
        "Changes to the container:\n  /app/site/draft.txt  deleted\n  /app/site/status.txt  3 bytes\n  \
         left running: \"python3 -m http.server 8080\"\n",
    );
    assert_says(&shown, "+++ b/app/site/status.txt\n@@ -1 +1 @@\n-down\n+up\n");
    lab.user.ok(&["site", "site"]);
    let page = host("grep", &["-rh", "Not yet", lab.user.path("site").to_str().unwrap()]);
    assert_says(&page, "-Not yet decided");
    lab.user.ok(&["store", "checkout", id, "run"]);
    let tar = host("find", &[lab.user.path("run").to_str().unwrap(), "-name", "main.tar"]);
    assert_says(&host("tar", &["-tf", &tar]), "app/site/.wh.draft.txt");
}

fn a_sidecars_state_is_graded(sandbox: &'static str) {
    let lab = Lab::bundled(sandbox, "restock");
    lab.add(&[]);
    assert_eq!(lab.grade("printf 'bolts\\nrivets\\n' >refilled.txt")["reward"], "0");
    assert_eq!(lab.grade(&solution_of("restock"))["reward"], "1");
    lab.audit();
}

/// The rewards that each of `graders` gives the same runs.
fn a_layer_grades_alike(task: &str, maker: &[&'static str], graders: &[&[&str]], ready: fn(&User)) {
    let mut lab = Lab::bundled("docker", task);
    lab.add(&[]);
    ready(&lab.user);
    lab.sandbox = maker[0];
    for script in [solution_of(task), "echo wrong >/app/refilled.txt".to_owned()] {
        let run = ["run", "task", "-o", "out", "--agent", "command", "--command", &script];
        lab.says(0, &[&run[..], &maker[1..]].concat());
        lab.says(0, &["push", "out"]);
    }
    for flags in graders {
        let grader = User::new();
        let homes = [lab.user.path("home"), grader.path("home")];
        host("cp", &["-r", homes[0].to_str().unwrap(), homes[1].to_str().unwrap()]);
        let rows = grader.json(&[&["grade"], *flags].concat());
        let mut rewards =
            Vec::from_iter(rows.as_array().unwrap().iter().map(|it| it["reward"].to_string()));
        rewards.sort();
        assert_eq!(rewards, ["\"0\"", "\"1\""], "{task} from {maker:?}, with {flags:?}");
    }
}

#[test]
fn a_server_must_be_left_running_in_the_builtin_sandbox() {
    a_server_must_be_left_running("builtin");
}

#[test]
fn a_sidecars_state_is_graded_in_the_builtin_sandbox() {
    a_sidecars_state_is_graded("builtin");
}

mod with_docker {
    #[test]
    #[ignore = "needs Docker"]
    fn a_server_must_be_left_running() {
        super::a_server_must_be_left_running("docker");
    }

    #[test]
    #[ignore = "needs Docker"]
    fn a_sidecars_state_is_graded() {
        super::a_sidecars_state_is_graded("docker");
    }

    #[test]
    #[ignore = "needs Docker"]
    fn a_layer_grades_the_same_in_the_builtin_sandbox() {
        let (docker, builtin) = (&["--sandbox=docker"][..], &["--sandbox=builtin"][..]);
        super::a_layer_grades_alike("status-page", &["builtin"], &[docker], |_| {});
        super::a_layer_grades_alike("restock", &["docker"], &[builtin], |_| {});
    }
}

mod with_kubernetes {
    use super::*;

    fn load_images(user: &User) {
        user.ok(&["image", "save", "-o", "images.tar"]);
        let path = user.path("images.tar");
        host("ctr", &["--namespace=k8s.io", "images", "import", path.to_str().unwrap()]);
    }

    #[test]
    #[ignore = "needs Kubernetes and Docker"]
    fn a_layer_grades_the_same_in_a_cluster_as_in_docker() {
        let cluster = &["--sandbox=kubernetes", "--allow-open-network"][..];
        // Beside the node /proc is partly covered, so the built-in sandbox cannot start. It is held
        // to Docker's grades above.
        let (docker, in_cluster) =
            (&["--sandbox=docker"][..], ["kubernetes", "--allow-open-network"]);
        a_layer_grades_alike("status-page", &in_cluster, &[docker], load_images);
        a_layer_grades_alike("restock", &["docker"], &[cluster], load_images);
    }
}

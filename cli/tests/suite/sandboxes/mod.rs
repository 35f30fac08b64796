//! Grading in a cluster, and carrying images to an offline machine.

use std::fs;
use std::process::Command;

use crate::support::{User, checkout, exits, host};

const TASK: &str = "tasks/programming/build-order";

/// An operator with one small task, in an image that no other test uses.
struct Operator {
    user: User,
    image: String,
}

impl Operator {
    fn new(test: &str) -> Self {
        let image = format!("localhost/{test}:{}", std::process::id());
        let operator = Self { user: User::operator(), image };
        let (user, image) = (&operator.user, &operator.image);
        let folder = user.path("build-order").display().to_string();
        host("cp", &["-r", checkout(TASK).to_str().unwrap(), &folder]);
        let (label, environment) =
            (format!("--label=test={image}"), format!("{folder}/environment"));
        host("docker", &["build", "--quiet", &label, "--tag", image, &environment]);
        let settings = fs::read_to_string(user.path("build-order/task.toml")).unwrap();
        let changes = [
            ("cpus = 1\n", format!("cpus = 0.5\ndocker_image = {image:?}\n")),
            ("memory_mb = 1024\n", "memory_mb = 256\n".to_owned()),
            ("timeout_sec = 60\n", "timeout_sec = 15\n".to_owned()),
        ];
        let settings = changes.iter().fold(settings, |settings, (old, new)| {
            assert!(settings.contains(old), "{old}");
            settings.replace(old, new)
        });
        user.write("build-order/task.toml", settings);
        user.ok(&["task", "add", "build-order", "--benchmark", "small", "--sandbox", "docker"]);
        operator
    }

    /// Submits `folder/order.py` of the task, with `extra` after it. Returns the submission's id.
    fn submit(&self, folder: &str, extra: &str) -> String {
        let read = |path: &str| fs::read_to_string(checkout(&format!("{TASK}/{path}"))).unwrap();
        let user = &self.user;
        user.write("a/order.py", read("environment/app/order.py"));
        user.write("b/order.py", format!("{}\n{extra}\n", read(&format!("{folder}/order.py"))));
        let mut diff = Command::new("git");
        diff.args(["diff", "--no-index", "--no-prefix", "a", "b"]).current_dir(user.path(""));
        user.write("patch", exits(1, &mut diff).stdout);
        let _ = fs::remove_file(user.path("bundle"));
        let who = ["--agent", "script", "--model", "none"];
        user.ok(&[
            &["seal", "--patch", "patch", "--task", "build-order", "-o", "bundle"],
            &who[..],
        ]
        .concat());
        user.json(&["push", "bundle"])[0]["id"].as_str().unwrap().to_owned()
    }
}

impl Drop for Operator {
    fn drop(&mut self) {
        // Its parent may be the image that another test has pinned.
        let _ = Command::new("docker").args(["rmi", "--no-prune", &self.image]).output();
    }
}

mod with_docker {
    use super::{Operator, host};
    use crate::support::{User, assert_says};

    #[test]
    #[ignore = "needs Docker"]
    fn a_saved_image_lets_an_auditor_replay_offline() {
        let operator = Operator::new("offline");
        let (user, image) = (&operator.user, operator.image.as_str());
        operator.submit("solution", "");
        assert_eq!(user.json(&["grade"])[0]["reward"], "1");
        user.ok(&["publish", "public"]);
        assert_says(
            &user.fails(2, &["image", "save", "-o", "x.tar", "--task", "nope"]),
            "no task nope",
        );
        assert_eq!(user.json(&["image", "save", "-o", "images.tar"])[0]["name"], image);

        host("docker", &["rmi", "--no-prune", image]);
        let auditor = User::new();
        let [public, trust, archive] =
            ["public", "trust.txt", "images.tar"].map(|name| user.path(name).display().to_string());
        let replay = ["verify", &public, "--trust", &trust, "--replay", "1"];
        assert_says(&auditor.fails(3, &replay), image);
        assert_says(&auditor.fails(2, &["image", "load", &trust]), "trust.txt");
        assert_says(&auditor.ok(&["image", "load", &archive]), image);
        assert_eq!(auditor.json(&replay)["ok"], true);
    }
}

mod with_kubernetes;

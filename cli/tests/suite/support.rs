//! Runs the binary as a user would, in a folder and a home of its own.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Output};

use serde_json::Value;
use tempfile::TempDir;

/// Variables that lead to the services and tools that the test run was given.
const PASSED_ON: [&str; 5] = ["PATH", "TMPDIR", "DOCKER_HOST", "KUBECONFIG", "RUST_BACKTRACE"];

pub(crate) struct User {
    dir: TempDir,
}

impl User {
    pub(crate) fn new() -> Self {
        Self { dir: TempDir::new().unwrap() }
    }

    /// A user who has run `init`.
    pub(crate) fn operator() -> Self {
        let user = Self::new();
        let trust = user.json(&["init"])["trust"].as_str().unwrap().to_owned();
        user.write("trust.txt", trust);
        user
    }

    /// Commands run in this folder. The default store is `home/store`.
    pub(crate) fn path(&self, relative: &str) -> PathBuf {
        self.dir.path().join(relative)
    }

    pub(crate) fn write(&self, relative: &str, content: impl AsRef<[u8]>) {
        let path = self.path(relative);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, content).unwrap();
    }

    pub(crate) fn command(&self, args: &[&str]) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_benchproof"));
        command.args(args).current_dir(self.dir.path()).env_clear();
        command.envs(PASSED_ON.iter().filter_map(|name| Some((name, std::env::var_os(name)?))));
        command.env("HOME", self.dir.path()).env("BENCHPROOF_HOME", self.path("home"));
        command
    }

    /// Standard output of a command that must succeed.
    pub(crate) fn ok(&self, args: &[&str]) -> String {
        String::from_utf8(exits(0, &mut self.command(args)).stdout).unwrap()
    }

    pub(crate) fn json(&self, args: &[&str]) -> Value {
        serde_json::from_str(&self.ok(&[args, &["--json"]].concat())).unwrap()
    }

    /// All that a command printed, which must exit with `code`.
    pub(crate) fn fails(&self, code: i32, args: &[&str]) -> String {
        printed(&exits(code, &mut self.command(args)))
    }
}

#[track_caller]
pub(crate) fn exits(code: i32, command: &mut Command) -> Output {
    let output = command.output().unwrap();
    let args: Vec<_> = command.get_args().collect();
    assert_eq!(output.status.code(), Some(code), "{args:?}\n{}", printed(&output));
    output
}

pub(crate) fn printed(output: &Output) -> String {
    String::from_utf8_lossy(&[&output.stdout[..], &output.stderr].concat()).into_owned()
}

#[track_caller]
pub(crate) fn assert_says(text: &str, expected: &str) {
    assert!(text.contains(expected), "{expected:?} is not in:\n{text}");
}

/// A path within the checkout.
pub(crate) fn checkout(relative: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("..").join(relative)
}

/// Runs one of this machine's programs, and returns its standard output.
pub(crate) fn host(program: &str, args: &[&str]) -> String {
    String::from_utf8(exits(0, Command::new(program).args(args)).stdout).unwrap().trim().to_owned()
}

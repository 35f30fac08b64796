//! Whether a task can be run here, and graded again from what the agent hands in.

use std::fmt;

use benchproof_objects::BULK_FOLDER;
use benchproof_rules::{Label, gate};

use super::{Exclusions, TaskFolder, TestsImage, compose};

const MAX_REASONS: usize = 20;

/// Why a task can be hashed, but not run or graded.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("the task {task} cannot be replayed: {}", self.reason())]
pub struct NotReplayable {
    pub task: Label,
    pub reasons: Vec<Reason>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Reason {
    /// The file and the setting.
    pub what: String,
    /// Why not, and what to do. It is the same for all tasks that are refused alike.
    pub why: &'static str,
}

impl fmt::Display for Reason {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}: {}", self.what, self.why)
    }
}

impl NotReplayable {
    pub fn reason(&self) -> String {
        Vec::from_iter(self.reasons.iter().map(Reason::to_string)).join("; ")
    }
}

impl TaskFolder {
    /// Call it before anything runs. Tests that are absent are taken to be in good order.
    pub fn check_replayable(&self) -> Result<(), NotReplayable> {
        let mut reasons = Vec::new();
        let mut refuse = |what: &str, why| {
            let reason = Reason { what: what.to_owned(), why };
            if reasons.len() < MAX_REASONS && !reasons.contains(&reason) {
                reasons.push(reason);
            }
        };
        for it in &self.settings.unsupported {
            refuse(&format!("task.toml: {} = {}", it.key, it.value), it.why);
        }
        let services = self.services().inspect_err(|it| refuse(&it.what, it.why));
        let of_artifacts = self.settings.artifacts.values().map(|it| &it.service);
        for name in of_artifacts.chain(self.collect.iter().map(|it| &it.service)).flatten() {
            if services.as_ref().is_ok_and(|all| all.iter().all(|it| it.service.name != *name)) {
                let why = "the compose file has no such service: add it, or correct the name";
                refuse(&format!("task.toml: service = {name:?}"), why);
            }
        }
        for artifact in self.settings.artifacts.values() {
            if Exclusions::new(&artifact.exclude).is_err() {
                let what = format!("task.toml: artifacts.exclude = {:?}", artifact.exclude);
                refuse(&what, "a pattern is not valid: correct it");
            }
        }
        if !self.shares_container() && self.tests_files.get(compose::FILE).is_some() {
            let why = "separate tests have no services: start them in test.sh";
            refuse(&format!("tests/{}", compose::FILE), why);
        }
        for (folder, files) in [("tests", &self.tests_files), ("solution", &self.solution_files)] {
            if files.get(BULK_FOLDER).is_some() {
                refuse(&format!("{folder}/{BULK_FOLDER}"), "this name is ours: rename it");
            }
        }
        if let Some(why) = self.is_gated().then(|| self.why_the_gate_cannot_run()).flatten() {
            refuse("task.toml", why);
        }
        if reasons.is_empty()
            && !self.shares_container()
            && let Some(why) = self.why_nothing_is_collected()
        {
            reasons.push(Reason { what: "task.toml".to_owned(), why });
        }
        if reasons.is_empty() {
            Ok(())
        } else {
            Err(NotReplayable { task: self.name.clone(), reasons })
        }
    }

    fn why_the_gate_cannot_run(&self) -> Option<&'static str> {
        if !gate::is_collected(&self.artifacts()) {
            return Some(
                "with tests/gate.toml, `artifacts` must hold /workspace/run.sh, \
                 /workspace/src, /workspace/out/final.png and /logs/artifacts/agent.strace",
            );
        }
        (self.tests_image() != TestsImage::SameAsAgent)
            .then_some("with tests/gate.toml, the tests must run in the agent's image")
    }

    fn why_nothing_is_collected(&self) -> Option<&'static str> {
        let mut artifacts = self.settings.artifacts.keys();
        if artifacts.len() == 0 {
            return Some("it collects nothing, as it declares no `artifacts`");
        }
        let nothing_writes_them = self.collect.is_empty()
            && artifacts.all(|path| path.as_str().starts_with("logs/artifacts"))
            && !self.instruction.contains("/logs/artifacts");
        nothing_writes_them.then_some(
            "it collects nothing, as neither pre_artifacts.sh, a [[verifier.collect]] hook nor the \
             instruction writes to /logs/artifacts",
        )
    }
}

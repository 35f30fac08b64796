//! Whether a task can be run here, and graded from its artifacts alone.

use benchproof_rules::task::Settings;
use benchproof_rules::{Label, gate};

use super::{TaskFolder, TestsImage};

const MAX_REASONS: usize = 20;

/// Why a task can be stored and hashed, but not run or graded.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("the task {task} cannot be replayed: {reason}")]
pub struct NotReplayable {
    pub task: Label,
    pub reason: String,
    /// It has shared tests, several steps or compose, and not just a setting to correct.
    pub is_by_design: bool,
}

impl TaskFolder {
    /// Call it before anything runs. Tests that are absent are taken to be in good order.
    pub fn check_replayable(&self) -> Result<(), NotReplayable> {
        let Settings { unsupported_for_agent, unsupported_for_tests, .. } = &self.settings;
        let mut reasons = Vec::new();
        let mut is_by_design = false;
        for setting in unsupported_for_agent.iter().chain(unsupported_for_tests) {
            is_by_design |= matches!(setting.key.as_str(), "steps" | "verifier.environment_mode");
            let reason = format!("task.toml: {} = {}: {}", setting.key, setting.value, setting.why);
            if reasons.len() < MAX_REASONS && !reasons.contains(&reason) {
                reasons.push(reason);
            }
        }
        for folder in ["environment", "tests"] {
            let compose = ["yaml", "yml"].map(|end| format!("{folder}/docker-compose.{end}"));
            for path in compose.into_iter().filter(|path| self.files.get(path).is_some()) {
                is_by_design = true;
                reasons.push(format!("{path}: a task has one sandbox, so no compose"));
            }
        }
        if self.is_gated() {
            reasons.extend(self.why_the_gate_cannot_run().map(str::to_owned));
        }
        if reasons.is_empty() {
            reasons.extend(self.why_nothing_is_collected().map(str::to_owned));
        }
        match reasons.is_empty() {
            true => Ok(()),
            false => Err(NotReplayable {
                task: self.name.clone(),
                reason: reasons.join("; "),
                is_by_design,
            }),
        }
    }

    fn why_the_gate_cannot_run(&self) -> Option<&'static str> {
        if !gate::is_collected(&self.artifacts()) {
            return Some(
                "with tests/gate.toml, task.toml's `artifacts` must hold /workspace/run.sh, \
                 /workspace/src, /workspace/out/final.png and /logs/artifacts/agent.strace",
            );
        }
        (self.tests_image() != TestsImage::SameAsAgent)
            .then_some("with tests/gate.toml, the tests must run in the agent's image")
    }

    fn why_nothing_is_collected(&self) -> Option<&'static str> {
        let mut artifacts = self.settings.artifacts.keys();
        if artifacts.len() == 0 {
            return Some("it collects nothing, as task.toml declares no `artifacts`");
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
